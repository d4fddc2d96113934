//! The token and the counters.

use glassbox_catalog::Catalog;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_token_guards_the_entities_and_nothing_else() {
    let server = Server::serving(Catalog::in_memory().with_token("secret".to_owned())).await;
    for path in ["/config", "/schema-registry/api/schemas/ids/18", "/healthz", "/readyz", "/metrics"] {
        assert_eq!(server.get(path).await.0, 200, "{path}");
    }
    assert_eq!(server.try_upsert(DOCUMENT, "status", removed(false)).await.0, 401);
    for path in ["/embedded/entities", "/entitiesV2/urn:li:document:a"] {
        assert_eq!(server.get(path).await.0, 401, "{path}");
        for (token, status) in [("secre", 401), ("secret", 200)] {
            let request = server.client.get(format!("{}{path}", server.url)).bearer_auth(token);
            assert_eq!(request.send().await.unwrap().status(), status, "{path}");
        }
    }
}

#[tokio::test]
async fn writes_are_counted_even_when_they_change_nothing() {
    let server = Server::start().await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    server.try_upsert(DOCUMENT, "documentInfo", json!({})).await;
    server.read(DOCUMENT, "status").await;
    server.get("/embedded/entities").await;

    assert_eq!(server.counter("catalog_write_requests_total").await, 3);
    assert_eq!(server.counter("catalog_requests_total").await, 4);
    assert_eq!(server.counter("catalog_events_total").await, 3);
}

#[tokio::test]
async fn the_registry_knows_only_the_ids_in_use() {
    let server = Server::start().await;
    assert_eq!(server.get("/schema-registry/api/schemas/ids/2").await.0, 404);
}
