//! Which URNs and values are refused.

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn urns_are_validated_strictly() {
    let server = Server::start().await;
    // The prefix encodes to 22 bytes.
    let document = |length: usize| format!("urn:li:document:{}", "x".repeat(length - 22));
    let dataset = |rest: &str| format!("urn:li:dataset:(urn:li:dataPlatform:postgres,{rest})");
    for (urn, status) in [
        (document(512), 200),
        (document(513), 400),
        (format!("urn:li:schemaField:({DATASET},{})", "x".repeat(600)), 200),
        (format!("urn:li:schemaField:({DATASET},sum(x))"), 400),
        ("urn:li:document:a,b".to_owned(), 200),
        ("urn:li:document:a(b)".to_owned(), 400),
        ("urn:li:document:a ".to_owned(), 400),
        ("urn:li:document:a␟b".to_owned(), 400),
        ("urn:li:document:".to_owned(), 400),
        ("urn:li:spaceship:a".to_owned(), 400),
        (dataset("a,b,PROD"), 400),
        (dataset("a"), 400),
        (dataset("a,prod"), 400),
    ] {
        assert_eq!(server.try_upsert(&urn, "status", removed(false)).await.0, status, "{urn}");
    }
}

#[tokio::test]
async fn a_urn_must_be_of_the_routes_type() {
    let server = Server::start().await;
    let batch = json!([{"urn": DATASET, "status": {"value": {}}}]);
    assert_eq!(server.post("/openapi/v3/entity/document?async=false", batch).await.0, 400);
}

async fn assert_invalid(server: &Server, urn: &str, aspect: &str, value: Value, fault: &str) {
    let (status, body) = server.try_upsert(urn, aspect, value).await;
    assert_eq!((status, &body["error"]), (400, &json!("Validation Error")), "{fault}");
    assert!(body["message"].as_str().unwrap().contains(fault), "{body}");
}

#[tokio::test]
async fn a_document_must_fit_its_schema() {
    let server = Server::start().await;
    let field = format!("urn:li:schemaField:({DATASET},amount)");
    for (member, value, fault) in [
        ("contents", json!({}), "documentInfo/contents/text is required"),
        ("status", json!({"state": "DRAFT"}), "/status/state is not one of"),
        ("customProperties", json!({"n": 1}), "/customProperties/n is of the wrong type"),
        ("title", Value::Null, "holds a null"),
        ("relatedAssets", json!([{"asset": DATASET}, {"asset": field}]), "/relatedAssets/1/asset"),
        ("relatedAssets", json!([{"asset": OTHER_DOCUMENT}]), "/relatedAssets/0/asset"),
    ] {
        let mut info = document_info();
        info[member] = value;
        assert_invalid(&server, DOCUMENT, "documentInfo", info, fault).await;
    }
}

#[tokio::test]
async fn an_incident_cannot_be_about_a_document_term_or_assertion() {
    let server = Server::start().await;
    for subject in [DOCUMENT, "urn:li:glossaryTerm:revenue", ASSERTION] {
        let mut info = incident_info("ACTIVE", 1);
        info["entities"] = json!([subject]);
        assert_invalid(&server, "urn:li:incident:a", "incidentInfo", info, "/entities/0").await;
    }
}

#[tokio::test]
async fn every_aspect_needs_its_required_members() {
    let server = Server::start().await;
    let value = json!({"deprecated": true, "note": ""});
    assert_invalid(&server, DATASET, "deprecation", value, "/actor is required").await;
}
