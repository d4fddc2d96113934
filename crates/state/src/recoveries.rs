//! What replays come to. A successor, its supersession and all that they owe commit together.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::{Assessment, CampaignId};
use glassbox_replay::{ApprovalId, Bundle, BundleId, Progress, Supersession, SupersessionId};

use crate::findings::{self, Hit};
use crate::sql::{Json, Session, sql};
use crate::{Decision, Duty, Entry, Error, Lease, Store, approvals, audit, decisions, obligations, receipts};

const CHANGED: &str = "CHANGED";
const UNCHANGED: &str = "UNCHANGED";
const ALREADY_RECOVERED: &str = "ALREADY_RECOVERED";
const SOURCE_CORRECTED: &str = "SOURCE_CORRECTED";
const SOURCE_SUPERSEDED: &str = "SOURCE_SUPERSEDED";
const FINDING_CHANGED: &str = "FINDING_CHANGED";
const SUCCESSOR_UNFIT: &str = "SUCCESSOR_UNFIT";

/// What came of one bundle or adoption.
#[derive(Debug)]
pub enum Replayed {
    /// It has a successor: this new receipt, or else a run that is already registered.
    Recovered(Box<(Option<Entry>, Supersession)>),
    /// Its decision already has a successor.
    Skipped(BundleId, ReceiptId),
    /// Its decision stays held, for a reason with this code.
    Failed(BundleId, String),
}

impl Store {
    /// The bundles that have an outcome under an approval.
    pub async fn replayed(&self, id: ApprovalId) -> Result<HashSet<BundleId>, Error> {
        let statement = sql("SELECT bundle FROM replays WHERE approval = $1").bind(id);
        Ok(statement.all(&mut self.pool.reader().await?).await?.into_iter().map(|(bundle,)| bundle).collect())
    }

    /// Records outcomes under a leased approval. Returns false, recording nothing, if it has ended.
    pub async fn conclude(&self, lease: &Lease, campaign: CampaignId, results: Vec<Replayed>) -> Result<bool, Error> {
        let approval = ApprovalId(lease.subject);
        let mut session = self.pool.barrier().await?;
        obligations::hold(&mut session, lease).await?;
        if approvals::end(&mut session, approval).await?.is_some() {
            return Ok(false);
        }

        let (mut outcomes, mut recovered, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            match result {
                Replayed::Recovered(pair) => recovered.push(*pair),
                Replayed::Skipped(bundle, source) => skipped.push((bundle, source)),
                Replayed::Failed(bundle, code) => outcomes.push((bundle, code)),
            }
        }
        outcomes.extend(supersede(&mut session, campaign, recovered, &mut skipped).await?);
        outcomes.extend(passed_over(&mut session, campaign, skipped).await?);
        sql("INSERT INTO replays (approval, bundle, outcome, generation)
             SELECT $1, bundle, outcome, coalesce((SELECT wanted FROM obligations WHERE duty = $2 AND subject = $3), 0)
             FROM {batch} WHERE true ON CONFLICT DO NOTHING")
        .bind(approval)
        .bind(Duty::Incident)
        .bind(campaign)
        .column("bundle", outcomes.iter().map(|(bundle, _)| *bundle))
        .column("outcome", outcomes.iter().map(|(_, outcome)| &**outcome))
        .run(&mut session)
        .await?;
        let detail = progress(&mut session, approval).await?.unwrap_or_default().summary();
        audit::record(&mut session, approval.to_string(), "REPLAYED", detail).await?;
        session.commit().await?;
        Ok(true)
    }

    /// Where an approval's recovery stands, if it was ever authorized or ended.
    pub async fn recovery(&self, id: ApprovalId) -> Result<Option<Progress>, Error> {
        let session = &mut self.pool.reader().await?;
        let Some(mut progress) = progress(session, id).await? else { return Ok(None) };
        let row = sql("SELECT
                count(*) FILTER (WHERE (SELECT done FROM obligations WHERE duty = $2 AND subject = s.successor) = 0),
                count(*) FILTER (WHERE (SELECT done FROM obligations WHERE duty = $3 AND subject = s.id) = 0),
                count(*) FILTER (WHERE (SELECT wanted - done FROM obligations WHERE duty = $4 AND subject = s.source) > 0
                    OR (SELECT min(run) FROM retags WHERE run = s.run) IS NOT NULL),
                (SELECT max(generation) FROM replays WHERE approval = $1)
                    - (SELECT done FROM obligations JOIN approvals ON subject = campaign WHERE duty = $5 AND id = $1),
                (SELECT last_error FROM obligations WHERE duty = $6 AND subject = $1)
            FROM supersessions s WHERE approval = $1")
        .bind(id)
        .bind(Duty::Receipt)
        .bind(Duty::Supersession)
        .bind(Duty::Tag)
        .bind(Duty::Incident)
        .bind(Duty::Replay)
        .first::<(u64, u64, u64, Option<i64>, Option<String>)>(session)
        .await?;
        let (receipts, supersessions, tags, incident_lag, last_error) = row.unwrap_or_default();
        progress.unpublished_receipts = receipts;
        progress.unpublished_supersessions = supersessions;
        progress.writeback_pending = tags > 0 || incident_lag.is_some_and(|lag| lag > 0);
        progress.last_error = last_error;
        Ok(Some(progress))
    }

    /// Those of `fresh` that could be adopted in place of decisions that `campaign` holds.
    pub async fn adoptable(&self, campaign: CampaignId, fresh: &[ReceiptId]) -> Result<HashSet<ReceiptId>, Error> {
        adoptable(&mut self.pool.reader().await?, campaign, fresh).await
    }

    /// The current receipts of runs. Unknown ids are left out.
    pub async fn receipts_of_runs(&self, runs: &[&Name]) -> Result<HashMap<Name, ReceiptId>, Error> {
        let rows = sql("SELECT run_id, receipt FROM runs WHERE run_id IN (SELECT wanted FROM {batch})")
            .column("wanted", runs.iter().map(|&run| run.clone()))
            .all(&mut self.pool.reader().await?)
            .await?;
        Ok(rows.into_iter().collect())
    }

    /// The supersessions that an approval made, oldest decision first, each with that decision's run.
    pub async fn made_under(&self, id: ApprovalId) -> Result<Vec<(Name, Supersession)>, Error> {
        let rows =
            sql("SELECT run_id, body FROM supersessions JOIN runs ON seq = run WHERE approval = $1 ORDER BY run")
                .bind(id)
                .all(&mut self.pool.reader().await?)
                .await?;
        Ok(rows.into_iter().map(|(run, Json(supersession))| (run, supersession)).collect())
    }

    /// Stored supersessions. Unknown ids are left out.
    pub async fn supersessions(&self, ids: &[SupersessionId]) -> Result<HashMap<SupersessionId, Supersession>, Error> {
        let rows = sql("SELECT id, body FROM supersessions WHERE id IN (SELECT wanted FROM {batch})")
            .column("wanted", ids.iter().copied())
            .all(&mut self.pool.reader().await?)
            .await?;
        Ok(rows.into_iter().map(|(id, Json(supersession))| (id, supersession)).collect())
    }
}

/// The counts of outcomes, without what is still to be published.
async fn progress(session: &mut Session, id: ApprovalId) -> Result<Option<Progress>, Error> {
    let end = approvals::end(session, id).await?;
    let planned = sql("SELECT decisions FROM approvals WHERE id = $1").bind(id).first::<(u64,)>(session).await?;
    let statement = sql("SELECT outcome, count(*) FROM replays WHERE approval = $1 GROUP BY outcome").bind(id);
    let mut failures: BTreeMap<String, u64> = statement.all(session).await?.into_iter().collect();
    let [changed, unchanged, skipped] =
        [CHANGED, UNCHANGED, ALREADY_RECOVERED].map(|outcome| failures.remove(outcome).unwrap_or_default());
    let (decisions,) = planned.unwrap_or_default();
    let progress = Progress { decisions, changed, unchanged, skipped, failures, end, ..Progress::default() };
    Ok((planned.is_some() || end.is_some()).then_some(progress))
}

/// Gives each source its successor, unless either has moved on since the plan was made.
async fn supersede(
    session: &mut Session,
    campaign: CampaignId,
    recovered: Vec<(Option<Entry>, Supersession)>,
    skipped: &mut Vec<(BundleId, ReceiptId)>,
) -> Result<Vec<(BundleId, String)>, Error> {
    let source_ids: Vec<_> = recovered.iter().map(|(_, link)| link.source).collect();
    let mut sources = decisions::by_receipt(session, &source_ids).await?;
    let adopted: Vec<_> = recovered.iter().filter(|(_, link)| link.adopted).map(|(_, link)| link.successor).collect();
    let adoptable = adoptable(session, campaign, &adopted).await?;
    let outgrown = outgrown(session, campaign, recovered.iter().map(|(_, link)| link)).await?;
    let (mut outcomes, mut entries, mut links) = (Vec::new(), Vec::new(), Vec::new());
    for (entry, link) in recovered {
        let source = sources.remove(&link.source).ok_or(Error::Unreadable("source receipt"))?;
        let outcome = match (source.recovered_by, source.corrected_by) {
            (Some(_), _) => {
                skipped.push((link.bundle, link.source));
                continue;
            }
            (_, Some(_)) => SOURCE_CORRECTED,
            _ if outgrown.contains(&link.bundle) => FINDING_CHANGED,
            _ if link.adopted && !adoptable.contains(&link.successor) => SUCCESSOR_UNFIT,
            _ if link.output_changed => CHANGED,
            _ => UNCHANGED,
        };
        outcomes.push((link.bundle, outcome.to_owned()));
        if matches!(outcome, CHANGED | UNCHANGED) {
            entries.extend(entry);
            links.push((source, link));
        }
    }

    receipts::insert(session, &entries, Duration::ZERO).await?;
    sql("INSERT INTO supersessions (run, id, approval, source, successor, body)
         SELECT run, id, approval, source, successor, body FROM {batch}")
    .column("run", links.iter().map(|(source, _)| source.run))
    .column("id", links.iter().map(|(_, link)| link.id()))
    .column("approval", links.iter().map(|(_, link)| link.approval))
    .column("source", links.iter().map(|(_, link)| link.source))
    .column("successor", links.iter().map(|(_, link)| link.successor))
    .column("body", links.iter().map(|(_, link)| Json(link)))
    .run(session)
    .await?;
    hand_over_findings(session, campaign, &links).await?;

    let ids: Vec<_> = links.iter().map(|(_, link)| link.id().0).collect();
    obligations::request_once(session, Duty::Supersession, ids, Duration::ZERO).await?;

    let touched: Vec<_> = links.iter().flat_map(|(source, _)| &source.findings).map(|it| it.campaign.0).collect();
    findings::request_writeback(session, links.iter().map(|(source, _)| (source.run, None)).collect(), touched).await?;
    Ok(outcomes)
}

/// The outcomes of decisions that had a successor already. One made for another campaign lacks these corrections.
async fn passed_over(
    session: &mut Session,
    campaign: CampaignId,
    skipped: Vec<(BundleId, ReceiptId)>,
) -> Result<Vec<(BundleId, String)>, Error> {
    let rows = sql("SELECT batch.bundle, (SELECT campaign FROM approvals WHERE id =
                        (SELECT approval FROM supersessions WHERE run = (SELECT run FROM receipts WHERE id = batch.held)))
                    FROM {batch}")
    .column("bundle", skipped.iter().map(|(bundle, _)| *bundle))
    .column("held", skipped.iter().map(|(_, source)| *source))
    .all::<(BundleId, Option<CampaignId>)>(session)
    .await?;
    let outcome = |settled| if settled == Some(campaign) { ALREADY_RECOVERED } else { SOURCE_SUPERSEDED };
    Ok(rows.into_iter().map(|(bundle, settled)| (bundle, outcome(settled).to_owned())).collect())
}

/// The bundles against whose decision the campaign has since found more than they correct.
async fn outgrown(
    session: &mut Session,
    campaign: CampaignId,
    links: impl Iterator<Item = &Supersession>,
) -> Result<HashSet<BundleId>, Error> {
    let (bundles, sources): (Vec<_>, Vec<_>) = links.map(|link| (link.bundle, link.source)).unzip();
    let rows = sql("SELECT batch.bundle, (SELECT body FROM bundles WHERE id = batch.bundle), assessment
                    FROM {batch} CROSS JOIN verdicts
                    WHERE campaign = (SELECT seq FROM campaigns WHERE id = $1)
                        AND run = (SELECT run FROM receipts WHERE id = batch.held)")
    .bind(campaign)
    .column("bundle", bundles)
    .column("held", sources)
    .all::<(BundleId, Option<Json<Bundle>>, Json<Assessment>)>(session)
    .await?;
    let beyond = |(id, bundle, Json(found)): (_, Option<Json<Bundle>>, Json<Assessment>)| {
        bundle.is_some_and(|Json(bundle)| !found.matched.is_subset(&bundle.matched)).then_some(id)
    };
    Ok(rows.into_iter().filter_map(beyond).collect())
}

/// Those of `fresh` that stand, that `campaign` does not hold, and that replace no decision yet.
async fn adoptable(
    session: &mut Session,
    campaign: CampaignId,
    fresh: &[ReceiptId],
) -> Result<HashSet<ReceiptId>, Error> {
    let mut decisions = decisions::by_receipt(session, fresh).await?;
    decisions.retain(|_, it| it.superseded_by().is_none() && it.open_findings().all(|it| it.campaign != campaign));
    let taken = sql("SELECT run FROM receipts
                     WHERE run IN (SELECT seq FROM {batch}) AND EXISTS (SELECT 1 FROM supersessions WHERE successor = receipts.id)")
    .column("seq", decisions.values().map(|decision| decision.run))
    .all::<(i64,)>(session)
    .await?;
    let taken: HashSet<_> = taken.into_iter().map(|(run,)| run).collect();
    Ok(decisions.into_values().filter(|it| !taken.contains(&it.run)).map(|it| it.receipt).collect())
}

/// A plan settles its own campaign's finding. Every other open finding passes to the successor.
async fn hand_over_findings(
    session: &mut Session,
    settled: CampaignId,
    links: &[(Decision, Supersession)],
) -> Result<(), Error> {
    let ids: Vec<_> = links.iter().map(|(_, link)| link.successor).collect();
    let successors = decisions::by_receipt(session, &ids).await?;
    // A successor now answers to its source's names too, so what holds it reaches the source's users.
    let held = successors.values().flat_map(|it| it.open_findings().map(|on| ((on.campaign_seq, on.campaign), it.run)));
    let held = held.collect();
    let mut hits = crate::uses::followers(session, &held).await?;
    for (source, link) in links {
        let successor = successors.get(&link.successor).ok_or(Error::Unreadable("successor receipt"))?;
        hits.extend(source.open_findings().filter(|finding| finding.campaign != settled).map(|finding| Hit {
            campaign: (finding.campaign_seq, finding.campaign),
            run: successor.run,
            revision: 0,
            basis: findings::HANDED_OVER,
            agent: successor.agent.clone(),
            assessment: finding.assessment.clone(),
        }));
    }
    findings::record(session, hits).await
}
