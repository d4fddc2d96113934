use std::time::Duration;

use glassbox_dbom::{TrustPolicy, TrustedSigner};
use glassbox_materiality::State::{AtRisk, Stale, Unaffected};
use glassbox_materiality::{Change, ChangeKind, subjects};
use glassbox_replay::{Release, ReleaseDenial, Terms};
use glassbox_state::{Due, Duty, Store};
use glassbox_test_support::{Engine, at, decision, on_both_engines, signer};

use crate::fixtures::*;

on_both_engines!(
    a_hold_on_an_agent_covers_its_window_whenever_receipts_arrive,
    a_hold_by_name_covers_those_decisions_alone,
    releasing_one_hold_leaves_the_others,
    a_release_covers_only_what_was_held_when_it_was_signed,
    a_release_that_would_cover_more_than_was_signed_for_lifts_nothing,
    a_released_decision_may_be_used_again,
    a_release_covers_a_correction_unless_that_makes_the_finding_worse,
    a_declared_window_holds_its_reads_whatever_their_lifetime,
    only_campaigns_that_may_have_moved_are_recent,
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

async fn a_release_covers_a_correction_unless_that_makes_the_finding_worse(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    let first = decision("r").declares(&amount(), at(1));
    revise(&store, &first).await;
    lift(&store, terms(&store, &retype(2)).await).await.unwrap();
    let user = register(&store, &decision("user").reads(&run("r"), at(9))).await;

    let second = first.declares(&amount(), at(1));
    let id = revise(&store, &second).await;
    assert_eq!([state(&store, id).await, state(&store, user).await], [Unaffected, Unaffected]);
    let id = revise(&store, &second.reads(&amount(), at(1))).await;
    assert_eq!([state(&store, id).await, state(&store, user).await], [Stale, AtRisk]);

    lift(&store, terms(&store, &retype(2)).await).await.unwrap();
    assert_eq!([state(&store, id).await, state(&store, user).await], [Unaffected, Unaffected]);
}

async fn a_declared_window_holds_its_reads_whatever_their_lifetime(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let id = register(&store, &decision("r").reads(&amount(), at(20)).lives(60)).await;
    for since in [Some(at(10)), None] {
        record(&store, &Change::declared(amount(), Vec::new(), since, at(1440), "a bad load".to_owned())).await;
    }
    assess(&store).await;
    assert_eq!(reasons(&store, id).await.len(), 2);
}

async fn only_campaigns_that_may_have_moved_are_recent(engine: Engine) {
    let (database, store) = empty(engine).await;
    record(&store, &retype(2)).await;
    register(&store, &decision("r").reads(&amount(), at(1))).await;
    let recent = async || store.recent_campaign_revisions(Duration::from_hours(1)).await.unwrap();
    assert_eq!(recent().await, store.campaign_revisions().await.unwrap());
    store.seal(&store.claim(Duty::Incident, Due::Now, 1, TERM).await.unwrap()).await.unwrap();
    assert_eq!(recent().await.len(), 1);
    database.execute("UPDATE obligations SET sealed_at = 0").await.unwrap();
    assert_eq!(recent().await, []);
    lift(&store, terms(&store, &retype(2)).await).await.unwrap();
    assert_eq!(recent().await.len(), 1);
}
