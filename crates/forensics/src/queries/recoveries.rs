//! Approved replays, and what came of them.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::CampaignId;
use glassbox_replay::{ApprovalId, Diff, DifferenceKind, JsonType, PlanId, QuarantineName, Supersession};
use glassbox_state::Authorization;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Forensics, Page, Paging};

/// How many paths a sentence about a diff names.
const NAMED_PATHS: usize = 3;

/// Which recoveries to list.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RecoverySearch {
    /// Only those that recover from this campaign.
    #[param(value_type = Option<String>)]
    pub campaign: Option<CampaignId>,
    /// The most to list, 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// One approval, and how far its replays have come.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Recovery {
    #[schema(value_type = String)]
    pub approval_id: ApprovalId,
    #[schema(value_type = String)]
    pub campaign_id: CampaignId,
    #[schema(value_type = String)]
    pub plan_id: PlanId,
    #[schema(value_type = String)]
    pub quarantine: QuarantineName,
    /// Null for a plan that only adopts.
    pub image: Option<String>,
    /// Why, in the approver's words.
    pub reason: String,
    /// The key ids of its signatures.
    pub signed_by: Vec<String>,
    pub authorized_at: Timestamp,
    pub expires_at: Timestamp,
    /// As a `ReplayApproval` shows it, such as `Authorized` or `Closed`.
    pub stage: String,
    /// Whether nothing more will happen.
    pub finished: bool,
    /// One line for people.
    pub summary: String,
    /// The decisions in the plan.
    pub decisions: u64,
    /// Those with a successor whose output differs.
    pub changed: u64,
    /// Those with a successor whose output is the same.
    pub unchanged: u64,
    /// Those that something else had already recovered.
    pub skipped: u64,
    /// Those that stay held, by reason.
    pub failures: BTreeMap<String, u64>,
}

/// One decision that was made again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    #[schema(value_type = String)]
    pub run_id: Name,
    #[schema(value_type = String)]
    pub source: ReceiptId,
    #[schema(value_type = String)]
    pub successor: ReceiptId,
    #[schema(value_type = String)]
    pub approval_id: ApprovalId,
    pub replayed_at: Timestamp,
    /// Whether the successor is a production run, and not a replay.
    pub adopted: bool,
    /// Whether the new output differs from the old, in a way that the plan's policy does not excuse.
    pub output_changed: bool,
    /// How they differ. Null where only their digests could be compared.
    pub diff: Option<DiffView>,
}

/// Where two outputs differ, without the values.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Diff)]
pub struct DiffView {
    pub count: u64,
    /// How many of them the plan's policy excuses.
    pub excused: u64,
    /// The first of them, by path.
    pub differences: Vec<DifferenceView>,
}

/// One place where they differ.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Difference)]
pub struct DifferenceView {
    /// A JSON Pointer, with `*` for each key that the plan does not show.
    pub path: String,
    /// `ADDED`, `REMOVED`, `TYPE_CHANGED` or `VALUE_CHANGED`.
    #[schema(value_type = String)]
    pub kind: DifferenceKind,
    #[schema(value_type = Option<String>)]
    pub before_type: Option<JsonType>,
    #[schema(value_type = Option<String>)]
    pub after_type: Option<JsonType>,
}

impl Forensics {
    /// The approvals that were found to count.
    pub async fn recoveries(&self, search: RecoverySearch) -> Result<Page<Recovery>, Error> {
        let (after, limit) = Paging { limit: search.limit, cursor: search.cursor }.checked()?;
        let ids = self.store.approval_ids(search.campaign, after, limit + 1).await?;
        let page = Page::of(ids.into_iter().map(|id| (id, id)), limit);
        let mut items = Vec::new();
        for id in page.items {
            items.push(self.recovery(id).await?);
        }
        Ok(Page { items, next: page.next })
    }

    /// One recovery.
    pub async fn recovery(&self, id: ApprovalId) -> Result<Recovery, Error> {
        let known = self.store.authorization(id).await?.zip(self.store.recovery(id).await?);
        let (Authorization { approval, campaign, authorized_at }, progress) =
            known.ok_or(Error::Unknown("recovery"))?;
        let statement = approval.statement;
        Ok(Recovery {
            approval_id: id,
            campaign_id: campaign,
            plan_id: statement.plan,
            quarantine: statement.quarantine,
            image: statement.image.as_ref().map(ToString::to_string),
            reason: statement.reason,
            signed_by: approval.signatures.iter().map(|signature| signature.key_id.to_string()).collect(),
            authorized_at,
            expires_at: statement.expires_at,
            stage: progress.stage().to_string(),
            finished: progress.stage().is_final(),
            summary: progress.summary(),
            decisions: progress.decisions,
            changed: progress.changed,
            unchanged: progress.unchanged,
            skipped: progress.skipped,
            failures: progress.failures,
        })
    }

    /// The decisions that a recovery has given a successor.
    pub async fn replays(&self, id: ApprovalId, paging: Paging) -> Result<Page<Replay>, Error> {
        let (after, limit) = paging.checked()?;
        self.store.authorization(id).await?.ok_or(Error::Unknown("recovery"))?;
        let links = self.store.supersessions_under(id, after, limit + 1).await?;
        Ok(Page::of(links.into_iter().map(|(cursor, (run_id, link))| (cursor, Replay::new(run_id, &link))), limit))
    }
}

impl Replay {
    pub(crate) fn new(run_id: Name, link: &Supersession) -> Self {
        Self {
            run_id,
            source: link.source,
            successor: link.successor,
            approval_id: link.approval,
            replayed_at: link.created_at,
            adopted: link.adopted,
            output_changed: link.output_changed,
            diff: link.diff.as_ref().map(DiffView::from),
        }
    }

    /// What came of it, as a clause.
    pub fn outcome(&self) -> String {
        let paths: BTreeSet<_> = self.diff.iter().flat_map(|diff| &diff.differences).map(|it| &*it.path).collect();
        let named: Vec<_> = paths.iter().copied().take(NAMED_PATHS).collect();
        let places = named.join(", ") + if paths.len() > named.len() { " and elsewhere" } else { "" };
        match (self.output_changed, paths.is_empty()) {
            (true, true) => "the output changed".to_owned(),
            (true, false) => format!("the output changed at {places}"),
            (false, true) => "the output is the same".to_owned(),
            (false, false) => format!("the output differs only as the plan allows, at {places}"),
        }
    }
}

impl From<&Diff> for DiffView {
    fn from(diff: &Diff) -> Self {
        let differences = diff.differences.iter().map(|it| DifferenceView {
            path: it.path.clone(),
            kind: it.kind,
            before_type: it.before_type,
            after_type: it.after_type,
        });
        Self { count: diff.count, excused: diff.excused, differences: differences.collect() }
    }
}
