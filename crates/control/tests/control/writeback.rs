//! Tags and incidents follow the state.

use std::time::Duration;

use glassbox_control::acts;
use glassbox_datahub::{incident_urn, receipt_urn, tag};
use glassbox_dbom::{ReceiptId, TrustPolicy, TrustedSigner};
use glassbox_materiality::Change;
use glassbox_replay::{Release, ReleaseDenial, Terms};
use glassbox_service::PolicyFile;
use glassbox_state::{Campaign, Due, Duty};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines, signer};
use serde_json::{Value, json};

use crate::world::*;

on_both_engines!(
    an_incident_resolves_with_its_last_finding_and_others_keep_their_edits,
    a_receipt_that_datahub_refuses_holds_up_no_other,
    redelivery_reads_and_repairs_only_what_has_drifted,
    a_declared_change_holds_the_reads_in_its_window,
    a_tag_and_an_incident_that_were_undone_by_hand_come_back_while_the_hold_lasts,
    settling_a_campaign_does_not_bring_its_deleted_asset_back,
);

async fn tags(world: &World, id: ReceiptId) -> Vec<Value> {
    let aspect = world.read(&receipt_urn(id), tag::ASPECT).await;
    let mut tags: Vec<_> = aspect["tags"].as_array().into_iter().flatten().map(|tag| tag["tag"].clone()).collect();
    tags.sort_by_key(Value::to_string);
    tags
}

/// Releases one agent's decisions, where only `ana` is trusted to.
async fn release(world: &World, agent: &str, keys: &[&str]) -> Result<(), ReleaseDenial> {
    let policy =
        TrustPolicy::new("test".parse().unwrap(), 1, vec![TrustedSigner::active(&signer("ana"), at(0).into())]);
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &policy.unwrap()).unwrap();
    let Campaign { id, quarantines, .. } = world.campaign().await;
    let hold = quarantines.into_iter().find(|hold| hold.agent.as_str() == agent).unwrap();
    let (installation, reason) = (world.store().installation().clone(), "checked".to_owned());
    let terms = Terms { installation, campaign: id, agent: Some(hold.agent), as_of: hold.as_of, decisions: 1, reason };
    let mut release = Release { terms, signatures: Vec::new() };
    for key in keys {
        release.sign(&signer(key));
    }
    acts::release(world.store(), &PolicyFile::new(file.path()), &release).await.unwrap()
}

async fn an_incident_resolves_with_its_last_finding_and_others_keep_their_edits(engine: Engine) {
    let mut world = World::new(engine).await;
    let price = world.register(&decision("price").reads(&orders("amount"), at(1))).await;
    world.register(&decision("bill").by("biller").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    let evidence = world.read(&receipt_urn(price), "documentInfo").await;
    world.write(&receipt_urn(price), tag::ASPECT, json!({"tags": [{"tag": "urn:li:tag:reviewed"}]})).await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    world.settle().await;
    assert_eq!(tags(&world, price).await, [tag::QUARANTINED, "urn:li:tag:reviewed"]);

    let raised = incident_urn(world.campaign().await.id);
    assert_eq!(
        world.read(&dataset("orders"), "incidentsSummary").await["activeIncidentDetails"][0]["urn"],
        raised.as_str()
    );
    let mut taken_up = world.read(&raised, "incidentInfo").await;
    (taken_up["status"]["stage"], taken_up["priority"]) = (json!("INVESTIGATION"), json!(0));
    world.write(&raised, "incidentInfo", taken_up).await;

    assert_eq!(release(&world, "pricer", &[]).await, Err(ReleaseDenial::Unsigned));
    assert!(matches!(release(&world, "pricer", &["mallory"]).await, Err(ReleaseDenial::Untrusted(_))));
    assert_eq!(world.campaign().await.tally().held(), 2);
    for (agent, state, stage) in [("pricer", "ACTIVE", "INVESTIGATION"), ("biller", "RESOLVED", "NO_ACTION_REQUIRED")] {
        release(&world, agent, &["ana"]).await.unwrap();
        world.settle().await;
        let info = world.read(&raised, "incidentInfo").await;
        assert_eq!(
            [&info["status"]["state"], &info["status"]["stage"], &info["priority"]],
            [&json!(state), &json!(stage), &json!(0)]
        );
    }
    assert_eq!(tags(&world, price).await, ["urn:li:tag:reviewed"]);
    assert_eq!(world.read(&receipt_urn(price), "documentInfo").await, evidence);
}

async fn a_receipt_that_datahub_refuses_holds_up_no_other(engine: Engine) {
    let mut world = World::new(engine).await;
    let mut ids = Vec::new();
    for run in ["a", "refused", "b", "c"] {
        let also = if run == "refused" { urn("urn:li:dataset:malformed") } else { dataset("orders") };
        ids.push(world.register(&decision(run).reads(&orders("amount"), at(1)).reads(&also, at(1))).await);
    }
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    world.settle().await;

    let refused = ids.remove(1);
    assert_eq!(world.read(&receipt_urn(refused), "documentKey").await, Value::Null);
    for id in ids {
        assert_eq!(tags(&world, id).await, [tag::QUARANTINED]);
    }
    assert!(world.campaign().await.incident_raised);
    let outcomes = world.publisher.work(Duty::Receipt, Due::Eventually, 9).await.unwrap();
    assert!(outcomes[&refused.0].as_ref().unwrap_err().contains("400"), "{outcomes:?}");
}

async fn redelivery_reads_and_repairs_only_what_has_drifted(engine: Engine) {
    let mut world = World::new(engine).await;
    let id = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    world.settle().await;
    let (document, writes) = (receipt_urn(id), world.writes().await);
    assert_eq!(world.publisher.confirm(&[id]).await.unwrap()[&id.0], Ok(()));
    assert_eq!(world.writes().await, writes);

    let mut expected = world.read(&document, "documentInfo").await;
    expected["customProperties"]["theirs"] = json!("kept");
    let mut defaced = expected.clone();
    (defaced["contents"]["text"], defaced["customProperties"]) = (json!("nothing"), json!({"theirs": "kept"}));
    world.write(&document, "documentInfo", defaced).await;
    assert_eq!(world.publisher.confirm(&[id]).await.unwrap()[&id.0], Ok(()));
    assert_eq!(world.read(&document, "documentInfo").await, expected);

    world.delete(&document, "").await;
    assert_eq!(world.publisher.confirm(&[id]).await.unwrap()[&id.0], Ok(()));
    world.settle().await;
    assert_eq!(tags(&world, id).await, [tag::QUARANTINED]);
}

async fn a_declared_change_holds_the_reads_in_its_window(engine: Engine) {
    let mut world = World::new(engine).await;
    for (field, minute) in [("amount", 119), ("amount", 120), ("amount", 360), ("amount", 361), ("country", 200)] {
        world.register(&decision(&format!("{field}-{minute}")).reads(&orders(field), at(minute))).await;
    }
    let change = Change::declared(orders("amount"), Vec::new(), Some(at(120)), at(360), "a bad load".to_owned());
    let predicted = acts::predict(&world.publisher, change.clone()).await.unwrap();
    world.settle().await;
    assert_eq!((predicted.values().map(|tally| tally.stale).sum::<u64>(), world.campaigns().await), (2, 0));

    let id = acts::declare(&world.publisher, change).await.unwrap();
    world.settle().await;
    assert_eq!(world.campaign().await.tally().held(), 2);
    assert_eq!(world.read(&incident_urn(id), "incidentInfo").await["status"]["state"], "ACTIVE");
}

async fn a_tag_and_an_incident_that_were_undone_by_hand_come_back_while_the_hold_lasts(engine: Engine) {
    let mut world = World::new(engine).await;
    let id = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    world.settle().await;
    let raised = incident_urn(world.campaign().await.id);
    let mut resolved = world.read(&raised, "incidentInfo").await;
    resolved["status"]["state"] = json!("RESOLVED");
    world.write(&raised, "incidentInfo", resolved).await;
    world.write(&receipt_urn(id), tag::ASPECT, json!({"tags": []})).await;

    for (interval, state, tagged) in [(Duration::from_hours(1), "RESOLVED", 0), (Duration::ZERO, "ACTIVE", 1)] {
        world.store().request_reviews(interval).await.unwrap();
        world.settle().await;
        assert_eq!(world.read(&raised, "incidentInfo").await["status"]["state"], state);
        assert_eq!(tags(&world, id).await.len(), tagged);
    }
    release(&world, "pricer", &["ana"]).await.unwrap();
    world.settle().await;
    world.store().request_reviews(Duration::ZERO).await.unwrap();
    assert!(world.store().backlog().await.unwrap().iter().all(|it| it.open == 0 || it.duty == Duty::Routing));
}

async fn settling_a_campaign_does_not_bring_its_deleted_asset_back(engine: Engine) {
    let mut world = World::new(engine).await;
    world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.write(&dataset("orders"), "status", json!({"removed": true})).await;
    world.settle().await;
    let raised = incident_urn(world.campaign().await.id);
    let shown = world.read(&raised, "incidentInfo").await;
    assert_eq!(shown["status"]["state"], "ACTIVE");
    world.await_the_incident_hook().await;
    world.delete(&dataset("orders"), "").await;
    release(&world, "pricer", &["ana"]).await.unwrap();
    world.settle().await;
    assert_eq!(world.read(&raised, "incidentInfo").await, shown);
    assert!(world.publisher.datahub().existing(&[&dataset("orders")]).await.unwrap().is_empty());
}
