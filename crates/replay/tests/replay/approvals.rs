//! An approval counts only as trusted approvers signed it, for one plan, here and now.

use glassbox_dbom::{Digest, Name, Signer, SignerStatus, TrustPolicy, TrustedSigner};
use glassbox_materiality::CampaignId;
use glassbox_replay::{Approval, Denial, Plan, PlanId, Statement};
use glassbox_test_support::{clock, policy, signer};

use crate::fixture::{approval, authorize, decision, image, installation, judge, plan};

/// One change to each member of a statement. The first five make it untrue of its plan.
const ALTERATIONS: [fn(&mut Statement); 8] = [
    |statement| statement.plan = PlanId(Digest::of("other")),
    |statement| statement.quarantine = "other".parse().unwrap(),
    |statement| statement.decisions += 1,
    |statement| statement.image = Some(image("v2")),
    |statement| statement.adopted += 1,
    |statement| statement.installation = installation("b"),
    |statement| statement.reason.push('!'),
    |statement| statement.expires_at = clock("13:00:00.000000001"),
];

#[track_caller]
fn assert_untrusted(approval: &Approval, threshold: usize, code: &str) {
    let denial = authorize(approval, threshold).unwrap_err();
    assert!(matches!(&denial, Denial::Untrusted(codes) if codes.contains(code)), "{denial}");
}

#[test]
fn a_signed_approval_authorizes_its_plan_and_names_its_trusted_approvers() {
    let stored = serde_json::to_string(&approval(&["stranger", "ada"])).unwrap();
    let authorized = authorize(&serde_json::from_str(&stored).unwrap(), 1).unwrap();
    assert_eq!((authorized.plan(), authorized.approvers()), (&plan(), &["ada".to_owned()][..]));
    assert_eq!(authorized.id(), approval(&[]).statement.id());
}

#[test]
fn an_approval_needs_a_trusted_signature() {
    assert_eq!(authorize(&approval(&[]), 1).unwrap_err(), Denial::Unsigned);
    assert_untrusted(&approval(&["stranger"]), 1, "UNKNOWN_KEY_ID");
}

#[test]
fn altering_any_member_voids_the_signature() {
    for alter in ALTERATIONS {
        let mut approval = approval(&["ada"]);
        alter(&mut approval.statement);
        assert_untrusted(&approval, 1, "SIGNATURE_INVALID");
    }
}

#[test]
fn a_signed_statement_that_misdescribes_its_plan_is_denied() {
    for alter in &ALTERATIONS[..5] {
        let mut approval = approval(&[]);
        alter(&mut approval.statement);
        approval.sign(&signer("ada"));
        assert_eq!(authorize(&approval, 1).unwrap_err(), Denial::PlanMismatch);
    }
}

#[test]
fn consent_covers_every_part_of_the_plan() {
    let changes: [fn(&mut Plan); 10] = [
        |plan| plan.installation = installation("b"),
        |plan| plan.campaign = CampaignId(Digest::of("other")),
        |plan| plan.agent = Name::new("other"),
        |plan| plan.program.as_mut().unwrap().image = image("v2"),
        |plan| plan.program.as_mut().unwrap().command.push("--other".to_owned()),
        |plan| plan.program.as_mut().unwrap().limits.memory_mib += 1,
        |plan| plan.program.as_mut().unwrap().parallelism += 1,
        |plan| plan.comparison.shown_keys.extend(["price".to_owned()]),
        |plan| plan.planned_at = clock("11:01"),
        |plan| plan.bundles[0].0 = Digest::of("other"),
    ];
    let deny = |plan| judge(&approval(&["ada"]), plan, ("a", &policy(1, &["ada"])), "12:00").unwrap_err();
    for change in changes {
        let mut plan = plan();
        change(&mut plan);
        assert_eq!(deny(Some(plan)), Denial::PlanMismatch);
    }
    assert_eq!(deny(None), Denial::UnknownPlan);
}

#[test]
fn an_approval_counts_in_one_installation_until_it_expires() {
    let denial = |here, now| judge(&approval(&["ada"]), Some(plan()), (here, &policy(1, &["ada"])), now).err();
    assert_eq!(denial("a", "12:59:59.999999999"), None);
    assert_eq!(denial("a", "13:00"), Some(Denial::Expired(clock("13:00"))));
    assert_eq!(denial("b", "12:00"), Some(Denial::WrongInstallation));
}

#[test]
fn another_key_under_a_trusted_id_does_not_count() {
    let mut approval = approval(&[]);
    approval.sign(&Signer::from_seed("ada".parse().unwrap(), &[7; 32]));
    assert_untrusted(&approval, 1, "PUBLIC_KEY_MISMATCH");
}

#[test]
fn one_approver_cannot_make_a_quorum_of_two() {
    assert_eq!(authorize(&approval(&["ada", "bo", "ada"]), 2).unwrap().approvers(), ["bo", "ada"]);
    assert_untrusted(&approval(&["ada", "ada"]), 2, "THRESHOLD_NOT_MET");

    let mut copied = approval(&["ada"]);
    copied.signatures.push(copied.signatures[0].clone());
    assert_untrusted(&copied, 2, "THRESHOLD_NOT_MET");
    copied.signatures[1].key_id = Name::new("bo");
    assert_untrusted(&copied, 2, "THRESHOLD_NOT_MET");
}

#[test]
fn a_signature_from_another_kind_of_record_does_not_count() {
    let mut approval = approval(&[]);
    let receipt = glassbox_dbom::Receipt::seal(decision().0, &[&signer("ada")]);
    let in_another_domain = signer("ada").sign("glassbox.dbom.signature.v1", &approval.statement.id().0);
    for signature in [receipt.signatures()[0].clone(), in_another_domain] {
        approval.signatures = vec![signature];
        assert_untrusted(&approval, 1, "SIGNATURE_INVALID");
    }
}

#[test]
fn an_approver_who_is_no_longer_active_does_not_count() {
    for status in [SignerStatus::Retired, SignerStatus::Revoked] {
        let entry = TrustedSigner { status, ..TrustedSigner::active(&signer("ada"), clock("00:00").into()) };
        let policy = TrustPolicy::new("test".parse().unwrap(), 1, vec![entry]).unwrap();
        let verdict = judge(&approval(&["ada"]), Some(plan()), ("a", &policy), "12:00");
        assert!(matches!(verdict, Err(Denial::Untrusted(_))), "{status:?}");
    }
}

#[test]
fn approvers_are_known_by_their_keys_whatever_they_call_them() {
    let mut approval = approval(&[]);
    for name in ["ada", "bo"] {
        approval.sign(&Signer::parse("id_ed25519".parse().unwrap(), &signer(name).expose_private_key()).unwrap());
    }
    assert_eq!(authorize(&approval, 2).unwrap().approvers(), ["ada", "bo"]);
}

#[test]
fn an_image_from_another_repository_is_denied_however_well_it_is_signed() {
    let mut approval = approval(&[]);
    approval.statement.image =
        Some(format!("elsewhere.example.com/pricing@sha256:{}", Digest::of("v1")).parse().unwrap());
    approval.sign(&signer("ada"));
    assert_eq!(
        authorize(&approval, 1).unwrap_err(),
        Denial::ImageNotAllowed("elsewhere.example.com/pricing".to_owned())
    );
}
