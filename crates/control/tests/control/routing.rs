//! The owner webhook.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use glassbox_control::acts;
use glassbox_materiality::Hold;
use glassbox_publisher::Webhook;
use glassbox_state::{Due, Duty};
use glassbox_test_support::{Engine, at, dataset, decision};
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde_json::{Value, json};

use crate::world::*;

#[tokio::test]
async fn owners_are_told_once_by_a_signed_request_that_is_retried_until_it_is_accepted() {
    let requests = Arc::new(Mutex::new(Vec::<(HeaderMap, Bytes)>::new()));
    let seen = requests.clone();
    let receive = async move |headers: HeaderMap, body: Bytes| {
        let mut seen = seen.lock().unwrap();
        seen.push((headers, body));
        if seen.len() == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::NO_CONTENT }
    };
    let url = serve(axum::Router::new().route("/", post(receive))).await;
    let mut world = World::new(Engine::Sqlite).await;
    let publisher =
        world.publisher.clone().with_webhook(Some(Webhook::new(url.parse().unwrap(), "shared".into()).unwrap()));

    world
        .write(
            &dataset("orders"),
            "ownership",
            json!({"owners": [{"owner": "urn:li:corpuser:ana", "type": "TECHNICAL_OWNER"}]}),
        )
        .await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    for run in ["first", "second", "third"] {
        world.register(&decision(run).reads(&orders("amount"), at(1))).await;
        world.settle().await;
        publisher.work(Duty::Routing, Due::Eventually, 9).await.unwrap();
    }

    let requests = requests.lock().unwrap();
    let [(refused, _), (headers, body)] = &requests[..] else { panic!("{} requests", requests.len()) };
    let notice: Value = serde_json::from_slice(body).unwrap();
    assert_eq!(refused["idempotency-key"], headers["idempotency-key"]);
    assert_eq!(notice["campaign_id"], headers["idempotency-key"].to_str().unwrap());
    assert_eq!(notice["owner_urns"], json!(["urn:li:corpuser:ana"]));
    assert_eq!(
        (&notice["change_kind"], &notice["impact_counts"]),
        (&json!("SCHEMA_FIELD_TYPE_CHANGED"), &json!({"STALE": 2}))
    );
    let signature = const_hex::decode(headers["glassbox-signature"].to_str().unwrap().strip_prefix("sha256=").unwrap());
    Hmac::<sha2::Sha256>::new_from_slice(b"shared")
        .unwrap()
        .chain_update(body)
        .verify_slice(&signature.unwrap())
        .unwrap();
}

#[tokio::test]
async fn a_hold_on_an_agent_is_sent_with_no_owners() {
    let (sender, mut notices) = tokio::sync::mpsc::unbounded_channel();
    let url = serve(axum::Router::new().route("/", post(async move |body: Bytes| sender.send(body).unwrap()))).await;
    let mut world = World::new(Engine::Sqlite).await;
    let webhook = Webhook::new(url.parse().unwrap(), "shared".into()).unwrap();
    world.register(&decision("r")).await;
    let hold = Hold::Agent { agent: "pricer".parse().unwrap(), since: None, until: at(1) };
    acts::hold(world.store(), hold, "bad prompt".to_owned()).await.unwrap().unwrap();
    world.settle().await;
    world.publisher.clone().with_webhook(Some(webhook)).work(Duty::Routing, Due::Eventually, 9).await.unwrap();

    let notice: Value = serde_json::from_slice(&notices.try_recv().unwrap()).unwrap();
    assert_eq!((&notice["change_kind"], &notice["owner_urns"]), (&json!("DECISION_HELD"), &json!([])));
}
