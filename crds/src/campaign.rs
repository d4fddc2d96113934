//! `Campaign`.

use glassbox_dbom::FieldPath;
use glassbox_materiality::{CampaignId, Change, Effect};
use glassbox_replay::QuarantineName;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parts::unchanged;
use crate::{Counts, InvalidSpec, Period, Status};

const MAX_LISTED_CHANGES: usize = 16;

type CampaignStatus = Status<CampaignDetail>;

/// A change that the operator has seen (id), or one that you declare because DataHub cannot see it (window).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(group = "glassbox.dev", version = "v1alpha1", kind = "Campaign", namespaced, category = "glassbox")]
#[kube(shortname = "gbc", status = "CampaignStatus", selectable = ".status.phase")]
#[kube(doc = "One change to one asset, and the decisions that it hit.")]
#[kube(
    printcolumn = r#"{"name":"Change","type":"string","jsonPath":".status.change"}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Held","type":"integer","jsonPath":".status.decisions.held"}"#,
    printcolumn = r#"{"name":"Recovered","type":"integer","jsonPath":".status.decisions.recovered"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Would-Hold","type":"integer","jsonPath":".status.prediction.held","priority":1}"#,
    printcolumn = r#"{"name":"Asset","type":"string","jsonPath":".spec.asset","priority":1}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new(
    "has(self.id) ? !has(self.window) && !has(self.fields) && !self.dryRun : has(self.window) && has(self.reason)"
).message("give a window and a reason; id is for the campaigns that the operator makes"))]
#[x_kube(validation = Rule::new(
    unchanged(&["asset", "fields", "window", "reason", "id", "occurredAt", "summary", "changes"])
        + " && (oldSelf.dryRun || !self.dryRun)"
).message("a Campaign's spec is immutable, except for turning dryRun off"))]
#[serde(rename_all = "camelCase")]
pub struct CampaignSpec {
    /// The DataHub URN of the asset.
    #[schemars(length(max = 2048))]
    #[x_kube(validation = Rule::new("self.startsWith('urn:li:')").message("must be a DataHub URN"))]
    pub asset: String,
    /// The fields that were wrong. Without any, the whole asset was.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub fields: Vec<String>,
    /// When they were wrong. Decisions that read them in this time are held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Period>,
    /// What was wrong, for the audit trail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub reason: Option<String>,
    /// Only count the decisions that would be held.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(extend("default" = false))]
    pub dry_run: bool,

    /// Written by the operator: the campaign's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), regex(pattern = "^gbx:invalidation:sha256:[0-9a-f]{64}$"))]
    pub id: Option<String>,
    /// Written by the operator: when DataHub recorded the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub occurred_at: Option<String>,
    /// Written by the operator: the change, in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub summary: Option<String>,
    /// Written by the operator: the 16 most serious things that the change did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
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
    /// The campaign's id, once it is recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The change, in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    /// The decisions of all its quarantines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decisions: Option<Counts>,
    /// For a dry run, the decisions that would be held. None of them is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<Counts>,
    /// The URN of its incident, once that has been read back from DataHub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incident: Option<String>,
    /// The names of up to 16 of its quarantines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quarantines: Vec<String>,
}

impl Campaign {
    /// The object that stands for a change that the operator has seen.
    pub fn of(id: CampaignId, change: &Change) -> Self {
        let listed = |effect: &Effect| FieldChange {
            kind: effect.kind.to_string(),
            field: effect.field.as_ref().map(|field| short(field.as_str())),
        };
        let spec = CampaignSpec {
            asset: change.asset.to_string(),
            id: Some(id.to_string()),
            occurred_at: Some(change.occurred_at.to_string()),
            summary: Some(short(&change.summary())),
            changes: change.effects.iter().take(MAX_LISTED_CHANGES).map(listed).collect(),
            ..CampaignSpec::default()
        };
        Self::new(&QuarantineName::readable(change.asset.label(), &id.0), spec)
    }
}

impl CampaignSpec {
    /// The change that this spec declares.
    pub fn declared(&self) -> Result<Change, InvalidSpec> {
        let (since, until) = InvalidSpec::require("window", self.window.as_ref())?.bounds()?;
        let field =
            |path: &String| FieldPath::new(path).ok_or_else(|| InvalidSpec::new("fields", "a field has no name"));
        let fields = self.fields.iter().map(field).collect::<Result<_, _>>()?;
        let reason = InvalidSpec::require("reason", self.reason.as_ref())?.clone();
        Ok(Change::declared(InvalidSpec::check("asset", &self.asset)?, fields, since, until, reason))
    }
}

impl CampaignDetail {
    /// The detail of a change, before anything is known of what it hit.
    pub fn of(change: &Change) -> Self {
        Self { change: Some(short(&change.summary())), ..Self::default() }
    }
}

fn short(text: &str) -> String {
    text.chars().take(256).collect()
}
