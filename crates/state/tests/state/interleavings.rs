//! Any interleaving and redelivery of receipts and changes ends in the same findings.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use glassbox_dbom::{Digest, Stamp};
use glassbox_materiality::{Change, ChangeKind, Edge, Reach, Reason};
use glassbox_state::{Filter, Store};
use glassbox_test_support::{Database, Decision, Engine, at, dataset, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(every_schedule_ends_in_the_same_findings, a_receipt_and_a_change_that_race_do_not_miss_each_other);

const HISTORIES: u32 = 8;
const RUNS: i64 = 14;

#[derive(Clone)]
enum Step {
    Pass(i64),
    Record(Box<Reach>),
    Register(Box<Decision>),
}

/// Numbers that are a function of the seed.
struct Dice(Digest);

impl Dice {
    fn below(&mut self, bound: i64) -> i64 {
        self.0 = Digest::of(self.0.to_string());
        i64::from(u16::from_be_bytes([self.0.0[0], self.0.0[1]])) % bound
    }
}

/// Each revision of a run that reads two tables, uses and calls other runs, and may have a lifetime.
fn revisions(dice: &mut Dice, number: i64) -> Vec<Decision> {
    let other =
        |dice: &mut Dice| if dice.below(6) == 0 { "replaced".to_owned() } else { format!("r{}", dice.below(RUNS)) };
    let mut made = decision(&format!("r{number}")).by(["pricer", "biller"][usize::from(number % 3 == 0)]);
    if dice.below(3) == 0 {
        made = made.lives(5);
    }
    if dice.below(4) == 0 {
        made = made.delegates_to(&other(dice));
    }
    let end = dice.below(70);
    let revise = |_| {
        let (known, time) = (made.clone(), at(end - dice.below(25)));
        made = match dice.below(6) {
            0 | 1 => known.reads(&amount(), time),
            2 => known.declares(&amount(), time),
            3 => known.reads(&dataset("daily").field("total"), time),
            4 => known.reads(&dataset("orders").field("country"), time),
            _ => known.reads(&run(&other(dice)), time),
        };
        made.clone().with(|it| it.run.ended_at = Some(Stamp::from(at(end))))
    };
    (0..=number % 3).map(revise).collect()
}

/// What happened, in the one order in which nothing has to be taken back: passes, changes by time, and then receipts.
fn history(dice: &mut Dice) -> Vec<Step> {
    let passed: Vec<_> = (0..7).map(|tens| (tens * 10, dice.below(2) == 0)).collect();
    let passes = passed.iter().filter(|(_, passed)| *passed).map(|(minute, _)| Step::Pass(*minute));
    let failures = passed.iter().filter(|(_, passed)| !passed).map(|(minute, _)| failure(*minute));
    let hold = Change::hold_agent(&"biller".parse().unwrap(), Some(at(20)), at(40), "bad prompt".to_owned());
    let changes = [retype(dice.below(30)), of_field(ChangeKind::SchemaFieldRemoved, "country", dice.below(60)), hold];
    let reach = |change| {
        let mut reach = Reach::new(change);
        reach.follow(&Edge { upstream: dataset("orders"), downstream: dataset("daily"), fields: None });
        Step::Record(reach.into())
    };
    let runs = (0..RUNS).flat_map(|number| revisions(dice, number)).map(|made| Step::Register(made.into()));
    passes.chain(failures.chain(changes).map(reach)).chain(runs).collect()
}

/// A database in which one decision has already been replaced.
async fn with_a_past(engine: Engine) -> (Database, Store) {
    let (database, store) = empty(engine).await;
    let change = Change { asset: dataset("rates"), ..retype(1) };
    record(&store, &change).await;
    let source = register(&store, &decision("replaced").reads(&dataset("rates"), at(0))).await;
    recover(&database, &change, source, decision("successor").reads(&amount(), at(25))).await;
    (database, store)
}

async fn play(store: &Store, steps: impl IntoIterator<Item = Step>) {
    for step in steps {
        match step {
            Step::Register(decision) => drop(revise(store, &decision).await),
            Step::Record(reach) => store.record_changes(vec![*reach], &[]).await.unwrap(),
            Step::Pass(minute) => pass(store, minute).await,
        }
    }
}

/// Each run's findings. A condition's campaign is named after whichever report came first, so it is
/// told here by how many passes precede it.
async fn findings(store: &Store, history: &[Step]) -> BTreeSet<(String, String, Reason, String)> {
    let campaign = |change: &Change| match change.source() {
        Some(source) => {
            let passes = history.iter().filter(|step| matches!(step, Step::Pass(it) if at(*it) < change.occurred_at));
            format!("{source} after {} passes", passes.count())
        }
        None => change.campaign().to_string(),
    };
    let mut lines = BTreeSet::new();
    for made in store.search(&Filter::default(), None, 100).await.unwrap().items {
        for it in &made.findings {
            let line =
                (made.run_id.to_string(), campaign(&it.change), it.assessment.reason, format!("{:?}", it.assessment));
            assert!(lines.insert(line), "{} is held twice for one episode", made.run_id);
        }
    }
    lines
}

async fn every_schedule_ends_in_the_same_findings(engine: Engine) {
    let mut reasons = BTreeSet::new();
    for seed in 0..HISTORIES {
        let mut dice = Dice(Digest::of(seed.to_string()));
        let history = history(&mut dice);
        let (_database, store) = with_a_past(Engine::Sqlite).await;
        play(&store, history.clone()).await;
        assess(&store).await;
        let expected = findings(&store, &history).await;
        reasons.extend(expected.iter().map(|(_, _, reason, _)| *reason));

        // In any order, a third of the steps twice, by three senders and beside two assessors.
        let again: Vec<_> = history.iter().filter(|_| dice.below(3) == 0).cloned().collect();
        let mut steps = [history.clone(), again].concat();
        steps.sort_by_cached_key(|_| dice.below(10_000));
        let (database, store) = with_a_past(engine).await;
        let done = AtomicBool::new(false);
        let senders = async {
            let lanes = steps.chunks(steps.len().div_ceil(3));
            futures::future::join_all(lanes.map(async |lane| play(&database.open().await, lane.to_vec()).await)).await;
            done.store(true, Ordering::Relaxed);
        };
        let assessor = async || {
            while !done.load(Ordering::Relaxed) {
                assess(&store).await;
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
        };
        tokio::join!(senders, assessor(), assessor());
        assess(&store).await;
        let found = findings(&store, &history).await;
        let (missed, extra) = (Vec::from_iter(&expected - &found), Vec::from_iter(&found - &expected));
        assert!(missed.is_empty() && extra.is_empty(), "history {seed}: missed {missed:#?}, extra {extra:#?}");
        crate::browsing::assert_indexes_agree(&store).await;
    }
    let every_route = [
        Reason::MatchedDependencyNotObserved,
        Reason::UpstreamQualityFailure,
        Reason::UsedQuarantinedDecision,
        Reason::DecisionHeldByName,
        Reason::ObservedMaterialDependencyChanged,
    ];
    assert!(reasons.is_superset(&every_route.into()), "the histories are too tame: {reasons:?}");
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
