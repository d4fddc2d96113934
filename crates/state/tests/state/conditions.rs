//! Reports and endings that come late, and the findings that were made before they did.

use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_materiality::{Change, Edge, Reach};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(
    a_late_pass_between_two_failures_leaves_the_second_its_reads_and_its_reach,
    a_late_pass_before_a_failure_frees_the_reads_before_it,
    a_late_failure_brings_in_the_decisions_that_were_alive_then,
    a_finding_is_revised_when_its_window_closes,
    a_withdrawn_finding_can_be_made_again,
    a_finding_that_was_handed_to_a_successor_goes_with_its_source,
    only_reports_that_start_a_campaign_are_left_after_sifting,
    a_scan_does_not_decode_reads_outside_the_window,
);

async fn a_late_pass_between_two_failures_leaves_the_second_its_reads_and_its_reach(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let mut first = Reach::new(failure(20));
    first.follow(&Edge { upstream: dataset("orders"), downstream: dataset("daily"), fields: None });
    store.record_changes(vec![first], &[]).await.unwrap();
    record(&store, &failure(30)).await;
    for minute in [25, 40] {
        pass(&store, minute).await;
    }
    for (asset, minute, expected) in [(amount(), 35, Stale), (dataset("daily"), 35, AtRisk), (amount(), 45, Unaffected)]
    {
        let id = register(&store, &decision(&format!("{asset}{minute}")).reads(&asset, at(minute))).await;
        assert_eq!(state(&store, id).await, expected, "{asset} at {minute}");
    }
}

async fn a_late_pass_before_a_failure_frees_the_reads_before_it(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(20)).await;
    let before = register(&store, &decision("before").reads(&amount(), at(5))).await;
    let since = register(&store, &decision("since").reads(&amount(), at(15))).await;
    assert_eq!(state(&store, before).await, Stale);
    pass(&store, 10).await;
    assess(&store).await;
    assert_eq!([state(&store, before).await, state(&store, since).await], [Unaffected, Stale]);
    assert_eq!(store.campaign_revisions().await.unwrap().len(), 1);
}

async fn a_late_failure_brings_in_the_decisions_that_were_alive_then(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(30)).await;
    let id = register(&store, &decision("r").reads(&amount(), at(15)).lives(10)).await;
    assert_eq!(state(&store, id).await, Unaffected);
    record(&store, &failure(20)).await;
    assess(&store).await;
    assert_eq!(state(&store, id).await, Stale);
}

async fn a_finding_is_revised_when_its_window_closes(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(20)).await;
    let id = register(&store, &decision("r").declares(&amount(), at(25)).reads(&amount(), at(45))).await;
    assert_eq!(state(&store, id).await, Stale);
    pass(&store, 40).await;
    assess(&store).await;
    assert_eq!(state(&store, id).await, AtRisk);
}

async fn a_withdrawn_finding_can_be_made_again(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(20)).await;
    let used = decision("used").reads(&amount(), at(45));
    revise(&store, &used).await;
    let user = register(&store, &decision("user").reads(&run("used"), at(46))).await;
    pass(&store, 40).await;
    assess(&store).await;
    assert_eq!(state(&store, user).await, Unaffected);
    revise(&store, &used.reads(&amount(), at(25))).await;
    assert_eq!(state(&store, user).await, AtRisk);
}

async fn a_finding_that_was_handed_to_a_successor_goes_with_its_source(engine: Engine) {
    let (database, store) = empty(engine).await;
    for change in [failure(20), retype(50)] {
        record(&store, &change).await;
    }
    let mut successors = Vec::new();
    for minute in [25, 45] {
        let source = register(&store, &decision(&format!("r{minute}")).reads(&amount(), at(minute))).await;
        let successor = decision(&format!("again{minute}")).reads(&amount(), at(60));
        successors.push(recover(&database, &retype(50), source, successor).await);
    }
    pass(&store, 40).await;
    assess(&store).await;
    assert_eq!([state(&store, successors[0]).await, state(&store, successors[1]).await], [Stale, Unaffected]);
}

async fn only_reports_that_start_a_campaign_are_left_after_sifting(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for change in [retype(1), failure(20)] {
        record(&store, &change).await;
    }
    pass(&store, 40).await;
    let news = store.sift_changes(vec![retype(1), retype(2), failure(20), failure(30), failure(50)], &[]).await;
    assert_eq!(news.unwrap(), [retype(2), failure(50)]);

    pass(&store, 25).await;
    let id = register(&store, &decision("r").reads(&amount(), at(35))).await;
    assert_eq!(state(&store, id).await, Stale, "the failure that was sifted out is kept");
}

async fn a_scan_does_not_decode_reads_outside_the_window(engine: Engine) {
    let (database, store) = empty(engine).await;
    for minute in [5, 15, 6, 25] {
        register(&store, &decision(&format!("r{minute}")).reads(&amount(), at(minute))).await;
    }
    let spoil = format!("UPDATE dependencies SET reliance = asset WHERE last_read <> {}", at(15).as_millisecond());
    database.execute(&spoil).await.unwrap();
    let change = Change::declared(amount(), Vec::new(), Some(at(10)), at(20), "a bad load".to_owned());
    assert_eq!(store.predict(&Reach::new(change.clone())).await.unwrap().len(), 1);
    record(&store, &change).await;
    assess(&store).await;
    assert_eq!(store.campaign(change.campaign()).await.unwrap().unwrap().tally().stale, 1);
}
