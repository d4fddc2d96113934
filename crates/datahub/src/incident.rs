//! A campaign as an incident on the asset that changed.

use glassbox_dbom::Urn;
use glassbox_materiality::{CampaignId, Change, ChangeKind, POLICY_VERSION, Tally};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::projection::stamp;
use crate::{Entity, Projection, Write};

/// Marks our own incidents.
pub(crate) const CUSTOM_TYPE: &str = "GLASSBOX_INVALIDATION";

/// The incident of a campaign.
pub fn incident_urn(id: CampaignId) -> Urn {
    format!("urn:li:incident:glassbox.invalidation.{}", id.0).parse().expect("the key is short and plain")
}

/// What a campaign's incident should say.
#[derive(Debug, Clone, Copy)]
pub struct Incident<'a> {
    /// The campaign.
    pub campaign: CampaignId,
    /// Its change.
    pub change: &'a Change,
    /// What it hit.
    pub tally: Tally,
    /// Whether every finding is settled.
    pub resolved: bool,
}

impl Incident<'_> {
    /// The aspect that holds an incident.
    pub const ASPECT: &'static str = "incidentInfo";

    /// The aspect in which an asset lists its incidents.
    pub const SUMMARY: &'static str = "incidentsSummary";

    /// Whether a change can have an incident. DataHub attaches them to few kinds of asset, and would
    /// bring a deleted one back in order to list it.
    pub fn is_possible_for(change: &Change) -> bool {
        let attachable =
            matches!(change.asset.entity_type(), "dataset" | "chart" | "dashboard" | "dataFlow" | "dataJob");
        attachable && !change.is(ChangeKind::AssetDeleted)
    }

    /// The incident. While its state is right, the stage, priority and message are left to the people on it.
    pub fn projection(&self, stored: Option<&Entity>, now: Timestamp) -> Projection {
        let (change, tally) = (self.change, self.tally);
        let description = format!(
            "A change to this asset reached decisions that AI agents had made from it.\n\n\
             Held: {} stale, {} at risk, {} unknown. Recovered: {}. Released: {}.\n\nCampaign `{}`, under `{POLICY_VERSION}`.",
            tally.stale, tally.at_risk, tally.unknown, tally.recovered, tally.released, self.campaign,
        );
        let (state, stage, message) = if self.resolved {
            (
                "RESOLVED",
                if tally.recovered > 0 { "FIXED" } else { "NO_ACTION_REQUIRED" },
                "Every affected decision is settled.",
            )
        } else {
            ("ACTIVE", "TRIAGE", "The affected decisions are quarantined.")
        };
        let mut info = json!({
            "type": "CUSTOM",
            "customType": CUSTOM_TYPE,
            "title": format!("GlassBox recall: {}", change.summary()),
            "description": description,
            "entities": [change.asset],
            "startedAt": change.occurred_at.as_millisecond(),
            "created": stamp(change.occurred_at),
            "status": {"state": state},
        });
        let stored = stored.and_then(|entity| entity.get(Self::ASPECT));
        if stored.is_none_or(|stored| stored.value["status"]["state"] != state) {
            info["status"] = json!({"state": state, "stage": stage, "message": message, "lastUpdated": stamp(now)});
        }
        if stored.is_none() {
            info["priority"] = self.priority().into();
        }
        Projection { urn: incident_urn(self.campaign), aspects: vec![(Self::ASPECT, info)] }
    }

    /// The patch that lists the incident on its `asset` rightly, unless DataHub has already done so.
    pub fn summary_repair(&self, asset: &Entity, now: Timestamp) -> Option<Write> {
        const ACTIVE: &str = "activeIncidentDetails";
        const RESOLVED: &str = "resolvedIncidentDetails";
        let urn = incident_urn(self.campaign);
        let list = |name| asset.get(Self::SUMMARY).and_then(|summary| summary.value[name].as_array());
        let active = list(ACTIVE).is_some_and(|entries| entries.iter().any(|entry| entry["urn"] == urn.as_str()));
        // The lists are capped, so a resolved incident that is on neither is left so.
        if active != self.resolved {
            return None;
        }
        let created_at = self.change.occurred_at.as_millisecond();
        let mut entry = json!({"urn": urn, "type": CUSTOM_TYPE, "createdAt": created_at, "priority": self.priority()});
        if self.resolved {
            entry["resolvedAt"] = now.as_millisecond().into();
        }
        let (from, to) = if self.resolved { (ACTIVE, RESOLVED) } else { (RESOLVED, ACTIVE) };
        let value: Value = json!({
            "arrayPrimaryKeys": {ACTIVE: ["urn"], RESOLVED: ["urn"]},
            "patch": [
                {"op": "remove", "path": format!("/{from}/{urn}"), "value": {}},
                {"op": "add", "path": format!("/{to}/{urn}"), "value": entry},
            ],
            "forceGenericPatch": true,
        });
        Some(Write { urn: self.change.asset.clone(), aspect: Self::SUMMARY, value, if_version: None })
    }

    /// High, or medium when decisions are only at risk.
    fn priority(&self) -> u8 {
        if self.tally.at_risk == self.tally.affected() { 2 } else { 1 }
    }
}
