//! The patch engine.

use axum::http::Method;
use serde_json::{Value, json};

use crate::support::*;

const TAG: &str = "urn:li:tag:q";

fn add_tag() -> Value {
    json!({
        "arrayPrimaryKeys": {"tags": ["attribution␟source", "tag"]},
        "patch": [{"op": "add", "path": "/tags//urn:li:tag:q", "value": {"tag": TAG}}],
    })
}

fn remove_tag() -> Value {
    json!({
        "arrayPrimaryKeys": {"tags": ["tag", "attribution␟source"]},
        "patch": [{"op": "remove", "path": "/tags/urn:li:tag:q", "value": {}}],
    })
}

fn generic(operations: &Value) -> Value {
    json!({"forceGenericPatch": true, "patch": operations})
}

#[tokio::test]
async fn tag_patches_work_on_an_absent_aspect_and_repeat_harmlessly() {
    let server = Server::start().await;
    for (patch, tags, version) in [
        (remove_tag(), json!([]), "1"),
        (add_tag(), json!([{"tag": TAG}]), "2"),
        (add_tag(), json!([{"tag": TAG}]), "2"),
        (remove_tag(), json!([]), "3"),
    ] {
        assert_eq!(server.patch(DOCUMENT, "globalTags", patch).await, 200);
        assert_eq!(server.value(DOCUMENT, "globalTags").await, json!({"tags": tags}));
        assert_eq!(server.version(DOCUMENT, "globalTags").await, version);
    }
}

#[tokio::test]
async fn a_compound_key_tells_sources_apart_and_a_partial_one_removes_them_all() {
    let server = Server::start().await;
    let attributed = json!({"tag": TAG, "attribution": {"source": "urn:li:corpuser:ana"}});
    let other = json!({"tag": "urn:li:tag:other"});
    server.upsert(DOCUMENT, "globalTags", json!({"tags": [attributed, other]})).await;

    server.patch(DOCUMENT, "globalTags", add_tag()).await;
    let tags = json!([attributed, other, {"tag": TAG}]);
    assert_eq!(server.value(DOCUMENT, "globalTags").await["tags"], tags);

    server.patch(DOCUMENT, "globalTags", remove_tag()).await;
    assert_eq!(server.value(DOCUMENT, "globalTags").await["tags"], json!([other]));
}

#[tokio::test]
async fn missing_parents_are_created_and_absent_members_removed() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    let patch = generic(&json!([
        {"op": "remove", "path": "/source/externalId"},
        {"op": "add", "path": "/customProperties/a~1b~0c", "value": "x"},
    ]));
    let route = format!("{}/documentInfo", entity_path(DOCUMENT));
    assert_eq!(server.send(Method::PATCH, &route, &patch).await.0, 200);

    let mut expected = document_info();
    expected["customProperties"] = json!({"a/b~c": "x"});
    assert_eq!(server.value(DOCUMENT, "documentInfo").await, expected);
}

#[tokio::test]
async fn strings_are_their_own_keys_and_unkeyed_arrays_go_by_position() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "subTypes", json!({"typeNames": ["a", "b"]})).await;
    let by_key = json!({"arrayPrimaryKeys": {"typeNames": []}, "patch": [
        {"op": "remove", "path": "/typeNames/a"},
        {"op": "add", "path": "/typeNames/b", "value": "b"},
        {"op": "add", "path": "/typeNames/c", "value": "c"},
    ]});
    let by_position = generic(&json!([
        {"op": "add", "path": "/typeNames/-", "value": "d"},
        {"op": "add", "path": "/typeNames/0", "value": "e"},
        {"op": "remove", "path": "/typeNames/1"},
    ]));
    for (patch, names) in [(by_key, json!(["b", "c"])), (by_position, json!(["e", "c", "d"]))] {
        server.patch(DOCUMENT, "subTypes", patch).await;
        assert_eq!(server.value(DOCUMENT, "subTypes").await["typeNames"], names);
    }
}

#[tokio::test]
async fn a_path_can_reach_into_a_keyed_element() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "globalTags", json!({"tags": [{"tag": TAG}]})).await;
    let patch = json!({"patch": [{"op": "add", "path": "/tags/urn:li:tag:q/context", "value": "x"}]});
    server.patch(DOCUMENT, "globalTags", patch).await;

    let tags = json!([{"tag": TAG, "context": "x"}]);
    assert_eq!(server.value(DOCUMENT, "globalTags").await["tags"], tags);
}

#[tokio::test]
async fn a_patch_that_needs_a_missing_template_is_a_server_error() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    let patch = json!({"patch": [{"op": "add", "path": "/title", "value": "x"}]});
    assert_eq!(server.patch(DOCUMENT, "documentInfo", patch).await, 500);
}

#[tokio::test]
async fn a_generic_patch_ignores_its_condition() {
    let server = Server::start().await;
    let envelope = json!({"value": add_tag(), "headers": {"If-Version-Match": "7"}});
    assert_eq!(server.write(Method::PATCH, DOCUMENT, "globalTags", envelope).await.0, 200);
}

#[tokio::test]
async fn a_patch_that_cannot_give_a_valid_aspect_is_refused() {
    let server = Server::start().await;
    let title = generic(&json!([{"op": "add", "path": "/title", "value": "x"}]));
    assert_eq!(server.patch(DOCUMENT, "documentInfo", title).await, 400);

    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    for operation in [
        json!({"op": "remove", "path": "/contents"}),
        json!({"op": "add", "path": "/contents/text/deeper", "value": "x"}),
        json!({"op": "add", "path": "title", "value": "x"}),
        json!({"op": "add", "path": "/x".repeat(200), "value": "x"}),
        json!({"op": "move", "from": "/created", "path": "/lastModified"}),
    ] {
        let status = server.patch(DOCUMENT, "documentInfo", generic(&json!([operation]))).await;
        assert_eq!(status, 400, "{operation}");
    }
    assert_eq!(server.version(DOCUMENT, "documentInfo").await, "1");
}
