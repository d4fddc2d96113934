//! The indexes that lists and counts read must say what the facts say.

use std::collections::BTreeSet;

use glassbox_dbom::Unproven;
use glassbox_materiality::{Change, ChangeKind, Settlement, State, Tally};
use glassbox_state::{Decision, Filter, Record, Series, Share, Store};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};
use strum::VariantArray as _;

use crate::fixtures::*;
use crate::holds::{lift, terms};

on_both_engines!(
    lists_and_counts_follow_holds_withdrawals_and_releases,
    a_period_is_listed_by_time_whatever_the_order_of_arrival,
    a_decision_is_counted_once_in_the_hour_that_it_ended,
    a_receipt_is_found_by_its_first_digits,
    a_page_gives_up_after_many_misses_and_the_next_goes_on,
);

/// Every page, each of which must be full but for the last.
async fn listed(store: &Store, filter: &Filter) -> Vec<Decision> {
    let (mut found, mut after) = (Vec::new(), None);
    loop {
        let page = store.search(filter, after, 2).await.unwrap();
        assert!(page.next.is_none() || page.items.len() == 2, "a short page of {filter:?}");
        found.extend(page.items);
        let Some(next) = page.next else { return found };
        after = Some(next);
    }
}

fn tally(shares: &[Share]) -> Tally {
    let mut tally = Tally::default();
    for share in shares {
        tally.add(share.reason.state(), share.settlement, share.decisions);
    }
    tally
}

pub async fn assert_indexes_agree(store: &Store) {
    let all = listed(store, &Filter::default()).await;
    let check = async |filter: Filter, wanted: &dyn Fn(&Decision) -> bool| {
        let expected: Vec<_> = all.iter().filter(|it| wanted(it)).cloned().collect();
        assert_eq!(listed(store, &filter).await, expected, "{filter:?}");
        expected.len() as u64
    };
    for &state in State::VARIANTS {
        check(Filter { state: Some(state), ..Filter::default() }, &|it| it.standing().state == state).await;
    }
    let held = check(Filter { quarantined: true, ..Filter::default() }, &|it| it.standing().quarantined).await;
    let overall = tally(&store.overall_shares().await.unwrap());
    let hit = all.iter().filter(|it| !it.findings.is_empty()).count() as u64;
    assert_eq!((overall.held(), overall.affected()), (held, hit));

    let mut open = BTreeSet::new();
    for (_, id) in store.campaign_ids(false, None, 100).await.unwrap() {
        let mut facts = Tally::default();
        for finding in all.iter().flat_map(|it| &it.findings).filter(|finding| finding.campaign == id) {
            facts.add(finding.assessment.state(), finding.settlement, 1);
        }
        assert_eq!(store.campaign(id).await.unwrap().unwrap().tally(), facts);
        assert_eq!(tally(&store.shares(&[id]).await.unwrap().remove(&id).unwrap_or_default()), facts);
        let filter = Filter { campaign: Some(id), ..Filter::default() };
        check(filter, &|it| it.findings.iter().any(|finding| finding.campaign == id)).await;
        open.extend((facts.held() > 0).then_some(id));
    }
    assert_eq!(
        store.campaign_ids(true, None, 100).await.unwrap().into_iter().map(|(_, id)| id).collect::<BTreeSet<_>>(),
        open
    );
}

async fn lists_and_counts_follow_holds_withdrawals_and_releases(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for minute in 0..18 {
        let made = decision(&format!("r{minute}"));
        let made = match minute % 3 {
            0 => made.reads(&amount(), at(minute)),
            1 => made.reads(&dataset("orders"), at(minute)),
            _ => made.claiming(|claims| claims.unproven = [Unproven::NoRecordedDependencies].into()),
        };
        register(&store, &made).await;
    }
    let unknown = Change { occurred_at: at(13), ..of_field(ChangeKind::Unknown, "amount", 0) };
    for change in [unknown.clone(), retype(7), failure(8)] {
        record(&store, &change).await;
        assess(&store).await;
        assert_indexes_agree(&store).await;
    }
    let before = tally(&store.overall_shares().await.unwrap()).held();
    pass(&store, 9).await;
    assess(&store).await;
    assert_indexes_agree(&store).await;
    assert!(tally(&store.overall_shares().await.unwrap()).held() < before, "the pass withdraws later findings");

    for change in [failure(8), retype(7), unknown] {
        lift(&store, terms(&store, &change).await).await.unwrap();
        assert_indexes_agree(&store).await;
    }
    assert!(store.overall_shares().await.unwrap().iter().any(|share| share.settlement == Settlement::Released));
}

async fn a_period_is_listed_by_time_whatever_the_order_of_arrival(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for (run, minute) in [("a", 5), ("b", 1), ("c", 9), ("d", 5), ("e", 5), ("f", 3), ("g", 7)] {
        register(&store, &decision(run).reads(&amount(), at(minute))).await;
    }
    let period = Filter { ended_from: Some(at(3)), ended_before: Some(at(9)), ..Filter::default() };
    let runs: String = listed(&store, &period).await.iter().map(|it| it.run_id.as_str()).collect();
    assert_eq!(runs, "gedaf");
}

async fn a_decision_is_counted_once_in_the_hour_that_it_ended(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for minute in [0, 59, 60, 59, 0, 120] {
        register(&store, &decision(&format!("r{minute}")).reads(&amount(), at(minute))).await;
    }
    let mut hours = store.activity(at(0), at(120)).await.unwrap();
    hours.sort();
    assert_eq!(hours, [(at(0), Series::Decided, 2), (at(60), Series::Decided, 1)]);
}

async fn a_receipt_is_found_by_its_first_digits(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let (id, _other) = (register(&store, &decision("a")).await, register(&store, &decision("b")).await);
    for length in [4, 7, 64] {
        let prefix = format!("{:.length$}", id.0).parse().unwrap();
        assert_eq!(store.beginning_with(Record::Receipt, prefix, 9).await.unwrap(), [id.0]);
        assert_eq!(store.beginning_with(Record::Campaign, prefix, 9).await.unwrap(), []);
    }
}

async fn a_page_gives_up_after_many_misses_and_the_next_goes_on(engine: Engine) {
    let (database, store) = empty(engine).await;
    let oldest = register(&store, &decision("oldest").reads(&amount(), at(1))).await;
    let others = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
                  INSERT INTO runs (run_id, agent, origin, ended_at, revision, blind, receipt)
                  SELECT 'run-' || n, 'other', origin, ended_at, 0, 0, receipt FROM runs, numbers";
    database.execute(others).await.unwrap();

    let filter = Filter { agent: Some("pricer".parse().unwrap()), ended_from: Some(at(0)), ..Filter::default() };
    let first = store.search(&filter, None, 5).await.unwrap();
    assert!(first.items.is_empty() && first.next.is_some());
    let second = store.search(&filter, first.next, 5).await.unwrap();
    assert_eq!((second.items[0].receipt, second.next), (oldest, None));
}
