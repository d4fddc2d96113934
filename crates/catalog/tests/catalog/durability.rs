//! What a catalog on disk keeps across a restart.

use std::fs;
use std::path::Path;

use glassbox_catalog::{Catalog, Error};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

const JOURNAL: &str = "catalog.jsonl";

async fn open(dir: &Path) -> Server {
    Server::serving(Catalog::open(dir).unwrap()).await
}

#[tokio::test]
async fn aspects_events_and_offsets_survive() {
    let dir = tempdir().unwrap();
    let server = open(dir.path()).await;
    server.upsert(DOCUMENT, "documentInfo", document_info()).await;
    for value in [false, true, true] {
        server.upsert(DOCUMENT, "status", removed(value)).await;
    }
    server.upsert(ASSERTION, "assertionRunEvent", assertion_run(1)).await;
    server.upsert(DATASET, "status", removed(false)).await;
    server.delete(&entity_path(DATASET)).await;
    server.catalog.subscribe("group").commit(3).unwrap();
    let (entities, events) = (server.get("/embedded/entities").await, server.events().await);
    server.stop().await;

    let server = open(dir.path()).await;
    assert_eq!(server.get("/embedded/entities").await, entities);
    assert_eq!(server.events().await, events);
    assert_eq!(server.catalog.subscribe("group").next_batch().await, events[4..]);
}

#[tokio::test]
async fn a_torn_last_batch_is_dropped_whole_and_writing_goes_on() {
    let dir = tempdir().unwrap();
    let server = open(dir.path()).await;
    server.upsert(DOCUMENT, "status", removed(false)).await;
    server.upsert(OTHER_DOCUMENT, "status", removed(false)).await;
    server.stop().await;
    let text = fs::read_to_string(dir.path().join(JOURNAL)).unwrap();
    fs::write(dir.path().join(JOURNAL), &text[..text.rfind(OTHER_DOCUMENT).unwrap()]).unwrap();

    let server = open(dir.path()).await;
    assert_eq!(server.get(&entity_path(OTHER_DOCUMENT)).await.0, 404);
    server.upsert(DOCUMENT, "status", removed(true)).await;
    server.stop().await;
    assert_eq!(open(dir.path()).await.version(DOCUMENT, "status").await, "2");
}

#[tokio::test]
async fn the_hook_catches_up_after_a_crash() {
    let dir = tempdir().unwrap();
    let server = open(dir.path()).await;
    server.upsert("urn:li:incident:a", "incidentInfo", incident_info("ACTIVE", 1)).await;
    server.stop().await;
    let text = fs::read_to_string(dir.path().join(JOURNAL)).unwrap();
    fs::write(dir.path().join(JOURNAL), text.split_inclusive('\n').next().unwrap()).unwrap();

    let server = open(dir.path()).await;
    let summary = server.eventually(DATASET, "incidentsSummary", Value::is_object).await;
    assert_eq!(summary["activeIncidentDetails"][0]["urn"], "urn:li:incident:a");
}

#[tokio::test]
async fn an_orderly_stop_finishes_queued_writes() {
    let dir = tempdir().unwrap();
    let server = open(dir.path()).await;
    let batch = json!([{"urn": DOCUMENT, "status": {"value": removed(true)}}]);
    server.post("/openapi/v3/entity/document", batch).await;
    server.stop().await;

    assert_eq!(open(dir.path()).await.value(DOCUMENT, "status").await, removed(true));
}

#[test]
fn a_damaged_journal_is_refused_and_left_alone() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join(JOURNAL), "damage\n").unwrap();

    assert!(matches!(Catalog::open(dir.path()), Err(Error::Damaged { line: 1, .. })));
    assert_eq!(fs::read_to_string(dir.path().join(JOURNAL)).unwrap(), "damage\n");
}

#[test]
fn a_directory_serves_one_catalog_at_a_time() {
    let dir = tempdir().unwrap();
    let first = Catalog::open(dir.path()).unwrap();
    assert!(matches!(Catalog::open(dir.path()), Err(Error::InUse { .. })));
    drop(first);
    assert!(Catalog::open(dir.path()).is_ok());
}
