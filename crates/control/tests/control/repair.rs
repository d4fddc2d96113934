//! Documents come back, and what cannot be published holds up nothing else.

use glassbox_datahub::{Client, Endpoint, receipt_urn};
use glassbox_dbom::ReceiptId;
use glassbox_publisher::Publisher;
use glassbox_state::{Due, Duty};
use glassbox_test_support::{Engine, decision, on_both_engines};
use serde_json::json;

use crate::world::*;

on_both_engines!(
    a_sweep_restores_documents_and_goes_on_where_it_stopped,
    a_sweep_waits_out_an_outage_and_passes_over_nothing,
    an_unreadable_receipt_is_listed_and_holds_up_no_other,
);

const INFO: &str = "documentInfo";

async fn published<const N: usize>(world: &mut World, runs: [&str; N]) -> [ReceiptId; N] {
    for run in runs {
        world.register(&decision(run)).await;
    }
    world.settle().await;
    runs.map(|run| decision(run).receipt().id())
}

async fn sweep(world: &mut World) {
    while world.publisher.repair_next(2).await.unwrap() {}
    world.settle().await;
}

async fn a_sweep_restores_documents_and_goes_on_where_it_stopped(engine: Engine) {
    let mut world = World::new(engine).await;
    let [lost, intact, altered] = published(&mut world, ["a", "b", "c"]).await.map(receipt_urn);
    let originals = [world.read(&lost, INFO).await, world.read(&altered, INFO).await];
    let mut forged = originals[1].clone();
    forged["title"] = json!("Something else");
    world.write(&altered, INFO, forged.clone()).await;
    world.delete(&lost, "").await;

    world.store().schedule_repair(std::time::Duration::from_hours(1)).await.unwrap();
    assert!(!world.publisher.repair_next(2).await.unwrap());
    world.store().schedule_repair(std::time::Duration::ZERO).await.unwrap();
    assert!(world.publisher.repair_next(2).await.unwrap());
    world.settle().await;
    assert_eq!((&world.read(&lost, INFO).await, world.read(&altered, INFO).await), (&originals[0], forged));

    // Another process takes over, and does not look at the first page again.
    world.delete(&intact, "").await;
    world.publisher =
        Publisher::new(world.database.open().await, world.publisher.datahub().clone(), world.publisher.term());
    sweep(&mut world).await;
    assert_eq!((&world.read(&altered, INFO).await, world.read(&intact, INFO).await), (&originals[1], json!(null)));

    world.store().request_repair().await.unwrap();
    sweep(&mut world).await;
    assert!(world.read(&intact, INFO).await.is_object());
    let writes = world.writes().await;
    world.store().request_repair().await.unwrap();
    sweep(&mut world).await;
    assert_eq!(world.writes().await, writes);
}

async fn a_sweep_waits_out_an_outage_and_passes_over_nothing(engine: Engine) {
    let mut world = World::new(engine).await;
    let [lost] = published(&mut world, ["a"]).await.map(receipt_urn);
    world.delete(&lost, "").await;
    world.store().request_repair().await.unwrap();
    let down = Client::new(Endpoint::new(&serve(axum::Router::new()).await.parse().unwrap(), None).unwrap());
    assert!(!Publisher::new(world.store().clone(), down, world.publisher.term()).repair_next(2).await.unwrap());
    let setbacks = world.store().setbacks(9).await.unwrap();
    assert_eq!(setbacks.iter().map(|it| it.duty).collect::<Vec<_>>(), [Duty::Repair]);

    world.database.execute("UPDATE obligations SET due_at = 0").await.unwrap();
    sweep(&mut world).await;
    assert!(world.read(&lost, INFO).await.is_object());
}

async fn an_unreadable_receipt_is_listed_and_holds_up_no_other(engine: Engine) {
    let world = World::new(engine).await;
    let (broken, sound) = (world.register(&decision("a")).await, world.register(&decision("b")).await);
    let unlock = match engine {
        Engine::Postgres => "DROP TRIGGER append_only ON receipts",
        Engine::Sqlite => "DROP TRIGGER receipts_no_update",
    };
    let damage = "UPDATE receipts SET body = id WHERE run = (SELECT min(seq) FROM runs)";
    world.database.execute(&format!("{unlock}; {damage}")).await.unwrap();

    let outcomes = world.publisher.work(Duty::Receipt, Due::Now, 9).await.unwrap();
    assert_eq!(outcomes[&sound.0], Ok(()));
    let setbacks = world.store().setbacks(9).await.unwrap();
    assert_eq!(setbacks.iter().map(|it| it.subject).collect::<Vec<_>>(), [broken.0]);
    assert!(setbacks[0].cause.contains("unreadable"));
}
