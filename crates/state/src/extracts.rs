//! All the facts on some decisions, as documents, a page at a time.
//!
//! Pages are not one snapshot. Facts are only ever added, and each is read before those that it names,
//! so whatever is given is given with everything that it refers to.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glassbox_dbom::{Digest, Name, ReceiptId};
use glassbox_materiality::{Assessment, CampaignId, Settlement};
use glassbox_replay::{ApprovalId, SupersessionId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::sql::{Json, Packed, Session, sql};
use crate::{Error, Store};

const RUNS_PER_PAGE: usize = 200;

/// Which decisions. Their successors always come with them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Those that a campaign hit.
    Campaign(CampaignId),
    /// Those whose runs ended in a period.
    Period {
        /// Its first instant.
        since: Timestamp,
        /// The first instant after it.
        until: Timestamp,
    },
}

/// One fact.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    /// `decision`, `receipt`, `finding`, `campaign`, `release`, `supersession` or `approval`.
    pub kind: String,
    /// Its id, if other facts can name it.
    pub id: Option<String>,
    /// The ids of the facts that it names.
    pub refers_to: Vec<String>,
    /// The fact. One that is signed or named by its digest is as it was stored.
    pub document: Box<RawValue>,
}

/// A walk over the facts of a scope.
pub struct Extractor {
    store: Store,
    scope: Scope,
    /// The last key that was read of the scope's index, which ends in a run.
    after: (i64, i64),
    successors: Vec<i64>,
    runs: HashSet<i64>,
    /// The campaigns, releases and approvals that have been given.
    shared: HashSet<Digest>,
    begun: bool,
}

/// The shared facts that a page names.
#[derive(Default)]
struct Named {
    campaigns: BTreeSet<Digest>,
    releases: BTreeSet<Digest>,
    approvals: BTreeSet<Digest>,
}

impl Extractor {
    /// Starts a walk.
    pub fn new(store: Store, scope: Scope) -> Self {
        let (runs, shared) = (HashSet::new(), HashSet::new());
        let after = (if let Scope::Period { since, .. } = scope { since.as_millisecond() } else { 0 }, 0);
        Self { store, scope, after, successors: Vec::new(), runs, shared, begun: false }
    }

    /// The next facts, or none at the end. No fact is given twice.
    pub async fn next(&mut self) -> Result<Option<Vec<Extract>>, Error> {
        let session = &mut self.store.pool.reader().await?;
        let (mut page, mut named) = (Vec::new(), Named::default());
        if let (Scope::Campaign(id), false) = (self.scope, std::mem::replace(&mut self.begun, true)) {
            // With the approvals that recovered nothing, too.
            let approvals = sql("SELECT id FROM approvals WHERE campaign = $1").bind(id).all(session).await?;
            named.approvals.extend(approvals.into_iter().map(|(id,): (Digest,)| id));
            named.campaigns.insert(id.0);
        } else {
            let mut runs = self.next_runs(session).await?;
            if runs.is_empty() {
                return Ok(None);
            }
            runs.retain(|run| self.runs.insert(*run));
            page.extend(findings(session, &runs, &mut named).await?);
            page.extend(self.supersessions(session, &runs, &mut named).await?);
            page.extend(decisions(session, &runs).await?);
        }
        page.extend(self.shared(session, named).await?);
        Ok(Some(page))
    }

    async fn next_runs(&mut self, session: &mut Session) -> Result<Vec<i64>, Error> {
        if !self.successors.is_empty() {
            return Ok(std::mem::take(&mut self.successors));
        }
        let start = |text| sql(text).bind(self.after.0).bind(self.after.1).bind(RUNS_PER_PAGE);
        let statement = match self.scope {
            Scope::Campaign(id) => start(
                "SELECT DISTINCT campaign, run FROM findings
                 WHERE campaign = (SELECT seq FROM campaigns WHERE id = $4) AND run > $2 ORDER BY run LIMIT $3",
            )
            .bind(id),
            Scope::Period { until, .. } => start(
                "SELECT ended_at, seq FROM runs WHERE (ended_at, seq) > ($1, $2) AND ended_at < $4
                 ORDER BY ended_at, seq LIMIT $3",
            )
            .bind(until),
        };
        let rows = statement.all(session).await?;
        self.after = rows.last().copied().unwrap_or(self.after);
        Ok(rows.into_iter().map(|(_, run)| run).collect())
    }

    async fn supersessions(
        &mut self,
        session: &mut Session,
        runs: &[i64],
        named: &mut Named,
    ) -> Result<Vec<Extract>, Error> {
        let rows =
            sql("SELECT id, approval, source, successor, body, (SELECT run FROM receipts WHERE id = s.successor)
                        FROM supersessions s WHERE run IN (SELECT seq FROM {batch}) ORDER BY run")
            .column("seq", runs.iter().copied())
            .all::<(SupersessionId, ApprovalId, ReceiptId, ReceiptId, _, i64)>(session)
            .await?;
        let mut page = Vec::new();
        for (id, approval, source, successor, Json(document), run) in rows {
            named.approvals.insert(approval.0);
            self.successors.push(run);
            let refers_to = vec![source.to_string(), successor.to_string(), approval.to_string()];
            page.push(Extract { refers_to, ..Extract::stored("supersession", &id, document) });
        }
        Ok(page)
    }

    async fn shared(&mut self, session: &mut Session, named: Named) -> Result<Vec<Extract>, Error> {
        type Spelling = fn(Digest) -> String;
        let kinds: [(_, _, _, Spelling); 3] = [
            ("campaign", "change FROM campaigns", named.campaigns, |id| CampaignId(id).to_string()),
            ("release", "body FROM releases", named.releases, |id| id.to_string()),
            ("approval", "body FROM approvals", named.approvals, |id| ApprovalId(id).to_string()),
        ];
        let mut page = Vec::new();
        for (kind, source, ids, spell) in kinds {
            let statement = sql(format!("SELECT id, {source} WHERE id IN (SELECT wanted FROM {{batch}}) ORDER BY id"));
            let rows = statement.column("wanted", ids.into_iter().filter(|id| self.shared.insert(*id)));
            let rows = rows.all(session).await?.into_iter();
            page.extend(rows.map(|(id, Json(document))| Extract::stored(kind, &spell(id), document)));
        }
        Ok(page)
    }
}

async fn findings(session: &mut Session, runs: &[i64], named: &mut Named) -> Result<Vec<Extract>, Error> {
    let rows =
        sql("SELECT (SELECT run_id FROM runs WHERE seq = v.run), (SELECT id FROM campaigns WHERE seq = v.campaign),
                        assessment, recorded_at, settlement,
                        (SELECT release FROM released r WHERE r.campaign = v.campaign AND r.run = v.run
                            AND r.severity >= v.severity ORDER BY r.severity LIMIT 1)
                    FROM verdicts v WHERE run IN (SELECT seq FROM {batch}) ORDER BY run, campaign, basis, revision")
        .column("seq", runs.iter().copied())
        .all::<(Name, CampaignId, Json<Assessment>, Timestamp, Settlement, Option<Digest>)>(session)
        .await?;
    let mut page = Vec::new();
    for (run_id, campaign, Json(assessment), recorded_at, settlement, release) in rows {
        named.campaigns.insert(campaign.0);
        named.releases.extend(release);
        let document = json!({
            "run_id": run_id, "campaign": campaign, "state": assessment.state(), "assessment": assessment,
            "recorded_at": recorded_at, "settlement": settlement, "release": release,
        });
        let refers_to = [campaign.to_string()].into_iter().chain(release.map(|id| id.to_string()));
        page.push(Extract::derived("finding", refers_to.collect(), &document));
    }
    Ok(page)
}

/// Each run's receipts, and which of them is current.
async fn decisions(session: &mut Session, runs: &[i64]) -> Result<Vec<Extract>, Error> {
    let rows = sql("SELECT run_id, receipt, id, body FROM runs JOIN receipts ON run = seq
                    WHERE seq IN (SELECT wanted FROM {batch}) ORDER BY seq, registered_at")
    .column("wanted", runs.iter().copied())
    .all::<(Name, ReceiptId, ReceiptId, _)>(session)
    .await?;
    let (mut page, mut receipts) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (run_id, current, id, Packed(document)) in rows {
        receipts.entry((run_id, current)).or_default().push(id.to_string());
        page.push(Extract::stored("receipt", &id, document));
    }
    for ((run_id, current), ids) in receipts {
        page.push(Extract::derived("decision", ids, &json!({"run_id": run_id, "current_receipt": current})));
    }
    Ok(page)
}

impl Extract {
    fn stored(kind: &str, id: &impl ToString, document: Box<RawValue>) -> Self {
        Self { kind: kind.to_owned(), id: Some(id.to_string()), refers_to: Vec::new(), document }
    }

    fn derived(kind: &str, refers_to: Vec<String>, document: &Value) -> Self {
        Self { kind: kind.to_owned(), id: None, refers_to, document: to_raw_value(document).expect("it is JSON") }
    }
}
