//! The addresses of the console's pages, and of DataHub's.

use glassbox_datahub::Url;
use glassbox_dbom::{ReceiptId, Urn};
use glassbox_materiality::CampaignId;
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_replay::ApprovalId;
use maud::{Markup, html};

use crate::Surroundings;

pub fn decision(id: ReceiptId) -> String {
    format!("/decisions/{}", id.0)
}

pub fn campaign(id: CampaignId) -> String {
    format!("/campaigns/{}", id.0)
}

pub fn recovery(id: ApprovalId) -> String {
    format!("/recoveries/{}", id.0)
}

/// The decisions that match `filters`.
pub fn decisions(filters: &[(&str, &str)]) -> String {
    format!("/decisions?{}", serde_urlencoded::to_string(filters).expect("pairs of text can be encoded"))
}

/// The decision that `urn` stands for, or else the decisions that rely on it.
pub fn asset(urn: &Urn) -> String {
    match (DecisionRef::of(urn), subjects::agent_of(urn)) {
        (Some(DecisionRef::Receipt(id)), _) => decision(id),
        (Some(DecisionRef::Run(run)), _) => decisions(&[("run_id", run.as_str())]),
        (None, Some(agent)) => decisions(&[("agent", agent.as_str())]),
        (None, None) => decisions(&[("urn", urn.as_str())]),
    }
}

/// A link to an entity's page in DataHub, or to one of its tabs. Nothing, if it has none or DataHub's address is unknown.
pub fn datahub(surroundings: &Surroundings, urn: &Urn, tab: Option<&str>, text: &str) -> Markup {
    let address = surroundings.datahub_ui_url.clone().and_then(|base| entity_page(base, urn, tab));
    html! { @if let Some(address) = address { a.button href=(address) rel="noreferrer" { (text) " ↗" } } }
}

fn entity_page(mut base: Url, urn: &Urn, tab: Option<&str>) -> Option<Url> {
    let kind = match urn.entity_type() {
        _ if matches!(DecisionRef::of(urn), Some(DecisionRef::Run(_))) => return None,
        kind @ ("dataset" | "document" | "glossaryTerm" | "chart" | "dashboard") => kind,
        "dataFlow" => "pipelines",
        "dataJob" => "tasks",
        "mlModel" => "mlModels",
        _ => return None,
    };
    base.path_segments_mut().ok()?.pop_if_empty().extend([kind, urn.as_str()]).extend(tab);
    Some(base)
}
