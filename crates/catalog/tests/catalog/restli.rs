//! Rest.li writes, where they differ from OpenAPI's.

use serde_json::{Value, json};

use crate::support::*;

const BATCH: &str = "/aspects?action=ingestProposalBatch";

fn proposal(urn: &str, change_type: &str, type_name: &str) -> Value {
    let value = format!(r#"{{"typeNames": ["{type_name}"]}}"#);
    json!({
        "entityType": "document",
        "entityUrn": urn,
        "changeType": change_type,
        "aspectName": "subTypes",
        "aspect": {"contentType": "application/json", "value": value},
    })
}

async fn type_name(server: &Server, urn: &str) -> Value {
    server.value(urn, "subTypes").await["typeNames"][0].clone()
}

#[tokio::test]
async fn a_batch_drops_a_bad_urn_and_reports_success() {
    let server = Server::start().await;
    let bad = proposal("urn:li:document:a(b)", "UPSERT", "x");
    let batch = json!({"proposals": [bad, proposal(DOCUMENT, "UPSERT", "x")]});

    assert_eq!(server.post(BATCH, batch).await, (200, json!({"value": "success"})));
    assert_eq!(server.get("/embedded/entities").await.1.as_array().unwrap().len(), 1);
    let alone = server.post("/aspects?action=ingestProposal", json!({"proposal": bad})).await;
    assert_eq!(alone.0, 400);
}

#[tokio::test]
async fn a_create_fails_the_batch_unless_it_may_be_skipped() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "subTypes", json!({"typeNames": ["old"]})).await;
    let mut batch = json!({"proposals": [
        proposal(DOCUMENT, "CREATE", "new"),
        proposal(OTHER_DOCUMENT, "CREATE", "new"),
    ]});
    assert_eq!(server.post(BATCH, batch.clone()).await.0, 422);
    assert_eq!(type_name(&server, OTHER_DOCUMENT).await, Value::Null);

    batch["proposals"][0]["headers"] = json!({"If-None-Match": "*"});
    assert_eq!(server.post(BATCH, batch).await.0, 200);
    assert_eq!(type_name(&server, DOCUMENT).await, "old");
    assert_eq!(type_name(&server, OTHER_DOCUMENT).await, "new");
}

#[tokio::test]
async fn text_survives_only_when_escaped() {
    let server = Server::start().await;
    let write = async |text| server.post(BATCH, json!({"proposals": [proposal(DOCUMENT, "UPSERT", text)]})).await.0;
    write(r"caf\u00e9").await;
    assert_eq!(type_name(&server, DOCUMENT).await, "café");
    write("café").await;
    assert_eq!(type_name(&server, DOCUMENT).await, "caf\u{fffd}");
    assert_eq!(write("✓").await, 400);
}

#[tokio::test]
async fn an_asynchronous_write_reports_success_for_what_will_fail() {
    let server = Server::start().await;
    let mut doomed = proposal(DOCUMENT, "UPSERT", "x");
    doomed["headers"] = json!({"If-Version-Match": "7"});
    let mut batch = json!({"proposals": [doomed, proposal(OTHER_DOCUMENT, "UPSERT", "x")]});
    assert_eq!(server.post(BATCH, batch.clone()).await.0, 422);

    batch["async"] = json!("true");
    assert_eq!(server.post(BATCH, batch).await.0, 200);
    server.eventually(OTHER_DOCUMENT, "subTypes", Value::is_object).await;
    assert_eq!(type_name(&server, DOCUMENT).await, Value::Null);
}

#[tokio::test]
async fn a_request_to_delete_some_points_does_not_delete_the_entity() {
    let server = Server::start().await;
    server.upsert(ASSERTION, "assertionRunEvent", assertion_run(1)).await;
    let request = json!({"urn": ASSERTION, "aspectName": "assertionRunEvent"});

    assert_eq!(server.post("/entities?action=delete", request).await.0, 400);
    assert_eq!(server.get(&entity_path(ASSERTION)).await.0, 200);
}
