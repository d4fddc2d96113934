//! Which keys count, when, and how many are needed.

use glassbox_dbom::TrustCode::{
    AfterValidityWindow, BeforeValidityWindow, IntegrityInvalid, PublicKeyMismatch, ReceiptTimeInvalid,
    SignatureInvalid, SignerRetired, SignerRevoked, Trusted, TrustedSignatureThresholdNotMet, UnknownKeyId,
};
use glassbox_dbom::TrustMode::{Admission, Historical};
use glassbox_dbom::{
    Digest, PolicyError, Receipt, Signer, SignerStatus, TrustPolicy, TrustedSigner, Verification, verify,
};
use glassbox_test_support::{clock, dataset, decision, policy, signer};
use serde_json::{Value, json};

/// A receipt whose run ended at 10:01.
fn signed_by(signers: &[Signer]) -> Verification {
    verify(
        &Receipt::seal(
            decision("run-1").reads(&dataset("orders"), clock("10:01")).0,
            &signers.iter().collect::<Vec<_>>(),
        )
        .to_json(),
    )
}

fn trusting(status: SignerStatus, from: &str, until: &str) -> TrustPolicy {
    let entry = TrustedSigner {
        status,
        not_after: Some(clock(until).into()),
        ..TrustedSigner::active(&signer("a"), clock(from).into())
    };
    TrustPolicy::new("test".parse().unwrap(), 1, vec![entry]).unwrap()
}

/// The key of `owner`, under another id.
fn posing(owner: &str, key_id: &str) -> Signer {
    Signer::parse(key_id.parse().unwrap(), &signer(owner).expose_private_key()).unwrap()
}

#[test]
fn admission_is_judged_now_and_history_when_the_run_ended() {
    use SignerStatus::{Active, Retired, Revoked};
    let cases = [
        (Active, "10:01", "12:00:01", Trusted, Trusted),
        (Active, "10:01:00.000000001", "13:00", Trusted, BeforeValidityWindow),
        (Active, "12:00:01", "13:00", BeforeValidityWindow, BeforeValidityWindow),
        (Active, "09:00", "12:00", AfterValidityWindow, Trusted),
        (Active, "09:00", "10:01", AfterValidityWindow, AfterValidityWindow),
        (Retired, "09:00", "13:00", SignerRetired, Trusted),
        (Retired, "09:00", "10:00", SignerRetired, AfterValidityWindow),
        (Revoked, "09:00", "13:00", SignerRevoked, SignerRevoked),
    ];
    let receipt = signed_by(&[signer("a")]);
    for (status, from, until, admission, historical) in cases {
        let policy = trusting(status, from, until);
        for (mode, code) in [(Admission, admission), (Historical, historical)] {
            let report = policy.judge(&receipt, mode, clock("12:00"));
            assert_eq!(
                (report.signatures[0].reason, report.is_trusted()),
                (code, code == Trusted),
                "{mode} {from} {until}"
            );
        }
        assert_eq!(policy.judge_signer(&signer("a"), clock("12:00")).signatures[0].reason, admission);
    }
}

#[test]
fn a_threshold_needs_that_many_different_trusted_keys() {
    let cases: [(&[Signer], &[_]); 7] = [
        (&[signer("a"), signer("c")], &[]),
        (&[signer("stranger"), signer("b"), signer("a")], &[]),
        (&[signer("a")], &[TrustedSignatureThresholdNotMet]),
        (&[signer("a"), signer("stranger")], &[TrustedSignatureThresholdNotMet, UnknownKeyId]),
        (&[signer("a"), posing("a", "b")], &[PublicKeyMismatch, TrustedSignatureThresholdNotMet]),
        (&[signer("a"), signer("a")], &[IntegrityInvalid, SignatureInvalid, TrustedSignatureThresholdNotMet]),
        (&[], &[IntegrityInvalid, TrustedSignatureThresholdNotMet]),
    ];
    for (signers, expected) in cases {
        let report = policy(2, &["a", "b", "c"]).judge(&signed_by(signers), Admission, clock("12:00"));
        assert_eq!(Vec::from_iter(report.failure_codes), expected, "{signers:?}");
    }
}

#[test]
fn a_run_without_an_end_has_no_history_to_judge() {
    let receipt = verify(&decision("run-1").with(|payload| payload.run.ended_at = None).receipt().to_json());
    let judge = |mode| policy(1, &["receipts"]).judge(&receipt, mode, clock("12:00"));
    assert!(judge(Admission).is_trusted());
    assert_eq!(judge(Historical).failure_codes, [ReceiptTimeInvalid, TrustedSignatureThresholdNotMet].into());
}

#[test]
fn a_policy_reads_back_and_grows_by_new_keys_only() {
    let policy = TrustPolicy::parse(json!(policy(1, &["a"])).to_string().as_bytes()).unwrap();
    let entry = |signer: &Signer| TrustedSigner::active(signer, clock("00:00").into());
    assert!(matches!(policy.clone().with(entry(&posing("a", "b"))), Err(PolicyError::Repeated(_))));
    assert_eq!(policy.with(entry(&signer("b"))).unwrap().id_of(&signer("b").public_key()).unwrap().as_str(), "b");
}

#[test]
fn an_unusable_policy_is_refused_with_its_cause() {
    let cases: [(&str, Value, &str); 11] = [
        ("/schema_version", json!("v2"), "schema_version"),
        ("/policy_id", json!("a@b"), "policy_id"),
        ("/minimum_trusted_signatures", json!(0), "minimum_trusted_signatures"),
        ("/minimum_trusted_signatures", json!(3), "minimum_trusted_signatures"),
        ("/signers", json!([]), "1 to 64 signers"),
        ("/signers/1/key_id", json!("a"), "signer a: its id or its key is listed twice"),
        ("/signers/1/public_key", json!("short"), "signers[1].public_key"),
        ("/signers/1/public_key_sha256", json!(Digest::UNKNOWN), "signer b: public_key_sha256"),
        ("/signers/1/status", json!("active"), "signers[1].status"),
        ("/signers/1/not_before", json!("2026-03-01"), "signers[1].not_before"),
        ("/signers/1/not_after", json!("2026-03-01T01:00:00+01:00"), "signer b: not_after"),
    ];
    for (pointer, value, cause) in cases {
        let mut document = json!(policy(1, &["a", "b"]));
        *document.pointer_mut(pointer).unwrap() = value;
        let error = TrustPolicy::parse(document.to_string().as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{pointer}: {error}");
    }
}

#[test]
fn a_misspelt_or_missing_end_of_validity_is_not_taken_for_none() {
    let text = json!(policy(1, &["a"])).to_string();
    for faulty in [
        text.replace("not_after", "notAfter"),
        text.replace(r#""not_after":null,"#, "").replace(r#","not_after":null"#, ""),
    ] {
        assert!(matches!(TrustPolicy::parse(faulty.as_bytes()), Err(PolicyError::Malformed(_))), "{faulty}");
    }
}
