//! What a nightly ingestion does, and other things that must raise no alarm.

use glassbox_dbom::Unproven;
use glassbox_materiality::State;
use glassbox_test_support::Engine::Sqlite;
use glassbox_test_support::{at, dataset, decision};
use serde_json::json;

use crate::world::*;

#[tokio::test]
async fn cosmetic_changes_hold_nothing_and_write_nothing() {
    let mut world = World::new(Sqlite).await;
    let (table, fresh) = (dataset("orders"), dataset("fresh"));
    // It names no field, so any structural change at all would put it at risk.
    world.register(&decision("vague").reads(&table, at(1)).reads(&fresh, at(1))).await;
    world.settle().await;

    let mut reingested = schema(&[("COUNTRY", "text"), ("amount", "int")]);
    reingested["lastModified"] = json!({"time": 99, "actor": "urn:li:corpuser:etl"});
    reingested["fields"][1]["description"] = json!("in cents");
    reingested["fields"][1]["globalTags"] = json!({"tags": [{"tag": "urn:li:tag:money"}]});
    world.write(&table, "schemaMetadata", reingested).await;
    world.write(&fresh, "schemaMetadata", schema(&[("first", "int"), ("schema", "int")])).await;
    world
        .write(&table, "ownership", json!({"owners": [{"owner": "urn:li:corpuser:ana", "type": "TECHNICAL_OWNER"}]}))
        .await;
    world.write(&table, "globalTags", json!({"tags": [{"tag": "urn:li:tag:gold"}]})).await;
    world.write(&table, "deprecation", deprecation(false)).await;
    world.write(&table, "status", json!({"removed": false})).await;
    world.delete(&table, "/status").await;
    world.run_assertion(&table, "SUCCESS", at(2)).await;

    let writes = world.writes().await;
    world.settle().await;
    world.store().request_sweep().await.unwrap();
    world.settle().await;
    assert_eq!((world.campaigns().await, world.writes().await), (0, writes));
}

#[tokio::test]
async fn editing_an_incident_is_no_new_change_and_resolving_it_spares_later_reads() {
    let (mut world, late) = (World::new(Sqlite).await, urn("urn:li:incident:late"));
    world.register(&decision("during").reads(&orders("amount"), at(1))).await;
    let mut info = incident("FRESHNESS", "ACTIVE", &dataset("orders"));
    for (member, value) in [("title", json!("late")), ("title", json!("very late")), ("priority", json!(0))] {
        info[member] = value;
        world.write(&late, "incidentInfo", info.clone()).await;
        world.settle().await;
    }
    info["status"]["state"] = json!("RESOLVED");
    world.write(&late, "incidentInfo", info).await;
    world.settle().await;
    let after = world.register(&decision("after").reads(&orders("amount"), soon())).await;
    assert_eq!((world.campaigns().await, world.state(after).await), (1, State::Unaffected));
}

#[tokio::test]
async fn missing_provenance_is_a_standing_condition_and_opens_no_incident() {
    let mut world = World::new(Sqlite).await;
    let blind = decision("blind").claiming(|claims| claims.unproven = [Unproven::UnresolvedDependency].into());
    let id = world.register(&blind).await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    world.settle().await;
    let standing = world.store().decisions(&[id]).await.unwrap()[&id].standing();
    assert_eq!((standing.state, standing.quarantined, world.campaigns().await), (State::Unknown, false, 0));
}
