//! The age of obligations, and the receipts of GlassBox 0.1.

use glassbox_dbom::{Digest, DigestObject, Receipt, json::canonical};
use glassbox_materiality::State;
use glassbox_state::legacy::{Defect, Transfer};
use glassbox_state::{Due, Duty};
use glassbox_test_support::{Engine, at, decision, on_both_engines, policy, signer};
use serde_json::{Value, json};

use crate::fixtures::{TERM, amount, assess, empty, record, register, retype, state};

on_both_engines!(
    an_obligation_ages_through_retries_and_is_young_when_opened_again,
    imported_receipts_are_recalled_like_any_other,
    one_clash_keeps_every_receipt_out,
);

async fn an_obligation_ages_through_retries_and_is_young_when_opened_again(engine: Engine) {
    let (database, store) = empty(engine).await;
    let is_ancient = async || {
        store.backlog().await.unwrap().iter().any(|it| it.duty == Duty::Receipt && it.oldest.as_secs() > 1 << 30)
    };
    let claim = || store.claim(Duty::Receipt, Due::Eventually, 1, TERM);
    let id = register(&store, &decision("a")).await;
    assert!(!is_ancient().await);

    database.execute("UPDATE obligations SET opened_at = 0").await.unwrap();
    store.release(&claim().await.unwrap(), "DataHub is down").await.unwrap();
    store.republish(&[id.0]).await.unwrap();
    assert!(is_ancient().await);

    store.seal(&claim().await.unwrap()).await.unwrap();
    store.republish(&[id.0]).await.unwrap();
    assert!(!is_ancient().await);
}

async fn imported_receipts_are_recalled_like_any_other(engine: Engine) {
    let (_database, store) = empty(engine).await;
    // The canonical form spells this as an integer too long for 64 bits.
    let large =
        decision("a").reads(&amount(), at(1)).with(|it| drop(it.extensions.insert("a.n".to_owned(), json!(1e20))));
    let transfer = read(&file(&[large.receipt()], |_| {}));
    assert_eq!(transfer.defects, [].into());
    assert_eq!(store.import_receipts(transfer.receipts).await.unwrap(), Ok(1));

    record(&store, &retype(5)).await;
    assess(&store).await;
    assert_eq!(state(&store, large.receipt().id()).await, State::Stale);
    store.verify(&policy(1, &["receipts"]), |flaw| panic!("{flaw}")).await.unwrap();
}

async fn one_clash_keeps_every_receipt_out(engine: Engine) {
    let (_database, store) = empty(engine).await;
    register(&store, &decision("taken")).await;
    let (free, clashing) = (decision("free").receipt(), decision("taken").by("another").receipt());
    assert_eq!(store.import_receipts(vec![free.clone(), clashing]).await.unwrap().unwrap_err().as_str(), "taken");
    assert!(store.receipt_bytes(&[free.id()]).await.unwrap().is_empty());
}

#[test]
fn a_signed_file_must_still_be_consistent() {
    let (ours, foreign) = (decision("a").receipt(), Receipt::seal(decision("b").0, &[&signer("stranger")]));
    let one = std::slice::from_ref(&ours);
    for (text, defect) in [
        (file(&[foreign], |_| {}), Defect::ReceiptSetInvalid),
        (file(&[ours.clone(), ours.clone()], |_| {}), Defect::ReceiptSetInvalid),
        (file(one, |it| it["receipts"][0]["receipt"]["agent"]["id"] = json!("x")), Defect::ReceiptSetInvalid),
        (file(one, |it| it["source"]["counts"]["campaigns"] = json!(1)), Defect::ArchiveCountsInvalid),
        (file(one, |it| it["spec_version"] = json!("0.2.0")), Defect::SchemaInvalid),
    ] {
        assert_eq!(read(&text).defects, [defect].into());
    }
    let saved = [&b"\xef\xbb\xbf"[..], &file(one, |_| {}), b" \r\n"].concat();
    assert_eq!(read(&saved).receipts, [ours]);
}

fn read(text: &[u8]) -> Transfer {
    Transfer::read(text, &policy(1, &["exporter"]), &policy(1, &["receipts"]), at(60))
}

/// A transfer file that is signed after `edit`.
fn file(receipts: &[Receipt], edit: fn(&mut Value)) -> Vec<u8> {
    let counts = json!({
        "receipts": receipts.len(), "campaigns": 0, "audit_records": 0, "owner_routing_tasks": 0, "receipt_publication_tasks": 0,
    });
    let mut file = json!({
        "spec_version": "0.1.0",
        "source": {"counts": counts},
        "receipts": receipts.iter().map(|receipt| json!({"receipt": receipt, "superseded_by": null})).collect::<Value>(),
        "operational_archive": {"receipt_publication_tasks": [], "campaign_tasks": [], "owner_routing_tasks": [], "audit_records": []},
    });
    edit(&mut file);
    let digest = Digest::of_record("glassbox.state-transfer.payload.v1", &file);
    let signature = signer("exporter").sign("glassbox.state-transfer.signature.v1", &digest);
    file["bundle_id"] = json!(format!("gbx:state-transfer:sha256:{digest}"));
    file["integrity"] = json!({"payload_digest": DigestObject::from(digest), "signatures": [signature]});
    canonical(&file)
}
