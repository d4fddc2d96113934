use std::collections::HashSet;
use std::time::Duration;

use glassbox_state::{Due, Duty, Error};
use glassbox_test_support::{Engine, at, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(
    a_restart_cannot_take_a_live_lease,
    an_expired_lease_is_recovered_and_its_first_holder_is_fenced_out,
    a_deposed_leader_can_read_but_not_write,
    a_failure_waits_its_turn_unless_it_is_drained,
    a_request_during_the_work_is_not_lost,
    concurrent_workers_never_share_an_obligation,
    a_scan_goes_on_where_its_last_worker_stopped,
);

const BRIEF: Duration = Duration::from_millis(20);

async fn a_deposed_leader_can_read_but_not_write(engine: Engine) {
    let (database, store) = empty(engine).await;
    let former = store.lead().await.unwrap();
    register(&former, &decision("early")).await;
    let present = database.open().await.lead().await.unwrap();

    assert!(matches!(former.register(&[decision("late").entry()], &[], &[], TERM).await, Err(Error::Deposed)));
    assert!(matches!(former.request_repair().await, Err(Error::Deposed)));
    assert!(matches!(former.check_lead().await, Err(Error::Deposed)));
    former.ping().await.unwrap();
    register(&present, &decision("late")).await;
    // Its workers share the leased work, as every replica's do.
    assert_eq!(store.claim(Duty::Receipt, Due::Now, 9, TERM).await.unwrap().len(), 2);
}

async fn a_restart_cannot_take_a_live_lease(engine: Engine) {
    let (database, store) = empty(engine).await;
    let id = register(&store, &decision("r")).await;
    assert_eq!(store.claim(Duty::Receipt, Due::Now, 9, TERM).await.unwrap().len(), 1);
    let restarted = database.open().await;
    assert_eq!(restarted.claim(Duty::Receipt, Due::Eventually, 9, TERM).await.unwrap(), []);
    assert_eq!(restarted.claim_these(Duty::Receipt, &[id.0], TERM).await.unwrap(), []);
}

async fn an_expired_lease_is_recovered_and_its_first_holder_is_fenced_out(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let id = register(&store, &decision("r")).await;
    let first = store.claim(Duty::Receipt, Due::Now, 9, BRIEF).await.unwrap();
    tokio::time::sleep(BRIEF * 2).await;
    let second = store.claim(Duty::Receipt, Due::Now, 9, TERM).await.unwrap();
    assert_eq!((second[0].subject, second[0].attempts), (id.0, 2));

    assert!(matches!(store.renew(&first[0]).await, Err(Error::LeaseLost)));
    store.release(&first, "late").await.unwrap();
    assert!(store.seal(&first).await.unwrap().is_empty());
    assert_eq!(store.claim(Duty::Receipt, Due::Eventually, 9, TERM).await.unwrap(), []);
    assert_eq!(store.seal(&second).await.unwrap(), [id.0].into());
    assert_eq!(owed(&store, Duty::Receipt).await, 0);
}

async fn a_failure_waits_its_turn_unless_it_is_drained(engine: Engine) {
    let (_database, store) = empty(engine).await;
    register(&store, &decision("r")).await;
    // Enough attempts for the wait to outlast any pause in this test.
    for _ in 0..9 {
        let leases = store.claim(Duty::Receipt, Due::Eventually, 9, TERM).await.unwrap();
        assert_eq!(leases.len(), 1);
        store.release(&leases, "DataHub is down").await.unwrap();
    }
    assert_eq!(store.claim(Duty::Receipt, Due::Now, 9, TERM).await.unwrap(), []);
    assert_eq!(store.backlog().await.unwrap()[0].last_error.as_deref(), Some("DataHub is down"));
}

async fn a_request_during_the_work_is_not_lost(engine: Engine) {
    let (_database, store) = empty(engine).await;
    record(&store, &retype(5)).await;
    register(&store, &decision("first").reads(&amount(), at(1))).await;
    let leases = store.claim(Duty::Incident, Due::Now, 9, TERM).await.unwrap();
    register(&store, &decision("second").reads(&amount(), at(1))).await;
    assert_eq!(store.seal(&leases).await.unwrap().len(), 1);
    assert_eq!(owed(&store, Duty::Incident).await, 1);
}

async fn concurrent_workers_never_share_an_obligation(engine: Engine) {
    let (database, store) = empty(engine).await;
    let entries: Vec<_> = (0..120).map(|number| decision(&format!("r{number}")).entry()).collect();
    store.register(&entries, &[], &[], Duration::ZERO).await.unwrap();
    let worker = async || {
        let (store, mut subjects) = (database.open().await, Vec::new());
        while let leases = store.claim(Duty::Receipt, Due::Now, 7, TERM).await.unwrap()
            && !leases.is_empty()
        {
            subjects.extend(leases.iter().map(|lease| lease.subject));
        }
        subjects
    };
    let claimed = futures::future::join_all((0..3).map(|_| worker())).await.concat();
    assert_eq!((claimed.len(), claimed.iter().collect::<HashSet<_>>().len()), (120, 120));
}

async fn a_scan_goes_on_where_its_last_worker_stopped(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for number in 0..5 {
        register(&store, &decision(&format!("r{number}")).reads(&amount(), at(1))).await;
    }
    record(&store, &retype(2)).await;
    let held = async || store.campaign(retype(2).campaign()).await.unwrap().unwrap().tally().held();

    let first = store.claim(Duty::Assessment, Due::Now, 1, BRIEF).await.unwrap().remove(0);
    assert!(store.assess_page(&first, 2).await.unwrap());
    tokio::time::sleep(BRIEF * 2).await;
    let second = store.claim(Duty::Assessment, Due::Now, 1, TERM).await.unwrap().remove(0);
    assert!(matches!(store.assess_page(&first, 2).await, Err(Error::LeaseLost)));
    assert_eq!(held().await, 2);
    assert!(store.assess_page(&second, 2).await.unwrap());
    assert_eq!(held().await, 4);
}
