//! `Quarantine`.

use glassbox_dbom::Name;
use glassbox_materiality::CampaignId;
use glassbox_replay::QuarantineName;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Counts, Status};

type QuarantineStatus = Status<QuarantineDetail>;

/// Which decisions are held. The hold is in the database, so deleting this object releases nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(group = "glassbox.dev", version = "v1alpha1", kind = "Quarantine", namespaced, category = "glassbox")]
#[kube(shortname = "gbq", status = "QuarantineStatus", selectable = ".status.phase", selectable = ".spec.campaign")]
#[kube(doc = "The hold that one campaign has on one agent's decisions.")]
#[kube(
    printcolumn = r#"{"name":"Agent","type":"string","jsonPath":".spec.agent"}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Stale","type":"integer","jsonPath":".status.decisions.stale"}"#,
    printcolumn = r#"{"name":"At-Risk","type":"integer","jsonPath":".status.decisions.atRisk"}"#,
    printcolumn = r#"{"name":"Recovered","type":"integer","jsonPath":".status.decisions.recovered"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("self == oldSelf").message("a Quarantine's spec is immutable"))]
pub struct QuarantineSpec {
    /// The id of the campaign that holds the decisions.
    #[schemars(length(max = 128), regex(pattern = "^gbx:invalidation:sha256:[0-9a-f]{64}$"))]
    pub campaign: String,
    /// The agent that made them.
    #[schemars(length(min = 1, max = 512))]
    pub agent: String,
}

/// What a quarantine holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct QuarantineDetail {
    /// Its decisions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decisions: Option<Counts>,
    /// The receipt ids of up to five that are still held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<String>,
}

impl Quarantine {
    /// The object that stands for a campaign's hold on an agent.
    pub fn of(campaign: CampaignId, agent: &Name) -> Self {
        let spec = QuarantineSpec { campaign: campaign.to_string(), agent: agent.to_string() };
        Self::new(QuarantineName::of(campaign, agent).as_str(), spec)
    }
}
