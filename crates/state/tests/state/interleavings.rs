//! Any interleaving and redelivery of receipts and changes ends in the same findings.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use glassbox_dbom::Digest;
use glassbox_materiality::{Change, ChangeKind, subjects};
use glassbox_state::Store;
use glassbox_test_support::{Decision, Engine, at, dataset, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(every_schedule_ends_in_the_same_findings, a_receipt_and_a_change_that_race_do_not_miss_each_other);

const SCHEDULES: u32 = 6;

#[derive(Clone)]
enum Step {
    Register(Box<Decision>),
    Record(Change),
    Pass(i64),
}

/// Readers on both sides of every change, and a chain of decisions that used them.
fn decisions() -> Vec<Decision> {
    let fields = ["amount", "country"].map(|field| dataset("orders").field(field));
    let readers = (0..16).map(|n| decision(&format!("r{n}")).reads(&fields[usize::from(n % 4 == 3)], at(n * 5 + 2)));
    let chain = [("u0", "r1"), ("u1", "u0"), ("u2", "r14"), ("u3", "u2"), ("u4", "r7"), ("u5", "r10")];
    let users =
        chain.map(|(run, used)| decision(run).by("biller").reads(&subjects::run(&used.parse().unwrap()), at(90)));
    readers.chain(users).collect()
}

/// The log keeps the order of one entity's events, so these come in order, and may all come again.
fn assertion_runs() -> Vec<Step> {
    vec![Step::Pass(30), Step::Record(failure(40)), Step::Record(failure(50)), Step::Pass(60)]
}

fn changes() -> Vec<Change> {
    let hold = Change::hold_agent(&"pricer".parse().unwrap(), Some(at(20)), at(30), "bad prompt".to_owned());
    vec![
        retype(10),
        of_field(ChangeKind::SchemaFieldRemoved, "country", 45),
        of_field(ChangeKind::SchemaFieldAdded, "coupon", 70),
        hold,
    ]
}

async fn play(store: &Store, steps: impl IntoIterator<Item = Step>) {
    for step in steps {
        match step {
            Step::Register(decision) => drop(register(store, &decision).await),
            Step::Record(change) => record(store, &change).await,
            Step::Pass(minute) => pass(store, minute).await,
        }
    }
}

fn unordered_steps() -> Vec<Step> {
    let registrations = decisions().into_iter().map(|decision| Step::Register(decision.into()));
    registrations.chain(changes().into_iter().map(Step::Record)).collect()
}

async fn findings(store: &Store) -> BTreeSet<String> {
    let ids: Vec<_> = decisions().iter().map(|decision| decision.receipt().id()).collect();
    let found = store.decisions(&ids).await.unwrap();
    assert_eq!(found.len(), ids.len());
    let lines = found.values().flat_map(|it| {
        it.findings.iter().map(|finding| format!("{} {} {:?}", it.run_id, finding.campaign, finding.assessment))
    });
    lines.collect()
}

async fn every_schedule_ends_in_the_same_findings(engine: Engine) {
    let (_database, store) = empty(engine).await;
    play(&store, unordered_steps().into_iter().chain(assertion_runs())).await;
    assess(&store).await;
    let expected = findings(&store).await;
    // By the retype, the removal, the hold and the assertion.
    assert_eq!(expected.len(), 4 + 3 + 2 + 5, "{expected:#?}");

    for seed in 0..SCHEDULES {
        let (database, store) = empty(engine).await;
        // Each step twice, in an order that is a function of the seed.
        let mut steps: Vec<_> = [unordered_steps(), unordered_steps()].concat().into_iter().enumerate().collect();
        steps.sort_by_key(|(place, _)| Digest::of(format!("{seed}/{place}")));
        let mut lanes = vec![Vec::new(); 3];
        steps.into_iter().enumerate().for_each(|(turn, (_, step))| lanes[turn % 3].push(step));
        for (place, step) in [assertion_runs(), assertion_runs()].concat().into_iter().enumerate() {
            lanes[0].insert(place * 2 + seed as usize, step);
        }

        let done = AtomicBool::new(false);
        let senders = async {
            futures::future::join_all(lanes.into_iter().map(async |lane| play(&database.open().await, lane).await))
                .await;
            done.store(true, Ordering::Relaxed);
        };
        let assessor = async || {
            while !done.load(Ordering::Relaxed) {
                assess(&store).await;
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        tokio::join!(senders, assessor(), assessor());
        assess(&store).await;
        assert_eq!(findings(&store).await, expected, "schedule {seed}");
        crate::browsing::assert_indexes_agree(&store).await;
    }
}

async fn a_receipt_and_a_change_that_race_do_not_miss_each_other(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for round in 0..40 {
        let table = dataset(&format!("t{round}"));
        let made = decision(&format!("r{round}")).reads(&table.field("amount"), at(1));
        let change = Change { asset: table, ..retype(2) };
        let recorded = async {
            // From well before the receipt's transaction to the end of it.
            for _ in 0..round % 10 {
                store.ping().await.unwrap();
            }
            record(&store, &change).await;
            assess(&store).await;
        };
        let (id, ()) = tokio::join!(register(&store, &made), recorded);
        assert_eq!(state(&store, id).await, glassbox_materiality::State::Stale, "round {round}");
    }
}
