//! What each read route says about entities that exist, never did, or are soft-deleted.

use axum::http::Method;
use serde_json::{Value, json};

use crate::support::*;

const BATCH_GET: &str = "/openapi/v3/entity/document/batchGet";

#[tokio::test]
async fn batch_get_leaves_out_entities_with_none_of_the_aspects() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    server.upsert(OTHER_DOCUMENT, "status", removed(false)).await;
    let wanted = ["urn:li:document:absent", DOCUMENT, OTHER_DOCUMENT];
    let request = json!(wanted.map(|urn| json!({"urn": urn, "status": {}})));

    let expected = json!([{"urn": OTHER_DOCUMENT, "status": {"value": removed(false)}}]);
    assert_eq!(server.post(BATCH_GET, request.clone()).await.1, expected);
    let generic = server.post("/openapi/v3/entity/generic/batchGet", json!({"document": request}));
    assert_eq!(generic.await.1, json!({"document": expected}));
}

#[tokio::test]
async fn naming_only_misspelt_aspects_returns_them_all() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    let (_, found) = server.post(BATCH_GET, json!([{"urn": DOCUMENT, "documentInf": {}}])).await;

    assert_eq!(found[0]["documentInfo"]["value"], document_info());
    assert_eq!(found[0]["documentKey"]["value"], json!({"id": "a"}));
}

#[tokio::test]
async fn one_unparsable_urn_fails_the_whole_read() {
    let server = Server::start().await;
    assert_eq!(server.post(BATCH_GET, json!([{"urn": DOCUMENT}, {"urn": "a"}])).await.0, 400);
}

#[tokio::test]
async fn old_versions_stay_readable() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    server.upsert(DOCUMENT, "status", removed(true)).await;

    let first = json!([{"urn": DOCUMENT, "status": {"headers": {"If-Version-Match": "1"}}}]);
    assert_eq!(server.post(BATCH_GET, first).await.1[0]["status"]["value"], removed(false));
    let path = |version| format!("{}/status?version={version}", entity_path(DOCUMENT));
    assert_eq!(server.get(&path(0)).await.1["value"], removed(true));
    assert_eq!(server.get(&path(3)).await.0, 404);
}

#[tokio::test]
async fn only_head_hides_a_soft_deleted_entity() {
    let server = Server::start().await;
    let path = entity_path(DATASET);
    let head = async || server.send(Method::HEAD, &path, &Value::Null).await.0;
    assert_eq!(head().await, 404);
    server.upsert(DATASET, "status", removed(false)).await;
    assert_eq!(head().await, 204);
    server.upsert(DATASET, "status", removed(true)).await;
    assert_eq!(head().await, 404);

    let (_, entity) = server.get(&format!("{path}?aspects=ownership&aspects=status")).await;
    assert_eq!(entity, json!({"urn": DATASET, "status": {"value": removed(true)}}));
}

#[tokio::test]
async fn entities_v2_makes_up_a_key_for_an_entity_that_never_existed() {
    let server = Server::start().await;
    let urn = encoded(DOCUMENT);
    let (status, entity) = server.get(&format!("/entitiesV2/{urn}?aspects=List(status)")).await;
    assert_eq!((status, &entity["aspects"]["documentKey"]["value"]), (200, &json!({"id": "a"})));

    let (_, entity) = server.get(&format!("/entitiesV2/{urn}?alwaysIncludeKeyAspect=false")).await;
    assert_eq!(entity["aspects"], json!({}));
    assert_eq!(server.get(&format!("/aspects/{urn}?aspect=documentKey&version=0")).await.0, 404);
}

#[tokio::test]
async fn entities_v2_reads_a_list_of_urns_that_hold_commas() {
    let server = Server::start().await;
    server.upsert(DATASET, "status", removed(false)).await;
    let absent = DATASET.replace("orders", "absent");
    let ids = format!("List({},{})", encoded(DATASET), encoded(&absent));
    let (_, body) = server.get(&format!("/entitiesV2?ids={ids}&aspects=List(status)")).await;

    let status = &body["results"][DATASET]["aspects"]["status"];
    assert_eq!((&status["version"], &status["systemMetadata"]["version"]), (&json!(0), &json!("1")));
    assert_eq!(body["results"][&absent]["aspects"]["datasetKey"]["value"]["name"], "shop.absent");
}

#[tokio::test]
async fn a_timeseries_reads_as_its_newest_point() {
    let server = Server::start().await;
    for time in [1, 3, 2] {
        server.upsert(ASSERTION, "assertionRunEvent", assertion_run(time)).await;
    }
    assert_eq!(server.value(ASSERTION, "assertionRunEvent").await, assertion_run(3));
}

#[tokio::test]
async fn everything_stored_can_be_listed() {
    let server = Server::start().await;
    for urn in [OTHER_DOCUMENT, DATASET, DOCUMENT] {
        server.upsert(urn, "status", removed(false)).await;
    }
    let (_, documents) = server.get("/embedded/entities?type=document").await;
    let urns: Vec<_> = documents.as_array().unwrap().iter().map(|it| &it["urn"]).collect();

    assert_eq!(urns, [DOCUMENT, OTHER_DOCUMENT]);
    assert_eq!(documents[0]["status"], server.read(DOCUMENT, "status").await);
    assert_eq!(server.get("/embedded/entities").await.1[0]["urn"], DATASET);
}
