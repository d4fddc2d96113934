//! The signing key and the two trust policies.

use std::path::PathBuf;

use anyhow::ensure;
use glassbox_dbom::{CheckedSignature, PublicKey, TrustMode, TrustPolicy, TrustedSigner};
use glassbox_service::{Notary, PolicyFile, SigningArgs, StateArgs};
use jiff::{SignedDuration, Timestamp};

use super::report::{Check, Report};
use crate::data_dir::{self, DataDir};
use crate::replay::given_or_dev;

const NOTICE: SignedDuration = SignedDuration::from_hours(30 * 24);

const SIGNING: Check =
    Check::vital("keys.signing", "Give a key that the signers' policy lists as active; `glassbox keys new` makes one.");
const APPROVERS: Check =
    Check::vital("keys.approvers", "Add approvers with `glassbox keys trust`, or lower the quorum.");
const EXPIRY: Check = Check::advisory("keys.expiry", "Add new keys to the policy before the old ones lapse.");
const SEPARATION: Check = Check::advisory("keys.separation", "Take the signing key out of the approvers' policy.");

pub fn check(report: &mut Report, signing: &SigningArgs, approvers: Option<PathBuf>, state: &StateArgs) {
    let now = Timestamp::now();
    let signer = |notary: Notary| Ok((notary.signer()?, notary.policy().load()?));
    let signer = data_dir::notary(signing, state).and_then(signer);
    let signer =
        report.take(&SIGNING, signer, |(signer, _)| format!("{} is trusted to sign receipts", signer.key_id()));

    let Ok(path) = given_or_dev(approvers, state, DataDir::approvers, "--approver-trust-policy") else {
        return report.skip(&APPROVERS, "give --approver-trust-policy");
    };
    let quorate = |policy| {
        ensure!(can_approve(&policy, now), "too few of its keys are in force to make its quorum");
        Ok(policy)
    };
    let approvers = PolicyFile::new(path).load().map_err(Into::into).and_then(quorate);
    let approvers =
        report.take(&APPROVERS, approvers, |policy| format!("a quorum of {} can be met", policy.threshold()));

    if let Some(((signer, signers), approvers)) = signer.zip(approvers) {
        let lasts = signers.judge_signer(&signer, now + NOTICE).is_trusted() && can_approve(&approvers, now + NOTICE);
        let lapsing = "within 30 days, the signing key or the approvers' quorum will lapse";
        report.judge(&EXPIRY, lasts.then_some("nothing needed lapses within 30 days").ok_or(lapsing));
        report.judge(&SEPARATION, separate(&approvers, &signer.public_key()));
    }
}

/// Whether an approval would count if every listed key signed it.
fn can_approve(policy: &TrustPolicy, time: Timestamp) -> bool {
    let signature =
        |it: &TrustedSigner| CheckedSignature { key_id: it.key_id.to_string(), sound_key: Some(it.public_key) };
    let everyone: Vec<_> = policy.signers().iter().map(signature).collect();
    policy.judge_signatures(&everyone, TrustMode::Admission, Some(time)).is_trusted()
}

fn separate(approvers: &TrustPolicy, signing_key: &PublicKey) -> Result<&'static str, String> {
    match approvers.id_of(signing_key) {
        Some(id) => Err(format!("the servers' own key can approve replays, as {id}")),
        None => Ok("the servers' own key cannot approve"),
    }
}
