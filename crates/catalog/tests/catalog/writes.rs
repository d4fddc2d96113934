//! OpenAPI v3 writes: versions, transactions, conditions and asynchrony.

use axum::http::Method;
use serde_json::{Value, json};

use crate::support::*;

const BATCH: &str = "/openapi/v3/entity/document?async=false";

fn conditional(value: &Value, header: &str, condition: &str) -> Value {
    json!({"value": value, "headers": {header: condition}})
}

#[tokio::test]
async fn the_first_write_creates_the_entity() {
    let server = Server::start().await;
    let (_, echo) = server.try_upsert(DATASET, "status", removed(false)).await;

    let key = json!({"platform": "urn:li:dataPlatform:postgres", "name": "shop.orders", "origin": "PROD"});
    assert_eq!(server.value(DATASET, "datasetKey").await, key);
    assert_eq!(echo[0]["status"]["value"], removed(false));
    assert_eq!(echo[0]["browsePathsV2"]["value"], json!({"path": [{"id": "Default"}]}));
}

#[tokio::test]
async fn only_a_new_value_makes_a_new_version() {
    let server = Server::start().await;
    for (value, version) in [(false, "1"), (false, "1"), (true, "2")] {
        server.upsert(DOCUMENT, "status", removed(value)).await;
        assert_eq!(server.version(DOCUMENT, "status").await, version);
    }
    assert_eq!(server.records("status").await.len(), 2);
}

#[tokio::test]
async fn an_unchanged_write_moves_the_run_ids_and_is_not_echoed() {
    let server = Server::start().await;
    let run = |id, time| json!({"value": {}, "systemMetadata": {"runId": id, "lastObserved": time}});
    server.write(Method::POST, DOCUMENT, "status", run("first", 1)).await;
    let reply = server.write(Method::POST, DOCUMENT, "status", run("second", 2)).await;

    assert_eq!(reply, (200, json!([])));
    assert_eq!(
        server.read(DOCUMENT, "status").await["systemMetadata"],
        json!({"version": "1", "runId": "second", "lastRunId": "first", "lastObserved": 2})
    );
}

#[tokio::test]
async fn repeats_in_a_batch_collapse_into_one_version() {
    let server = Server::start().await;
    let item = |value| json!({"urn": DOCUMENT, "status": {"value": removed(value)}});
    server.post(BATCH, json!([item(false), item(true)])).await;

    assert_eq!(server.value(DOCUMENT, "status").await, removed(true));
    assert_eq!(server.version(DOCUMENT, "status").await, "1");
}

#[tokio::test]
async fn a_write_can_demand_absence_or_a_version() {
    let server = Server::start().await;
    for (version, value, status) in [("1", true, 412), ("-1", true, 200), ("-1", true, 412), ("1", false, 200)] {
        let envelope = conditional(&removed(value), "If-Version-Match", version);
        assert_eq!(server.write(Method::POST, DOCUMENT, "status", envelope).await.0, status);
    }
    let stale = conditional(&removed(true), "If-Version-Match", "1");
    let (_, body) = server.write(Method::POST, DOCUMENT, "status", stale).await;
    assert_eq!(body["message"], "Expected version 1, actual version 2");
}

#[tokio::test]
async fn time_conditions_take_iso_instants() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    for (header, instant, status) in [
        ("If-Unmodified-Since", "2001-01-01T00:00:00Z", 412),
        ("If-Unmodified-Since", "2999-01-01T00:00:00Z", 200),
        ("If-Modified-Since", "2001-01-01T00:00:00Z", 200),
        ("If-Modified-Since", "2999-01-01T00:00:00Z", 412),
        ("If-Modified-Since", "Mon, 01 Jan 2001 00:00:00 GMT", 400),
    ] {
        let envelope = conditional(&removed(false), header, instant);
        let reply = server.write(Method::POST, DOCUMENT, "status", envelope).await;
        assert_eq!(reply.0, status, "{header}: {instant}");
    }
}

#[tokio::test]
async fn an_upsert_ignores_if_none_match() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    let envelope = conditional(&removed(true), "If-None-Match", "*");
    server.write(Method::POST, DOCUMENT, "status", envelope).await;

    assert_eq!(server.value(DOCUMENT, "status").await, removed(true));
}

#[tokio::test]
async fn one_failed_condition_rejects_the_whole_batch() {
    let server = Server::start().await;
    let batch = json!([
        {"urn": DOCUMENT, "status": {"value": removed(false)}},
        {"urn": OTHER_DOCUMENT, "status": conditional(&removed(false), "If-Version-Match", "7")},
    ]);

    assert_eq!(server.post(BATCH, batch).await.0, 412);
    assert_eq!(server.get("/embedded/entities").await.1, json!([]));
    assert_eq!(server.events().await, []);
}

#[tokio::test]
async fn the_generic_route_commits_each_type_alone_in_the_order_written() {
    let server = Server::start().await;
    let incident = json!([{"urn": "urn:li:incident:a", "incidentInfo": {"value": incident_info("ACTIVE", 1)}}]);
    let invalid = json!([{"urn": DOCUMENT, "documentInfo": {"value": {}}}]);
    let body = format!(r#"{{"incident": {incident}, "document": {invalid}}}"#);
    let url = format!("{}/openapi/v3/entity/generic?async=false", server.url);

    assert_eq!(server.client.post(url).body(body).send().await.unwrap().status(), 400);
    assert_eq!(server.version("urn:li:incident:a", "incidentInfo").await, "1");
}

#[tokio::test]
async fn a_batch_is_asynchronous_by_default_and_then_fails_in_silence() {
    let server = Server::start().await;
    let batch = json!([
        {"urn": DOCUMENT, "status": conditional(&removed(false), "If-Version-Match", "7")},
        {"urn": OTHER_DOCUMENT, "status": {"value": removed(false)}},
    ]);

    assert_eq!(server.post("/openapi/v3/entity/document", batch).await.0, 202);
    server.eventually(OTHER_DOCUMENT, "status", Value::is_object).await;
    assert_eq!(server.value(DOCUMENT, "status").await, Value::Null);
}

#[tokio::test]
async fn unknown_aspects_and_bodies_that_are_not_arrays_succeed_and_store_nothing() {
    let server = Server::start().await;
    let not_an_array = json!({"urn": DOCUMENT, "status": {"value": {}}});
    let unknown = json!([{"urn": DOCUMENT, "statuss": {"value": {}}, "siblings": {"value": {}}}]);

    assert_eq!(server.post(BATCH, not_an_array).await, (200, json!([])));
    assert_eq!(server.post(BATCH, unknown).await, (200, json!([])));
    assert_eq!(server.events().await, []);
}

#[tokio::test]
async fn the_single_aspect_route_creates_unless_told_to_overwrite() {
    let server = Server::start().await;
    for (route, status) in [
        ("status", 200),
        ("status", 400),
        ("status?createIfNotExists=false", 200),
        ("documentSettings?createIfEntityNotExists=true", 400),
        ("documentSettings", 200),
    ] {
        let path = format!("{}/{route}", entity_path(DOCUMENT));
        assert_eq!(server.post(&path, json!({"value": {}})).await.0, status, "{route}");
    }
}

#[tokio::test]
async fn versions_restart_after_a_hard_delete() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    server.upsert(DOCUMENT, "status", removed(true)).await;
    server.delete(&entity_path(DOCUMENT)).await;
    assert_eq!(server.get(&entity_path(DOCUMENT)).await.0, 404);

    server.upsert(DOCUMENT, "status", removed(true)).await;
    assert_eq!(server.version(DOCUMENT, "status").await, "1");
}
