use std::time::Duration;

use glassbox_state::{Duty, Error, Filter, Registered, Store};
use glassbox_test_support::{Engine, at, dataset, decision, on_both_engines};

use crate::fixtures::*;

on_both_engines!(
    a_receipt_comes_back_byte_for_byte_after_a_restart,
    a_receipt_its_index_and_its_obligation_commit_together_or_not_at_all,
    registering_again_changes_nothing,
    a_second_claim_to_a_run_is_ambiguous,
    facts_cannot_be_edited,
    a_cancelled_registration_leaves_the_store_usable,
    a_newer_schema_is_refused,
    a_search_pages_through_exactly_what_matches,
);

async fn a_receipt_comes_back_byte_for_byte_after_a_restart(engine: Engine) {
    let (database, store) = empty(engine).await;
    let made = decision("größe '; --").reads(&amount(), at(1));
    let id = register(&store, &made).await;
    let again = database.open().await;
    assert_eq!(again.receipt_bytes(&[id]).await.unwrap()[&id], made.receipt().to_json());
    assert_eq!(again.installation(), store.installation());
}

async fn a_receipt_its_index_and_its_obligation_commit_together_or_not_at_all(engine: Engine) {
    let (database, store) = empty(engine).await;
    let entries = [decision("r").reads(&amount(), at(1)).entry()];
    let readers = Filter { asset: Some(dataset("orders")), ..Filter::default() };
    for table in ["receipts", "dependencies", "obligations"] {
        database.execute(&format!("ALTER TABLE {table} RENAME TO away")).await.unwrap();
        assert!(store.register(&entries, &[], &[], TERM).await.is_err(), "without {table}");
        database.execute(&format!("ALTER TABLE away RENAME TO {table}")).await.unwrap();

        assert!(store.receipt_bytes(&[entries[0].receipt.id()]).await.unwrap().is_empty());
        assert!(store.search(&readers, None, 10).await.unwrap().items.is_empty());
        assert_eq!(owed(&store, Duty::Receipt).await, 0);
    }
    assert!(matches!(store.register(&entries, &[], &[], TERM).await.unwrap()[..], [Registered::New(_)]));
    assert_eq!(store.search(&readers, None, 10).await.unwrap().items.len(), 1);
    assert_eq!(owed(&store, Duty::Receipt).await, 1);
}

async fn registering_again_changes_nothing(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let made = decision("r").reads(&amount(), at(1));
    let id = register(&store, &made).await;
    assert_eq!(store.register(&[made.entry()], &[], &[], TERM).await.unwrap(), [Registered::Known(id)]);
    assert_eq!(owed(&store, Duty::Receipt).await, 1);
}

async fn a_second_claim_to_a_run_is_ambiguous(engine: Engine) {
    let (_database, store) = empty(engine).await;
    let entries = [decision("r").entry(), decision("r").by("impostor").entry(), decision("other").entry()];
    let results = store.register(&entries, &[], &[], TERM).await.unwrap();
    assert!(matches!(results[..], [Registered::New(_), Registered::Ambiguous, Registered::New(_)]), "{results:?}");
}

async fn facts_cannot_be_edited(engine: Engine) {
    let (database, store) = empty(engine).await;
    register(&store, &decision("r").reads(&amount(), at(1))).await;
    record(&store, &retype(2)).await;
    assess(&store).await;
    for (table, column) in
        [("receipts", "run"), ("campaigns", "occurred_at"), ("findings", "severity"), ("audit", "recorded_at")]
    {
        for edit in [format!("UPDATE {table} SET {column} = 0"), format!("DELETE FROM {table}")] {
            let refusal = database.execute(&edit).await.unwrap_err().to_string();
            assert!(refusal.contains("append-only"), "{edit}: {refusal}");
        }
    }
}

/// A client that hangs up cancels its work at any await, which must not leave a connection mid-transaction.
async fn a_cancelled_registration_leaves_the_store_usable(engine: Engine) {
    let (database, store) = empty(engine).await;
    for step in 0..60 {
        let entries = [decision(&format!("cancelled-{step}")).reads(&amount(), at(1)).entry()];
        let mut work = Box::pin(store.register(&entries, &[], &[], TERM));
        for _ in 0..step {
            if futures::poll!(&mut work).is_ready() {
                break;
            }
            tokio::time::sleep(Duration::from_micros(100)).await;
        }
    }
    let id = register(&store, &decision("kept")).await;
    assert!(database.open().await.receipt_bytes(&[id]).await.unwrap().contains_key(&id));
}

async fn a_newer_schema_is_refused(engine: Engine) {
    let (database, _store) = empty(engine).await;
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 SELECT 999, 'later', success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    database.execute(later).await.unwrap();
    assert!(matches!(Store::open(database.location()).await, Err(Error::NewerSchema(999))));
}

async fn a_search_pages_through_exactly_what_matches(engine: Engine) {
    let (_database, store) = empty(engine).await;
    for minute in 0..9 {
        let agent = if minute % 3 == 0 { "shipper" } else { "pricer" };
        register(&store, &decision(&format!("r{minute}")).by(agent).reads(&amount(), at(minute))).await;
    }
    let agent = Some("pricer".parse().unwrap());
    let filter = Filter { agent, ended_from: Some(at(2)), ended_before: Some(at(8)), ..Filter::default() };
    let (mut runs, mut page) = (Vec::new(), store.search(&filter, None, 3).await.unwrap());
    runs.extend(page.items.iter().map(|decision| decision.run_id.to_string()));
    page = store.search(&filter, page.next, 3).await.unwrap();
    runs.extend(page.items.iter().map(|decision| decision.run_id.to_string()));
    assert_eq!((runs, page.next), (["r7", "r5", "r4", "r2"].map(String::from).into(), None));
}
