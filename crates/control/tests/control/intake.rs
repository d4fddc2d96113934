//! Events that cannot be read, or say nothing new.

use axum::routing::post;
use glassbox_control::{intake, observe};
use glassbox_datahub::changelog::{ChangeLog, Decoder, Delivery, Event, Record, Unavailable};
use glassbox_datahub::{Client, Endpoint};
use glassbox_materiality::State::{Stale, Unaffected};
use glassbox_test_support::Engine::Sqlite;
use glassbox_test_support::{at, dataset, decision};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::world::*;

fn schema_event(change_type: &str, after: &Value) -> Event {
    Event {
        entity_urn: Some(dataset("orders").to_string()),
        change_type: change_type.to_owned(),
        aspect_name: Some("schemaMetadata".to_owned()),
        aspect: Some(after.to_string().into()),
        previous: Some(schema(&[("amount", "int"), ("country", "text")]).to_string().into()),
        time: Some(at(2).as_millisecond()),
    }
}

#[tokio::test]
async fn malformed_json_is_never_quoted() {
    let twice_encoded = json!(json!({"sample": "s3cret"}).to_string());
    let of_event = schema_event("UPSERT", &twice_encoded).signals().unwrap_err().to_string();
    let url = serve(axum::Router::new().fallback(post(async move || twice_encoded.to_string()))).await;
    let client = Client::new(Endpoint::new(&url.parse().unwrap(), None).unwrap());
    let of_answer = client.existing(&[&dataset("orders")]).await.unwrap_err().to_string();
    for message in [of_event, of_answer] {
        assert!(message.contains("wrong shape, at line 1") && !message.contains("s3cret"), "{message}");
    }
}

#[tokio::test]
async fn a_restated_aspect_is_no_change() {
    let mut world = World::new(Sqlite).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    for (change_type, expected) in [("RESTATE", Unaffected), ("UPSERT", Stale)] {
        observe(&world.publisher, &[schema_event(change_type, &retyped())]).await.unwrap();
        world.settle().await;
        assert_eq!(world.state(reader).await, expected, "{change_type}");
    }
}

/// A log of one delivery, which stops its reader once that is acknowledged.
struct Once(Vec<Record>, CancellationToken);

impl ChangeLog for Once {
    async fn receive(&mut self) -> Result<Delivery, Unavailable> {
        if self.1.is_cancelled() {
            std::future::pending::<()>().await;
        }
        Ok(Delivery { records: std::mem::take(&mut self.0), ..Delivery::default() })
    }

    async fn acknowledge(&mut self) -> Result<(), Unavailable> {
        self.1.cancel();
        Ok(())
    }
}

#[tokio::test]
async fn what_an_undecodable_event_would_have_said_is_found_in_the_catalog() {
    let mut world = World::new(Sqlite).await;
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.settle().await;
    world.write(&dataset("orders"), "schemaMetadata", retyped()).await;
    let mut records = world.lose_events().await;
    records[0].framed.as_mut().unwrap().truncate(9);

    let (stop, decoder) = (CancellationToken::new(), Decoder::new(world.publisher.datahub().schema_registry()));
    intake(&world.publisher, &mut Once(records, stop.clone()), decoder, &stop).await;
    assert_eq!((world.store().misses(9).await.unwrap().0, world.state(reader).await), (1, Unaffected));
    world.settle().await;
    assert_eq!(world.state(reader).await, Stale);
}
