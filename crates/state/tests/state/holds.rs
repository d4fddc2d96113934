use std::time::Duration;

use glassbox_dbom::{TrustPolicy, TrustedSigner};
use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_materiality::{Change, ChangeKind, subjects};
use glassbox_replay::{Release, ReleaseDenial, Terms};
use glassbox_state::Store;
use glassbox_test_support::{Engine, at, decision, on_both_engines, signer};

use crate::fixtures::*;

on_both_engines!(
    a_hold_on_an_agent_covers_its_window_whenever_receipts_arrive,
    a_hold_by_name_covers_those_decisions_alone,
    releasing_one_hold_leaves_the_others,
    a_release_covers_only_what_was_held_when_it_was_signed,
    a_release_that_would_cover_more_than_was_signed_for_lifts_nothing,
    a_released_decision_may_be_used_again,
);

/// The release of all that `change` holds now.
pub async fn terms(store: &Store, change: &Change) -> Terms {
    let hold = store.campaign(change.campaign()).await.unwrap().unwrap().quarantines.remove(0);
    let (installation, reason) = (store.installation().clone(), "the prices were checked".to_owned());
    Terms {
        installation,
        campaign: change.campaign(),
        agent: Some(hold.agent),
        as_of: hold.as_of,
        decisions: hold.tally.held(),
        reason,
    }
}

pub async fn lift(store: &Store, terms: Terms) -> Result<(), ReleaseDenial> {
    let ana = signer("ana");
    let policy = TrustPolicy::new("test".parse().unwrap(), 1, vec![TrustedSigner::active(&ana, at(0).into())]).unwrap();
    let mut release = Release { terms, signatures: Vec::new() };
    release.sign(&ana);
    store.lift(&release.authorize(store.installation(), &policy, at(99)).unwrap()).await.unwrap()
}

async fn a_hold_on_an_agent_covers_its_window_whenever_receipts_arrive(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let mut expected = Vec::new();
    for arrival in ["before", "after"] {
        for (agent, minute, state) in
            [("pricer", 9, Unaffected), ("pricer", 10, AtRisk), ("pricer", 21, Unaffected), ("shipper", 15, Unaffected)]
        {
            let made = decision(&format!("{arrival}-{agent}-{minute}")).by(agent).reads(&amount(), at(minute));
            expected.push((register(&store, &made).await, state));
        }
        record(&store, &Change::hold_agent(&"pricer".parse().unwrap(), Some(at(10)), at(20), "bad prompt".to_owned()))
            .await;
        assess(&store).await;
    }
    for (id, wanted) in expected {
        assert_eq!(state(&store, id).await, wanted);
    }
}

async fn a_hold_by_name_covers_those_decisions_alone(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let (named, other) = (register(&store, &decision("named")).await, register(&store, &decision("other")).await);
    record(&store, &Change::hold_receipts([named].into(), at(0), "disputed".to_owned()).unwrap()).await;
    assess(&store).await;
    assert_eq!([state(&store, named).await, state(&store, other).await], [AtRisk, Unaffected]);
}

async fn releasing_one_hold_leaves_the_others(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let id = register(&store, &decision("r").reads(&amount(), at(1))).await;
    let changes = [retype(2), of_field(ChangeKind::SchemaFieldRemoved, "amount", 3)];
    for change in &changes {
        record(&store, change).await;
    }
    assess(&store).await;
    for (change, then) in changes.iter().zip([Stale, Unaffected]) {
        lift(&store, terms(&store, change).await).await.unwrap();
        assert_eq!(state(&store, id).await, then);
        assert!(store.campaign(change.campaign()).await.unwrap().unwrap().is_settled());
    }
    let step = store.audit_trail(changes[0].campaign()).await.unwrap().pop().unwrap();
    assert_eq!((&*step.event, &*step.detail), ("RELEASED", "1 decisions, by ana: the prices were checked"));
}

async fn a_release_covers_only_what_was_held_when_it_was_signed(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    let seen = register(&store, &decision("seen").reads(&amount(), at(1))).await;
    let signed = terms(&store, &retype(2)).await;
    tokio::time::sleep(Duration::from_millis(3)).await;
    let unseen = register(&store, &decision("unseen").reads(&amount(), at(1))).await;
    for _applied_again in 0..2 {
        lift(&store, signed.clone()).await.unwrap();
        assert_eq!([state(&store, seen).await, state(&store, unseen).await], [Unaffected, Stale]);
    }
}

async fn a_release_that_would_cover_more_than_was_signed_for_lifts_nothing(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    let id = register(&store, &decision("first").reads(&amount(), at(1))).await;
    register(&store, &decision("second").reads(&amount(), at(1))).await;
    let short = Terms { decisions: 1, ..terms(&store, &retype(2)).await };
    assert_eq!(lift(&store, short).await, Err(ReleaseDenial::CoversMore(2)));
    assert_eq!(state(&store, id).await, Stale);
}

async fn a_released_decision_may_be_used_again(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    let used = register(&store, &decision("used").reads(&amount(), at(1))).await;
    lift(&store, terms(&store, &retype(2)).await).await.unwrap();
    let user = register(&store, &decision("user").reads(&subjects::receipt(used), at(9))).await;
    assert_eq!(state(&store, user).await, Unaffected);
}
