//! The hook that keeps `incidentsSummary`.

use serde_json::{Value, json};

use crate::support::*;

const INCIDENT: &str = "urn:li:incident:a";
const SUMMARY: &str = "incidentsSummary";
const ACTIVE: &str = "activeIncidentDetails";
const RESOLVED: &str = "resolvedIncidentDetails";

#[tokio::test]
async fn an_incident_is_listed_as_active_and_then_as_resolved() {
    let server = Server::start().await;
    let mut entry = json!({"urn": INCIDENT, "type": "RECALL", "createdAt": 5, "priority": 1});
    server.upsert(INCIDENT, "incidentInfo", incident_info("ACTIVE", 5)).await;
    let summary = server.eventually(DATASET, SUMMARY, Value::is_object).await;
    assert_eq!(summary, json!({ACTIVE: [entry], RESOLVED: []}));

    server.upsert(INCIDENT, "incidentInfo", incident_info("RESOLVED", 5)).await;
    let summary = server.eventually(DATASET, SUMMARY, |it| it[ACTIVE] == json!([])).await;
    entry["resolvedAt"] = json!(6);
    assert_eq!(summary[RESOLVED], json!([entry]));
}

#[tokio::test]
async fn a_list_keeps_its_newest_hundred() {
    let server = Server::start().await;
    let incidents = (1..=102)
        .map(|n| json!({"urn": format!("urn:li:incident:{n}"), "incidentInfo": {"value": incident_info("ACTIVE", n)}}));
    server.post("/openapi/v3/entity/incident?async=false", incidents.collect()).await;

    let summary = server.eventually(DATASET, SUMMARY, |it| it[ACTIVE][99]["createdAt"] == 102).await;
    assert_eq!(summary[ACTIVE].as_array().unwrap().len(), 100);
    assert_eq!(summary[ACTIVE][0]["createdAt"], 3);
}

#[tokio::test]
async fn fields_and_custom_incidents_without_a_type_are_passed_over() {
    let server = Server::start().await;
    let mut untyped = incident_info("ACTIVE", 1);
    untyped.as_object_mut().unwrap().remove("customType");
    server.upsert("urn:li:incident:untyped", "incidentInfo", untyped).await;
    let field = format!("urn:li:schemaField:({DATASET},amount)");
    let mut on_a_field = incident_info("ACTIVE", 2);
    on_a_field["entities"] = json!([field, DATASET]);
    server.upsert(INCIDENT, "incidentInfo", on_a_field).await;

    let summary = server.eventually(DATASET, SUMMARY, Value::is_object).await;
    assert_eq!(summary[ACTIVE][0]["urn"], INCIDENT);
    assert_eq!(server.get(&entity_path(&field)).await.0, 404);
}
