//! What the change log does not bring.

use std::time::Duration;

use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_state::Duty;
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};
use serde_json::json;

use crate::world::*;

on_both_engines!(
    conditions_older_than_the_installation_are_found_at_first_dependency,
    a_lost_change_is_found_and_its_late_event_adds_nothing,
    a_change_that_the_log_brought_is_not_found_again,
    a_lost_deletion_and_lost_endings_are_found,
    an_asset_is_compared_again_when_its_time_comes,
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
