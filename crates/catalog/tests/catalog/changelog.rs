//! Which events a write gives, and how a subscription reads them.

use std::time::Duration;

use glassbox_catalog::{Error, TIMESERIES_TOPIC, VERSIONED_TOPIC};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::support::*;

/// Each event about the aspect, as its change type, new value and previous value.
async fn story(server: &Server, aspect: &str) -> Value {
    let records = server.records(aspect).await.into_iter();
    records.map(|it| json!([it["changeType"], it["aspect"], it["previousAspectValue"]])).collect()
}

#[tokio::test]
async fn events_carry_whole_values_even_for_a_patch() {
    let server = Server::start().await;
    server.upsert(DATASET, "status", removed(false)).await;
    let operation = json!({"op": "add", "path": "/removed", "value": true});
    server.patch(DATASET, "status", json!({"forceGenericPatch": true, "patch": [operation]})).await;
    server.delete(&format!("{}/status", entity_path(DATASET))).await;

    let expected = json!([
        ["UPSERT", removed(false), null],
        ["UPSERT", removed(true), removed(false)],
        ["DELETE", null, removed(true)],
    ]);
    assert_eq!(story(&server, "status").await, expected);
    let update = &server.records("status").await[1];
    assert_eq!(update["entityUrn"], DATASET);
    assert_eq!(update["systemMetadata"]["version"], "2");
    assert_eq!(update["previousSystemMetadata"]["version"], "1");
}

#[tokio::test]
async fn a_hard_delete_is_one_event_about_the_key() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    let before = server.events().await.len();
    server.delete(&entity_path(DOCUMENT)).await;
    server.delete(&entity_path(DOCUMENT)).await;

    assert_eq!(server.events().await.len(), before + 1);
    assert_eq!(story(&server, "documentKey").await[1], json!(["DELETE", null, {"id": "a"}]));
}

#[tokio::test]
async fn unchanged_lineage_is_restated() {
    let server = Server::start().await;
    let lineage = json!({"upstreams": []});
    server.upsert(DATASET, "upstreamLineage", lineage.clone()).await;
    server.upsert(DATASET, "upstreamLineage", lineage.clone()).await;

    assert_eq!(story(&server, "upstreamLineage").await[1], json!(["RESTATE", lineage, lineage]));
}

#[tokio::test]
async fn every_point_goes_to_the_timeseries_topic_with_no_previous_value() {
    let server = Server::start().await;
    let point = json!({"urn": ASSERTION, "assertionRunEvent": {"value": assertion_run(1)}});
    server.post("/openapi/v3/entity/assertion?async=false", json!([point, point])).await;

    let event = json!(["UPSERT", assertion_run(1), null]);
    assert_eq!(story(&server, "assertionRunEvent").await, json!([event, event]));
    let topics: Vec<_> = server.events().await.iter().map(|event| event.topic).collect();
    assert_eq!(topics, [TIMESERIES_TOPIC, TIMESERIES_TOPIC, VERSIONED_TOPIC]);
}

#[tokio::test]
async fn a_group_resumes_after_what_it_committed() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    let mut first = server.catalog.subscribe("group");
    let events = first.next_batch().await;
    first.commit(events[1].offset).unwrap();
    first.commit(events[0].offset).unwrap();

    assert_eq!(server.catalog.subscribe("group").next_batch().await, events[2..]);
    assert_eq!(server.catalog.subscribe("another").next_batch().await, events);
    assert!(matches!(first.commit(3), Err(Error::NoSuchOffset(3))));
}

#[tokio::test]
async fn a_waiting_subscriber_is_woken_and_a_cancelled_wait_loses_nothing() {
    let server = Server::start().await;
    let mut subscription = server.catalog.subscribe("group");
    assert!(timeout(Duration::from_millis(10), subscription.next_batch()).await.is_err());

    let (batch, ()) =
        tokio::join!(timeout(PATIENCE, subscription.next_batch()), server.upsert(DOCUMENT, "status", removed(false)));
    assert_eq!(batch.unwrap(), server.events().await);
}
