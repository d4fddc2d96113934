use std::time::Duration;

use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_materiality::{ChangeKind, Reach, subjects};
use glassbox_state::{Due, Duty};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(
    a_change_holds_the_readers_of_its_field_and_owes_their_writeback,
    a_change_that_hits_nothing_owes_nothing,
    a_review_waits_for_the_tags_that_are_owed_already,
    a_tag_is_owed_from_its_finding_until_a_look_that_followed_is_sealed,
    a_receipt_that_arrives_after_the_change_is_assessed,
    a_redelivered_change_is_harmless_after_more_receipts,
    a_decision_shows_its_worst_finding,
    a_failing_assertion_holds_the_reads_between_its_passes,
    a_read_after_the_end_is_freed_once_the_end_is_known,
    a_decision_follows_the_one_it_used_whichever_comes_first,
    a_decision_past_its_lifetime_is_left_alone,
    a_prediction_counts_what_a_campaign_would_hold_and_stores_nothing,
);

async fn a_change_holds_the_readers_of_its_field_and_owes_their_writeback(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let reader = register(&store, &decision("reader").reads(&amount(), at(1))).await;
    let other =
        register(&store, &decision("other").by("shipper").reads(&dataset("orders").field("country"), at(1))).await;
    let later = register(&store, &decision("later").reads(&amount(), at(3))).await;
    record(&store, &retype(2)).await;
    assess(&store).await;

    assert_eq!(
        [state(&store, reader).await, state(&store, other).await, state(&store, later).await],
        [Stale, Unaffected, Unaffected]
    );
    for duty in [Duty::Tag, Duty::Incident, Duty::Routing] {
        assert_eq!(owed(&store, duty).await, 1, "{duty}");
    }
    let trail = store.audit_trail(retype(2).campaign()).await.unwrap();
    assert_eq!(trail.iter().map(|step| &*step.event).collect::<Vec<_>>(), ["CHANGE_RECORDED", "ASSESSED"]);
}

async fn a_tag_is_owed_from_its_finding_until_a_look_that_followed_is_sealed(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let reader = register(&store, &decision("reader").reads(&amount(), at(1))).await;
    let is_open = async || store.work(Duty::Tag, reader.0).await.unwrap().map(|work| work.open);
    let claim = async || store.claim(Duty::Tag, Due::Now, 10, TERM).await.unwrap();
    assert_eq!(is_open().await, None);

    record(&store, &retype(2)).await;
    assess(&store).await;
    assert_eq!(is_open().await, Some(true));
    let outdated = claim().await;
    record(&store, &retype(3)).await;
    assess(&store).await;
    assert_eq!(store.seal(&outdated).await.unwrap(), [reader.0].into());
    assert_eq!((is_open().await, owed(&store, Duty::Tag).await), (Some(true), 1));

    store.seal(&claim().await).await.unwrap();
    assert_eq!((is_open().await, owed(&store, Duty::Tag).await), (Some(false), 0));
}

async fn a_review_waits_for_the_tags_that_are_owed_already(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    register(&store, &decision("reader").reads(&amount(), at(1))).await;
    for (duty, reviews) in [(Duty::Incident, 0), (Duty::Tag, 1)] {
        store.seal(&store.claim(duty, Due::Now, 10, TERM).await.unwrap()).await.unwrap();
        store.request_reviews(Duration::ZERO).await.unwrap();
        assert_eq!((owed(&store, Duty::Incident).await, owed(&store, Duty::Tag).await), (reviews, 1));
    }
}

async fn a_change_that_hits_nothing_owes_nothing(engine: Engine) {
    let (_database, store) = empty(engine).await;
    register(&store, &decision("r").reads(&amount(), at(1))).await;
    record(&store, &of_field(ChangeKind::SchemaFieldAdded, "coupon", 2)).await;
    assess(&store).await;
    assert_eq!(store.campaign_revisions().await.unwrap(), []);
    assert_eq!(owed(&store, Duty::Tag).await + owed(&store, Duty::Routing).await, 0);
}

async fn a_receipt_that_arrives_after_the_change_is_assessed(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    assess(&store).await;
    let id = register(&store, &decision("r").reads(&amount(), at(1))).await;
    assert_eq!(state(&store, id).await, Stale);
}

async fn a_redelivered_change_is_harmless_after_more_receipts(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for run in ["first", "second"] {
        register(&store, &decision(run).reads(&amount(), at(1))).await;
        record(&store, &retype(2)).await;
        assess(&store).await;
    }
    let before = store.campaign_revisions().await.unwrap();
    record(&store, &retype(2)).await;
    assess(&store).await;
    assert_eq!(store.campaign_revisions().await.unwrap(), before);
    assert_eq!(store.campaign(before[0].0).await.unwrap().unwrap().tally().stale, 2);
}

async fn a_decision_shows_its_worst_finding(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let vague = decision("r").reads(&amount(), at(1)).claiming(|claims| claims.complete_field_lineage.clear());
    let id = register(&store, &vague).await;
    for change in [retype(2), of_field(ChangeKind::SchemaFieldAdded, "coupon", 3)] {
        record(&store, &change).await;
        assess(&store).await;
    }
    let found = &store.decisions(&[id]).await.unwrap()[&id];
    assert_eq!(found.findings.iter().map(|finding| finding.assessment.state()).collect::<Vec<_>>(), [Stale, AtRisk]);
    assert_eq!(found.standing().state, Stale);
}

async fn a_failing_assertion_holds_the_reads_between_its_passes(engine: Engine) {
    let (_database, store) = empty(engine).await;
    pass(&store, 10).await;
    for minute in [20, 30] {
        record(&store, &failure(minute)).await;
    }
    pass(&store, 40).await;
    for (minute, expected) in [(5, Unaffected), (15, Stale), (35, Stale), (45, Unaffected)] {
        let id = register(&store, &decision(&format!("r{minute}")).reads(&amount(), at(minute))).await;
        assert_eq!(state(&store, id).await, expected, "read at {minute}");
    }
    assert_eq!(store.campaign_revisions().await.unwrap().len(), 1, "two failures in a row are one campaign");

    record(&store, &failure(50)).await;
    assess(&store).await;
    assert_eq!(store.campaign_revisions().await.unwrap().len(), 2);
}

async fn a_read_after_the_end_is_freed_once_the_end_is_known(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &failure(20)).await;
    let during = register(&store, &decision("during").reads(&amount(), at(25))).await;
    let after = register(&store, &decision("after").reads(&amount(), at(45))).await;
    let user = register(&store, &decision("user").reads(&subjects::receipt(after), at(46))).await;
    assert_eq!([state(&store, after).await, state(&store, user).await], [Stale, AtRisk]);

    pass(&store, 40).await;
    assess(&store).await;
    assert_eq!(
        [state(&store, during).await, state(&store, after).await, state(&store, user).await],
        [Stale, Unaffected, Unaffected]
    );
}

async fn a_decision_follows_the_one_it_used_whichever_comes_first(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let uses = |run: &str, used: &str| decision(run).by("biller").reads(&subjects::run(&used.parse().unwrap()), at(9));
    let early = register(&store, &uses("early", "price/1")).await;
    let second_hand = register(&store, &uses("second-hand", "early")).await;
    register(&store, &decision("price/1").reads(&amount(), at(1))).await;
    record(&store, &retype(2)).await;
    assess(&store).await;
    let late = register(&store, &uses("late", "price/1")).await;
    let unrelated = register(&store, &uses("unrelated", "price/2")).await;

    for (id, expected) in [(early, AtRisk), (second_hand, AtRisk), (late, AtRisk), (unrelated, Unaffected)] {
        assert_eq!(state(&store, id).await, expected);
    }
}

async fn a_decision_past_its_lifetime_is_left_alone(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let living =
        |run, seconds| decision(run).reads(&amount(), at(0)).claiming(|claims| claims.lifetime_seconds = Some(seconds));
    let (brief, lasting) =
        (register(&store, &living("brief", 599)).await, register(&store, &living("lasting", 600)).await);
    record(&store, &retype(10)).await;
    assess(&store).await;
    assert_eq!([state(&store, brief).await, state(&store, lasting).await], [Unaffected, Stale]);
}

async fn a_prediction_counts_what_a_campaign_would_hold_and_stores_nothing(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let price = register(&store, &decision("price").reads(&amount(), at(1))).await;
    register(&store, &decision("bill").by("biller").reads(&subjects::receipt(price), at(3))).await;
    register(&store, &decision("later").reads(&amount(), at(3))).await;

    let predicted = store.predict(&Reach::new(retype(2))).await.unwrap();
    assert!(!store.knows(retype(2).campaign()).await.unwrap());
    record(&store, &retype(2)).await;
    assess(&store).await;
    let actual = store.campaign(retype(2).campaign()).await.unwrap().unwrap().quarantines;
    assert_eq!(predicted.len(), 2);
    assert_eq!(predicted, actual.into_iter().map(|hold| (hold.agent, hold.tally)).collect());
}
