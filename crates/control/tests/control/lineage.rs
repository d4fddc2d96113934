//! Lineage that is too wide, too deep, or not to be had.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse as _;
use glassbox_control::acts;
use glassbox_datahub::Write;
use glassbox_materiality::State::Stale;
use glassbox_materiality::{Change, MAX_TARGETS};
use glassbox_test_support::Engine::Sqlite;
use glassbox_test_support::{at, dataset, decision};

use crate::world::*;

/// A world in which `refusal` may answer the nth request for lineage, and the count of those requests.
async fn with_lineage(
    refusal: impl Fn(usize) -> Option<StatusCode> + Copy + Send + Sync + 'static,
) -> (World, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let proxy = from_fn(move |request: Request, next: Next| {
        let is_lineage = request.uri().path().contains("relationships");
        let refusal = is_lineage.then(|| refusal(count.fetch_add(1, Ordering::Relaxed))).flatten();
        async move { if let Some(status) = refusal { status.into_response() } else { next.run(request).await } }
    });
    (World::behind(Sqlite, |catalog| catalog.layer(proxy)).await, asked)
}

/// Whether the reach of a failure of `orders` is cut short.
async fn is_truncated(mut world: World) -> bool {
    let reader = world.register(&decision("r").reads(&orders("amount"), at(1))).await;
    world.lose_events().await;
    let change = Change::declared(orders("amount"), Vec::new(), None, at(2), "a bad load".to_owned());
    acts::declare(&world.publisher, change).await.unwrap();
    world.settle().await;
    assert_eq!(world.state(reader).await, Stale);
    world.campaign().await.truncated
}

#[tokio::test]
async fn lineage_that_keeps_failing_is_reported_and_stops_nothing() {
    for status in [StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR, StatusCode::FORBIDDEN] {
        assert!(is_truncated(with_lineage(move |_| Some(status)).await.0).await, "{status}");
    }
    assert!(!is_truncated(with_lineage(|nth| (nth == 0).then_some(StatusCode::INTERNAL_SERVER_ERROR)).await.0).await);
}

#[tokio::test]
async fn lineage_is_read_once_however_often_an_assertion_fails() {
    let (mut world, asked) = with_lineage(|_| None).await;
    world.derive("daily", "orders", None).await;
    for batch in [0..5, 5..10] {
        for minute in batch {
            world.run_assertion(&dataset("orders"), "FAILURE", at(minute)).await;
        }
        world.settle().await;
    }
    assert_eq!(asked.load(Ordering::Relaxed), 2, "once for each table");
}

#[tokio::test]
async fn lineage_past_the_third_step_is_reported() {
    for (steps, expected) in [(3, false), (4, true)] {
        let world = World::new(Sqlite).await;
        for pair in ["orders", "daily", "weekly", "monthly", "yearly"].windows(2).take(steps) {
            world.derive(pair[1], pair[0], None).await;
        }
        assert_eq!(is_truncated(world).await, expected, "{steps} steps");
    }
}

#[tokio::test]
async fn more_products_than_are_followed_are_reported_whichever_fields_they_use() {
    for field in ["amount", "country"] {
        let world = World::new(Sqlite).await;
        let product = |number| {
            let table = format!("t{number}");
            let value = lineage(&table, "orders", Some((field, "copy")));
            Write { urn: dataset(&table), aspect: "upstreamLineage", value, if_version: None }
        };
        for writes in (0..=MAX_TARGETS).map(product).collect::<Vec<_>>().chunks(200) {
            world.publisher.datahub().upsert(writes).await.unwrap();
        }
        assert!(is_truncated(world).await, "{field}");
    }
}
