//! `Quarantine`.

use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Hold};
use glassbox_replay::{QuarantineName, Release, Terms};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parts::unchanged;
use crate::status::count;
use crate::{ApproverSignature, Counts, InvalidSpec, Period, Status};

type QuarantineStatus = Status<QuarantineDetail>;

/// Which decisions are held: a campaign's of one agent, some by receipt, or an agent's in a window.
/// The hold is in the database, so deleting this object releases nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(group = "glassbox.dev", version = "v1alpha1", kind = "Quarantine", namespaced, category = "glassbox")]
#[kube(shortname = "gbq", status = "QuarantineStatus", selectable = ".status.phase", selectable = ".spec.campaign")]
#[kube(doc = "A hold on decisions, until they are recovered or released.")]
#[kube(
    printcolumn = r#"{"name":"Agent","type":"string","jsonPath":".spec.agent"}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Stale","type":"integer","jsonPath":".status.decisions.stale"}"#,
    printcolumn = r#"{"name":"At-Risk","type":"integer","jsonPath":".status.decisions.atRisk"}"#,
    printcolumn = r#"{"name":"Recovered","type":"integer","jsonPath":".status.decisions.recovered"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Released","type":"integer","jsonPath":".status.decisions.released","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new(
    "has(self.campaign) ? has(self.agent) && !has(self.receipts) && !has(self.window) && !has(self.reason) \
     : has(self.reason) && has(self.receipts) != has(self.agent) && has(self.agent) == has(self.window)"
).message("give receipts and a reason, or an agent, a window and a reason"))]
#[x_kube(validation = Rule::new(unchanged(&["campaign", "agent", "receipts", "window", "reason"]))
    .message("a Quarantine's spec is immutable, except for its release"))]
pub struct QuarantineSpec {
    /// Written by the operator: the id of the campaign that holds the decisions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), regex(pattern = "^gbx:invalidation:sha256:[0-9a-f]{64}$"))]
    pub campaign: Option<String>,
    /// The agent that made them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub agent: Option<String>,
    /// When that agent made them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Period>,
    /// Their receipt ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(
        length(min = 1, max = 1000),
        inner(length(max = 96), regex(pattern = "^gbx:receipt:sha256:[0-9a-f]{64}$"))
    )]
    pub receipts: Vec<String>,
    /// Why they are held, for the audit trail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub reason: Option<String>,
    /// Lifts the hold, as `glassbox release` signs it. Taking it away again changes nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<ReleaseSpec>,
}

/// Consent to let the decisions that were held at one moment stand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseSpec {
    /// Why they may stand.
    #[schemars(length(min = 1, max = 1024))]
    pub reason: String,
    /// How many were held.
    #[serde(default)]
    pub decisions: i64,
    /// The time of the newest finding that is covered.
    #[serde(default)]
    #[schemars(length(max = 64))]
    pub as_of: String,
    /// The id of the GlassBox database that holds them.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub installation: String,
    /// The approvers' signatures.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub signatures: Vec<ApproverSignature>,
}

/// What a quarantine holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuarantineDetail {
    /// The id of its campaign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub campaign: Option<String>,
    /// The id of the GlassBox database that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installation: Option<String>,
    /// The time of its newest finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    /// Its decisions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decisions: Option<Counts>,
    /// The receipt ids of up to five that are still held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<String>,
}

/// What a quarantine's spec stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// The part of a campaign that concerns one agent.
    Part(CampaignId, Name),
    /// A hold of its own, and the reason for it.
    Own(Hold, String),
}

impl Quarantine {
    /// The object that stands for a campaign's hold on an agent.
    pub fn of(campaign: CampaignId, agent: &Name) -> Self {
        let spec = QuarantineSpec {
            campaign: Some(campaign.to_string()),
            agent: Some(agent.to_string()),
            ..Default::default()
        };
        Self::new(QuarantineName::of(campaign, agent).as_str(), spec)
    }

    /// The terms of a release of all that this object's status shows to be held. None if it shows nothing yet.
    pub fn terms(&self, reason: String) -> Option<Terms> {
        let detail = &self.status.as_ref()?.detail;
        Some(Terms {
            installation: detail.installation.as_ref()?.parse().ok()?,
            campaign: detail.campaign.as_ref()?.parse().ok()?,
            agent: self.spec.subject().ok()?.agent().cloned(),
            as_of: detail.as_of.as_ref()?.parse().ok()?,
            decisions: detail.decisions?.held.try_into().ok()?,
            reason,
        })
    }
}

impl QuarantineSpec {
    /// What this spec stands for.
    pub fn subject(&self) -> Result<Subject, InvalidSpec> {
        let agent = || InvalidSpec::check("agent", InvalidSpec::require("agent", self.agent.as_ref())?);
        if let Some(campaign) = &self.campaign {
            return Ok(Subject::Part(InvalidSpec::check("campaign", campaign)?, agent()?));
        }
        let hold = if self.receipts.is_empty() {
            let (since, until) = InvalidSpec::require("window", self.window.as_ref())?.bounds()?;
            Hold::Agent { agent: agent()?, since, until }
        } else {
            Hold::Receipts(self.receipts.iter().map(|id| InvalidSpec::check("receipts", id)).collect::<Result<_, _>>()?)
        };
        Ok(Subject::Own(hold, InvalidSpec::require("reason", self.reason.as_ref())?.clone()))
    }
}

impl Subject {
    /// The agent that a release of it is limited to.
    pub fn agent(&self) -> Option<&Name> {
        if let Self::Part(_, agent) = self { Some(agent) } else { None }
    }
}

impl ReleaseSpec {
    /// The release that this is, on the hold of `campaign` on `agent`. Those two are signed and not
    /// repeated here, so a release that is copied to another object does not verify.
    pub fn release(&self, campaign: CampaignId, agent: Option<&Name>) -> Result<Release, InvalidSpec> {
        if self.signatures.is_empty() {
            return Err(InvalidSpec::new("release", "it is not signed; sign it with `glassbox release`"));
        }
        let terms = Terms {
            installation: InvalidSpec::check("release.installation", &self.installation)?,
            campaign,
            agent: agent.cloned(),
            as_of: InvalidSpec::check("release.asOf", &self.as_of)?,
            decisions: InvalidSpec::check("release.decisions", &self.decisions.to_string())?,
            reason: self.reason.clone(),
        };
        Ok(Release { terms, signatures: ApproverSignature::read(&self.signatures)? })
    }
}

impl From<&Release> for ReleaseSpec {
    fn from(Release { terms, signatures }: &Release) -> Self {
        Self {
            reason: terms.reason.clone(),
            decisions: count(terms.decisions),
            as_of: terms.as_of.to_string(),
            installation: terms.installation.to_string(),
            signatures: ApproverSignature::spell(signatures),
        }
    }
}
