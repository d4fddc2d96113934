//! What the change log does not bring.

use std::time::Duration;

use glassbox_control::survey_next;
use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_state::{Duty, Watched};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};
use jiff::Timestamp;
use serde_json::json;

use crate::world::*;

on_both_engines!(
    conditions_older_than_the_installation_are_found_at_first_dependency,
    a_lost_change_is_found_and_its_late_event_adds_nothing,
    a_change_that_the_log_brought_is_not_found_again,
    a_lost_deletion_and_lost_endings_are_found,
    an_asset_is_compared_again_when_its_time_comes,
    conditions_on_siblings_and_upstream_are_found_and_so_are_their_lost_endings,
    a_flag_that_was_lowered_before_the_first_look_holds_no_later_read,
    a_survey_that_is_ahead_of_the_log_waits_for_it,
    a_baseline_that_has_moved_is_not_overwritten,
);

async fn sweep(world: &mut World) {
    world.store().request_sweep().await.unwrap();
    world.settle().await;
}

/// Opens an incident on `table`, and lists it there without waiting for DataHub to.
async fn open_incident(world: &World, table: &str) {
    let late = urn("urn:li:incident:late");
    world.write(&late, "incidentInfo", incident("OPERATIONAL", "ACTIVE", &dataset(table))).await;
    let summary = json!({"activeIncidentDetails": [{"urn": late, "type": "OPERATIONAL", "createdAt": 1}]});
    world.write(&dataset(table), "incidentsSummary", summary).await;
}

async fn conditions_older_than_the_installation_are_found_at_first_dependency(engine: Engine) {
    let mut world = World::new(engine).await;
    world.write(&dataset("old"), "deprecation", deprecation(true)).await;
    open_incident(&world, "troubled").await;
    world.lose_events().await;
    for (table, expected) in [("old", Stale), ("troubled", AtRisk), ("orders", Unaffected), ("unknown", Unaffected)] {
        let reader = world.register(&decision(table).reads(&dataset(table), soon())).await;
        world.settle().await;
        assert_eq!(world.state(reader).await, expected, "{table}");
    }
}

async fn a_lost_change_is_found_and_its_late_event_adds_nothing(engine: Engine) {
    let mut world = World::new(engine).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    let lost = world.lose_events().await;
    world.settle().await;
    assert_eq!(world.state(reader).await, Unaffected);

    sweep(&mut world).await;
    assert_eq!(world.state(reader).await, Stale);
    world.deliver(&lost).await;
    sweep(&mut world).await;
    assert_eq!(world.campaigns().await, 1);
}

async fn a_change_that_the_log_brought_is_not_found_again(engine: Engine) {
    let mut world = World::new(engine).await;
    world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    let mut described = retyped();
    described["fields"][0]["description"] = json!("a decimal");
    for schema in [retyped(), described] {
        world.write(&dataset("orders"), "schemaMetadata", schema).await;
    }
    world.settle().await;
    sweep(&mut world).await;
    assert_eq!(world.campaigns().await, 1);
}

async fn a_lost_deletion_and_lost_endings_are_found(engine: Engine) {
    let mut world = World::new(engine).await;
    world.write(&dataset("old"), "deprecation", deprecation(true)).await;
    open_incident(&world, "troubled").await;
    let mut readers = Vec::new();
    for (table, time) in [("orders", at(1)), ("old", soon()), ("troubled", soon())] {
        readers.push(world.register(&decision(table).reads(&dataset(table), time)).await);
    }
    world.settle().await;
    world.delete(&dataset("orders"), "").await;
    world.write(&dataset("old"), "deprecation", deprecation(false)).await;
    world
        .write(&urn("urn:li:incident:late"), "incidentInfo", incident("OPERATIONAL", "RESOLVED", &dataset("troubled")))
        .await;
    world.lose_events().await;

    for expected in [[Unaffected, Stale, AtRisk], [Stale, Unaffected, Unaffected]] {
        assert_eq!(
            [world.state(readers[0]).await, world.state(readers[1]).await, world.state(readers[2]).await],
            expected
        );
        sweep(&mut world).await;
    }
}

async fn an_asset_is_compared_again_when_its_time_comes(engine: Engine) {
    let mut world = World::new(engine).await;
    world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    for (interval, expected) in [(Duration::from_hours(1), 0), (Duration::ZERO, 1)] {
        world.store().request_surveys(interval).await.unwrap();
        let backlog = world.store().backlog().await.unwrap();
        assert_eq!(backlog.iter().find(|it| it.duty == Duty::Survey).unwrap().open, expected);
    }
}

async fn conditions_on_siblings_and_upstream_are_found_and_so_are_their_lost_endings(engine: Engine) {
    let (mut world, late) = (World::new(engine).await, urn("urn:li:incident:late"));
    for (one, other) in [("table", "model"), ("model", "table")] {
        world.write(&dataset(one), "siblings", json!({"siblings": [dataset(other)], "primary": one == "model"})).await;
    }
    world.write(&dataset("model"), "deprecation", deprecation(true)).await;
    world.derive("daily", "orders", None).await;
    world.derive("weekly", "daily", None).await;
    open_incident(&world, "orders").await;
    world.write(&late, "incidentInfo", incident("VOLUME", "ACTIVE", &dataset("orders"))).await;
    world.lose_events().await;
    let of_sibling = world.register(&decision("table").reads(&dataset("table"), soon())).await;
    let downstream = world.register(&decision("weekly").reads(&dataset("weekly"), soon())).await;
    world.settle().await;
    assert_eq!([world.state(of_sibling).await, world.state(downstream).await], [Stale, AtRisk]);

    world.write(&dataset("model"), "deprecation", deprecation(false)).await;
    world.write(&late, "incidentInfo", incident("VOLUME", "RESOLVED", &dataset("orders"))).await;
    world.lose_events().await;
    sweep(&mut world).await;
    assert_eq!([world.state(of_sibling).await, world.state(downstream).await], [Unaffected, Unaffected]);
}

async fn a_flag_that_was_lowered_before_the_first_look_holds_no_later_read(engine: Engine) {
    let mut world = World::new(engine).await;
    let set = async |world: &World, on: bool| {
        world.write(&dataset("orders"), "deprecation", deprecation(on)).await;
        world.write(&dataset("orders"), "status", json!({"removed": on})).await;
        world.write(&orders("amount"), "deprecation", deprecation(on)).await;
    };
    set(&world, true).await;
    world.settle().await;
    set(&world, false).await;
    world.lose_events().await;
    let reader = world.register(&decision("r").reads(&orders("amount"), soon())).await;
    assert_eq!(world.reasons(reader).await.len(), 3);
    world.settle().await;
    assert_eq!(world.reasons(reader).await, []);
}

async fn a_survey_that_is_ahead_of_the_log_waits_for_it(engine: Engine) {
    let mut world = World::new(engine).await;
    for table in ["gone", "lost"] {
        world.write(&dataset(table), "schemaMetadata", schema(&[("amount", "int")])).await;
    }
    let mut readers = Vec::new();
    for table in ["orders", "gone", "lost"] {
        readers.push(world.register(&decision(table).reads(&dataset(table).field("amount"), at(1))).await);
    }
    world.settle().await;
    world.store().record_caught_up(Timestamp::now()).await.unwrap();
    world.write(&dataset("lost"), "schemaMetadata", retyped()).await;
    world.lose_events().await;
    let mut described = retyped();
    described["fields"][0]["description"] = json!("a decimal");
    for schema in [retyped(), described] {
        world.write(&dataset("orders"), "schemaMetadata", schema).await;
    }
    world.delete(&dataset("gone"), "").await;
    let delayed = world.lose_events().await;
    sweep(&mut world).await;
    assert_eq!(world.campaigns().await, 0);

    world.deliver(&delayed).await;
    world.store().record_caught_up(soon()).await.unwrap();
    while world.store().backlog().await.unwrap().iter().any(|it| it.duty == Duty::Survey && it.open > 0) {
        tokio::time::sleep(Duration::from_millis(50)).await;
        survey_next(&world.publisher).await.unwrap();
    }
    world.settle().await;
    for reader in readers {
        assert_eq!(world.reasons(reader).await.len(), 1);
    }
}

async fn a_baseline_that_has_moved_is_not_overwritten(engine: Engine) {
    let (world, subject) = (World::new(engine).await, Watched::subject(&dataset("orders")));
    world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    let seen = world.store().watched(vec![subject]).await.unwrap().remove(0);
    for (baseline, outrun) in [("first", vec![]), ("second", vec![subject])] {
        assert_eq!(world.store().replace_baselines(vec![(seen.clone(), baseline.into())]).await.unwrap(), outrun);
    }
    assert_eq!(world.store().watched(vec![subject]).await.unwrap()[0].baseline, Some("first".into()));
}
