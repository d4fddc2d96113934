//! `Campaign`.

use glassbox_materiality::{CampaignId, Change, Effect};
use glassbox_replay::QuarantineName;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Counts, Status};

const MAX_LISTED_CHANGES: usize = 16;

type CampaignStatus = Status<CampaignDetail>;

/// One change to one asset. The operator writes it when the change affects a decision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(group = "glassbox.dev", version = "v1alpha1", kind = "Campaign", namespaced, category = "glassbox")]
#[kube(shortname = "gbc", status = "CampaignStatus", selectable = ".status.phase")]
#[kube(doc = "One change to one asset, and the decisions that it hit.")]
#[kube(
    printcolumn = r#"{"name":"Change","type":"string","jsonPath":".spec.summary"}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Held","type":"integer","jsonPath":".status.decisions.held"}"#,
    printcolumn = r#"{"name":"Recovered","type":"integer","jsonPath":".status.decisions.recovered"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Asset","type":"string","jsonPath":".spec.asset","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("self == oldSelf").message("a Campaign's spec is immutable"))]
#[serde(rename_all = "camelCase")]
pub struct CampaignSpec {
    /// The campaign's id: the digest of the change.
    #[schemars(length(max = 128), regex(pattern = "^gbx:invalidation:sha256:[0-9a-f]{64}$"))]
    pub id: String,
    /// The DataHub URN of the asset that changed.
    #[schemars(length(max = 2048))]
    #[x_kube(validation = Rule::new("self.startsWith('urn:li:')").message("must be a DataHub URN"))]
    pub asset: String,
    /// When DataHub recorded the change.
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub occurred_at: String,
    /// The change, in a few words.
    #[schemars(length(max = 256))]
    pub summary: String,
    /// The 16 most serious things that the change did.
    #[schemars(length(max = 16))]
    pub changes: Vec<FieldChange>,
}

/// One thing that a change did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FieldChange {
    /// What was done.
    #[schemars(length(max = 64))]
    pub kind: String,
    /// The field that it was done to. Absent for the whole asset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub field: Option<String>,
}

/// What a campaign has hit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CampaignDetail {
    /// The decisions of all its quarantines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decisions: Option<Counts>,
    /// The URN of its incident, once that has been read back from DataHub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incident: Option<String>,
    /// The names of up to 16 of its quarantines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quarantines: Vec<String>,
}

impl Campaign {
    /// The object that stands for a change.
    pub fn of(id: CampaignId, change: &Change) -> Self {
        let short = |text: &str| text.chars().take(256).collect::<String>();
        let listed = |effect: &Effect| FieldChange {
            kind: effect.kind.to_string(),
            field: effect.field.as_ref().map(|field| short(field.as_str())),
        };
        let spec = CampaignSpec {
            id: id.to_string(),
            asset: change.asset.to_string(),
            occurred_at: change.occurred_at.to_string(),
            summary: short(&change.summary()),
            changes: change.effects.iter().take(MAX_LISTED_CHANGES).map(listed).collect(),
        };
        Self::new(&QuarantineName::readable(change.asset.label(), &id.0), spec)
    }
}
