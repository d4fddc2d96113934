//! Changes, and what each has hit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glassbox_datahub::{Incident, incident_urn};
use glassbox_dbom::{Name, Urn};
use glassbox_materiality::{CampaignId, Change, Reason, State, Tally, Window};
use glassbox_replay::QuarantineName;
use glassbox_state::{Duty, Listed, Share};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Forensics, Page, Paging, Step, Writeback, schema, words};

/// Which campaigns to list. A change that has hit nothing is not listed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct CampaignSearch {
    /// Only those that still hold decisions.
    pub open: bool,
    /// The most to list, 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// A campaign in a list.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CampaignSummary {
    #[schema(value_type = String)]
    pub campaign_id: CampaignId,
    #[schema(value_type = String)]
    pub asset: Urn,
    pub change: String,
    pub occurred_at: Timestamp,
    /// When GlassBox learnt of it.
    pub recorded_at: Timestamp,
    pub phase: Phase,
    pub decisions: Counts,
}

/// A change and its reach.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CampaignDetail {
    #[serde(flatten)]
    pub summary: CampaignSummary,
    /// Everything that the change did, most serious first.
    pub effects: Vec<String>,
    /// The operator's reason, if an operator declared it.
    pub reason: Option<String>,
    /// Whether it reaches assets that were not followed.
    pub truncated: bool,
    /// Null for a change that DataHub cannot attach an incident to.
    #[schema(value_type = Option<String>)]
    pub incident_urn: Option<Urn>,
    pub writeback: Writeback,
    /// Why the incident could not be written, while it is being retried.
    pub last_error: Option<String>,
    /// Its reach by agent, widest first.
    pub quarantines: Vec<Hold>,
    /// Its reach by reason, widest first.
    pub reasons: Vec<ReasonShare>,
}

/// Where a campaign stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    /// Some receipts are yet to be assessed, so the counts may grow.
    Assessing,
    Open,
    Settled,
}

/// Decisions that were hit, by what has become of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    /// The sum of `stale`, `at_risk` and `unknown`.
    pub held: u64,
    pub stale: u64,
    pub at_risk: u64,
    pub unknown: u64,
    pub recovered: u64,
    pub released: u64,
}

/// A campaign's hold on one agent's decisions.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    #[schema(value_type = String)]
    pub name: QuarantineName,
    #[schema(value_type = String)]
    pub agent: Name,
    pub decisions: Counts,
    pub next_steps: Vec<Step>,
}

/// The decisions that one rule hit.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ReasonShare {
    #[schema(value_type = schema::Reason)]
    pub reason_code: Reason,
    #[schema(value_type = schema::State)]
    pub state: State,
    pub decisions: Counts,
}

impl Forensics {
    /// The campaigns that have hit something.
    pub async fn campaigns(&self, search: CampaignSearch) -> Result<Page<CampaignSummary>, Error> {
        let (after, limit) = Paging { limit: search.limit, cursor: search.cursor }.checked()?;
        let Page { items: ids, next } = Page::of(self.store.campaign_ids(search.open, after, limit + 1).await?, limit);
        let (campaigns, shares) = (self.store.campaigns(&ids).await?, self.store.shares(&ids).await?);
        let items = campaigns.iter().map(|it| CampaignSummary::new(it, shares.get(&it.id).map_or(&[], Vec::as_slice)));
        Ok(Page { items: items.collect(), next })
    }

    /// One campaign.
    pub async fn campaign(&self, id: CampaignId) -> Result<CampaignDetail, Error> {
        // Before the counts: if the scan is seen to be over, the counts hold all that it found.
        let campaign = self.store.campaigns(&[id]).await?.pop().ok_or(Error::Unknown("campaign"))?;
        let shares = self.store.shares(&[id]).await?.remove(&id).unwrap_or_default();
        let incident = self.store.work(Duty::Incident, id.0).await?;
        let hold = |(agent, decisions): (Name, Counts)| {
            let name = QuarantineName::of(id, &agent);
            let next_steps = if decisions.held > 0 { self.surroundings.ways_out(&name).into() } else { Vec::new() };
            Hold { name, agent, decisions, next_steps }
        };
        let share =
            |(reason, decisions): (Reason, _)| ReasonShare { reason_code: reason, state: reason.state(), decisions };
        let change = &campaign.change;
        Ok(CampaignDetail {
            summary: CampaignSummary::new(&campaign, &shares),
            effects: change.effects.iter().map(ToString::to_string).collect(),
            reason: stated_reason(change).map(str::to_owned),
            truncated: campaign.truncated,
            incident_urn: (incident.is_some() && Incident::is_possible_for(change)).then(|| incident_urn(id)),
            writeback: Writeback::of(incident.as_ref()),
            last_error: incident.and_then(|work| work.last_error),
            quarantines: Counts::by(&shares, |share| share.agent.clone()).into_iter().map(hold).collect(),
            reasons: Counts::by(&shares, |share| share.reason).into_iter().map(share).collect(),
        })
    }
}

pub(crate) fn stated_reason(change: &Change) -> Option<&str> {
    match &change.window {
        Window::Declared { reason, .. } | Window::Named { reason, .. } => Some(reason),
        Window::OneOff | Window::Lasting { .. } => None,
    }
}

impl CampaignSummary {
    fn new(campaign: &Listed, shares: &[Share]) -> Self {
        let decisions = Counts::of(shares);
        Self {
            campaign_id: campaign.id,
            asset: campaign.change.asset.clone(),
            change: words::change(&campaign.change),
            occurred_at: campaign.change.occurred_at,
            recorded_at: campaign.recorded_at,
            phase: match decisions.held {
                _ if campaign.assessing => Phase::Assessing,
                0 => Phase::Settled,
                _ => Phase::Open,
            },
            decisions,
        }
    }
}

impl Counts {
    /// How many were ever hit.
    pub fn total(&self) -> u64 {
        self.held + self.recovered + self.released
    }

    pub(crate) fn of<'a>(shares: impl IntoIterator<Item = &'a Share>) -> Self {
        let mut tally = Tally::default();
        for share in shares {
            tally.add(share.reason.state(), share.settlement, share.decisions);
        }
        tally.into()
    }

    /// The counts for each key, with the most held first.
    pub(crate) fn by<K: Ord>(shares: &[Share], key: impl Fn(&Share) -> K) -> Vec<(K, Self)> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for share in shares {
            groups.entry(key(share)).or_default().push(share);
        }
        let mut counts: Vec<_> = groups.into_iter().map(|(key, shares)| (key, Self::of(shares))).collect();
        counts.sort_by_key(|(_, counts)| Reverse((counts.held, counts.total())));
        counts
    }
}

impl From<Tally> for Counts {
    fn from(tally: Tally) -> Self {
        let Tally { stale, at_risk, unknown, recovered, released } = tally;
        Self { held: tally.held(), stale, at_risk, unknown, recovered, released }
    }
}
