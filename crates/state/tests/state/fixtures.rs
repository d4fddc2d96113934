use std::time::Duration;

use glassbox_dbom::{FieldPath, ReceiptId, Urn};
use glassbox_materiality::{Change, ChangeKind, Effect, Ending, Reach, State, Window};
use glassbox_state::{Due, Duty, Store};
use glassbox_test_support::{Database, Decision, Engine, at, dataset};

pub const TERM: Duration = Duration::from_mins(1);

pub async fn empty(engine: Engine) -> (Database, Store) {
    let database = Database::new(engine).await;
    let store = database.open().await;
    (database, store)
}

pub fn amount() -> Urn {
    dataset("orders").field("amount")
}

pub fn of_field(kind: ChangeKind, field: &str, minute: i64) -> Change {
    let effects = [Effect::on_field(kind, FieldPath::new(field).unwrap())].into();
    Change { asset: dataset("orders"), occurred_at: at(minute), effects, window: Window::OneOff }
}

pub fn retype(minute: i64) -> Change {
    of_field(ChangeKind::SchemaFieldTypeChanged, "amount", minute)
}

const ASSERTION: &str = "urn:li:assertion:positive";

pub fn failure(minute: i64) -> Change {
    let window = Window::Lasting { source: ASSERTION.to_owned(), since: None };
    Change { window, ..of_field(ChangeKind::AssertionFailed, "amount", minute) }
}

pub async fn pass(store: &Store, minute: i64) {
    let ending = Ending { source: ASSERTION.to_owned(), asset: Some(dataset("orders")), at: at(minute) };
    store.record_changes(Vec::new(), &[ending]).await.unwrap();
}

pub async fn record(store: &Store, change: &Change) {
    store.record_changes(vec![Reach::new(change.clone())], &[]).await.unwrap();
}

pub async fn register(store: &Store, decision: &Decision) -> ReceiptId {
    let entry = decision.entry();
    store.register(std::slice::from_ref(&entry), &[], &[], Duration::ZERO).await.unwrap();
    entry.receipt.id()
}

/// Assesses every waiting campaign, in pages so small that most tests turn one.
pub async fn assess(store: &Store) {
    while let Some(lease) = store.claim(Duty::Assessment, Due::Now, 1, TERM).await.unwrap().pop() {
        while store.assess_page(&lease, 2).await.unwrap() {}
    }
}

pub async fn state(store: &Store, id: ReceiptId) -> State {
    store.decisions(&[id]).await.unwrap()[&id].standing().state
}

pub async fn owed(store: &Store, duty: Duty) -> u64 {
    store.backlog().await.unwrap().iter().find(|backlog| backlog.duty == duty).unwrap().open
}
