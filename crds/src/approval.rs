//! `ReplayApproval`.

use glassbox_replay::{Approval, ApprovalId, Progress, STATE_MACHINE_VERSION, Stage, Statement};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parts::unchanged;
use crate::status::count;
use crate::{ApproverSignature, InvalidSpec, Status};

type ReplayApprovalStatus = Status<RecoveryDetail>;

/// Consent to one plan, as `glassbox replay approve` writes it. The signatures cover every field but `revoked`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(group = "glassbox.dev", version = "v1alpha1", kind = "ReplayApproval", namespaced, category = "glassbox")]
#[kube(
    shortname = "gba",
    status = "ReplayApprovalStatus",
    selectable = ".status.phase",
    selectable = ".spec.quarantine"
)]
#[kube(doc = "Signed, expiring consent to recover the decisions of one plan.")]
#[kube(
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name":"Quarantine","type":"string","jsonPath":".spec.quarantine","priority":1}"#,
    printcolumn = r#"{"name":"Expires","type":"string","jsonPath":".spec.expiresAt","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new(
    unchanged(&["quarantine", "decisions", "adopted", "image", "reason", "expiresAt", "plan", "installation", "signatures"])
).message("a ReplayApproval's spec is immutable, except for setting revoked"))]
#[x_kube(validation = Rule::new("self.revoked || !oldSelf.revoked").message("a revocation cannot be undone"))]
#[serde(rename_all = "camelCase")]
pub struct ReplayApprovalSpec {
    /// The quarantine that the plan recovers from.
    #[schemars(length(min = 1, max = 63))]
    pub quarantine: String,
    /// How many decisions the plan recovers.
    #[schemars(range(min = 1))]
    pub decisions: i64,
    /// How many of them it recovers by adopting a fresh production run.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(range(min = 0), extend("default" = 0))]
    pub adopted: i64,
    /// The image that replays the others, pinned by digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    #[x_kube(validation = Rule::new("self.matches('^[^@ ]+@sha256:[0-9a-f]{64}$')")
        .message("must be pinned by digest, as repository@sha256:<64 hex digits>; a tag can be moved"))]
    pub image: Option<String>,
    /// Why, in the approver's words.
    #[schemars(length(max = 1024))]
    pub reason: String,
    /// When consent ends.
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub expires_at: String,
    /// The plan's id: the digest of its content.
    #[schemars(length(max = 128), regex(pattern = "^gbx:replay-plan:sha256:[0-9a-f]{64}$"))]
    pub plan: String,
    /// The id of the GlassBox database that holds the plan.
    #[schemars(length(max = 32), regex(pattern = "^[0-9a-f]{32}$"))]
    pub installation: String,
    /// The approvers' signatures.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub signatures: Vec<ApproverSignature>,
    /// Withdraws consent for good. Decisions that were already recovered stay so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(extend("default" = false))]
    pub revoked: bool,
}

/// How far a recovery has come.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecoveryDetail {
    /// The approval's id, by which the database and the audit trail know it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The version of the state machine whose stage is the phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_machine: Option<String>,
    /// Decisions that now have a successor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovered: Option<i64>,
    /// Those of them whose output is not what it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<i64>,
    /// Those whose output is the same, or equivalent by the plan's policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<i64>,
    /// Decisions that were tried and stay held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<i64>,
}

impl RecoveryDetail {
    /// The detail of the approval `id`.
    pub fn new(id: ApprovalId, progress: &Progress) -> Self {
        let [recovered, changed, unchanged, failed] =
            [progress.recovered(), progress.changed, progress.unchanged, progress.failed()]
                .map(|number| Some(count(number)));
        let (id, state_machine) = (Some(id.to_string()), Some(STATE_MACHINE_VERSION.to_owned()));
        Self { id, state_machine, recovered, changed, unchanged, failed }
    }
}

impl Status<RecoveryDetail> {
    /// Whether this shows more than the database `knows`. It was written from the database, which must have gone back.
    pub fn is_ahead_of(&self, knows: Option<&Progress>) -> bool {
        let RecoveryDetail { id, recovered, failed, .. } = &self.detail;
        let Some(knows) = knows else { return id.is_some() };
        let revoked = self.phase == <&str>::from(Stage::Revoked);
        *recovered > Some(count(knows.recovered()))
            || *failed > Some(count(knows.failed()))
            || revoked && knows.end.is_none()
    }
}

impl From<&Approval> for ReplayApproval {
    fn from(Approval { statement, signatures }: &Approval) -> Self {
        let spec = ReplayApprovalSpec {
            quarantine: statement.quarantine.to_string(),
            decisions: count(statement.decisions as u64),
            adopted: count(statement.adopted as u64),
            image: statement.image.as_ref().map(ToString::to_string),
            reason: statement.reason.clone(),
            expires_at: statement.expires_at.to_string(),
            plan: statement.plan.to_string(),
            installation: statement.installation.to_string(),
            signatures: ApproverSignature::spell(signatures),
            revoked: false,
        };
        Self::new(&format!("{}-{:.6}", statement.quarantine, statement.id().0), spec)
    }
}

impl ReplayApprovalSpec {
    /// The approval that this spec states.
    pub fn approval(&self) -> Result<Approval, InvalidSpec> {
        let statement = Statement {
            installation: InvalidSpec::check("installation", &self.installation)?,
            plan: InvalidSpec::check("plan", &self.plan)?,
            quarantine: InvalidSpec::check("quarantine", &self.quarantine)?,
            decisions: InvalidSpec::check("decisions", &self.decisions.to_string())?,
            adopted: InvalidSpec::check("adopted", &self.adopted.to_string())?,
            image: self.image.as_deref().map(|image| InvalidSpec::check("image", image)).transpose()?,
            reason: self.reason.clone(),
            expires_at: InvalidSpec::check("expiresAt", &self.expires_at)?,
        };
        Ok(Approval { statement, signatures: ApproverSignature::read(&self.signatures)? })
    }
}

#[allow(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &i64) -> bool {
    *number == 0
}

#[cfg(test)]
mod tests {
    use glassbox_dbom::Digest;
    use glassbox_replay::End;

    use super::*;

    #[test]
    fn a_status_is_ahead_only_of_what_came_before_it() {
        let begun = Progress { decisions: 3, ..Progress::default() };
        let recovered = Progress { changed: 1, ..begun.clone() };
        let failed = Progress { failures: [("TIMEOUT".to_owned(), 1)].into(), ..recovered.clone() };
        let revoked = Progress { end: Some(End::Revoked), ..failed.clone() };
        let history = [None, Some(begun), Some(recovered), Some(failed), Some(revoked)];
        let show = |progress: &Progress| Status {
            phase: progress.stage().to_string(),
            detail: RecoveryDetail::new(ApprovalId(Digest::UNKNOWN), progress),
            ..Status::default()
        };
        for (written, shown) in history.iter().enumerate() {
            let status = shown.as_ref().map(show).unwrap_or_default();
            for (now, knows) in history.iter().enumerate() {
                assert_eq!(status.is_ahead_of(knows.as_ref()), written > now, "{shown:?} against {knows:?}");
            }
        }
    }
}
