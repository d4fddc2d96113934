use std::time::Duration;

use glassbox_dbom::{Digest, FieldPath, ReceiptId, Urn};
use glassbox_materiality::{Change, ChangeKind, Effect, Ending, Reach, Reason, State, Window, subjects};
use glassbox_replay::{ApprovalId, BundleId, PlanId, Supersession};
use glassbox_state::{Due, Duty, Entry, Replayed, Store};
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

/// Registers what is known of a run so far. More reads make a later revision.
pub async fn revise(store: &Store, decision: &Decision) -> ReceiptId {
    let entry = Entry::revisable(decision.receipt(), b"span".into(), decision.0.evidence.len());
    store.register(std::slice::from_ref(&entry), &[], &[], Duration::ZERO).await.unwrap();
    entry.receipt.id()
}

/// The name by which another decision uses a run.
pub fn run(run_id: &str) -> Urn {
    subjects::run(&run_id.parse().unwrap())
}

/// Replaces `source` by `successor`, as a replay for `change` would.
pub async fn recover(database: &Database, change: &Change, source: ReceiptId, successor: Decision) -> ReceiptId {
    let approved = "INSERT INTO obligations (duty, subject, due_at) SELECT 'replay', id, 0 FROM campaigns WHERE true
                    ON CONFLICT DO NOTHING";
    database.execute(approved).await.unwrap();
    let store = database.open().await;
    let lease = store.claim(Duty::Replay, Due::Now, 1, TERM).await.unwrap().remove(0);
    let entry = successor.claiming(|claims| claims.corrected_for.extend([change.campaign().0])).entry();
    let successor = entry.receipt.id();
    let link = Supersession {
        source,
        successor,
        bundle: BundleId(source.0),
        adopted: false,
        plan: PlanId(Digest::of("plan")),
        approval: ApprovalId(lease.subject),
        output_changed: true,
        diff: None,
        created_at: at(0),
    };
    let results = vec![Replayed::Recovered(Box::new((Some(entry), link)))];
    assert!(store.conclude(&lease, change.campaign(), results).await.unwrap());
    store.release(&[lease], "there may be more").await.unwrap();
    database.execute("UPDATE obligations SET due_at = 0 WHERE duty = 'replay'").await.unwrap();
    successor
}

/// Why a decision is held, by each campaign.
pub async fn reasons(store: &Store, id: ReceiptId) -> Vec<Reason> {
    store.decisions(&[id]).await.unwrap()[&id].open_findings().map(|finding| finding.assessment.reason).collect()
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
