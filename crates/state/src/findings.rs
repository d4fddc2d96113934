//! Recording findings, and the writeback that each one owes.
//!
//! One transaction at a time writes findings. A finding is never edited: when its campaign's span has
//! moved and the verdict with it, it is withdrawn, and the new verdict is its next generation.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_dbom::{Digest, Name};
use glassbox_materiality::{Assessment, CampaignId, Reason, Reliance, State};
use glassbox_replay::QuarantineName;

use crate::sql::{Json, Session, sql};
use crate::standings::{self, News, Touched};
use crate::{Duty, Error, obligations, retags, uses};

/// A campaign, by its row and by its id.
pub(crate) type CampaignKey = (i64, CampaignId);

/// States in rising order, so that SQL's `max` finds the worst.
pub(crate) const SEVERITIES: [State; 3] = [State::Unknown, State::AtRisk, State::Stale];

/// The basis of a finding that a successor has from its source.
pub(crate) const HANDED_OVER: i64 = i64::MAX;

/// A run, and what it read of one asset.
pub(crate) struct Reader {
    pub run: i64,
    pub revision: usize,
    pub agent: Name,
    pub reliance: Reliance,
}

/// A verdict on a run.
pub(crate) struct Hit {
    pub campaign: CampaignKey,
    pub run: i64,
    pub revision: usize,
    /// How the campaign gets to the run: the step of a target, or, negated, the run that it used.
    pub basis: i64,
    pub agent: Name,
    pub assessment: Assessment,
}

impl Reader {
    pub fn hit(&self, campaign: CampaignKey, basis: i64, assessment: Assessment) -> Hit {
        Hit { campaign, run: self.run, revision: self.revision, basis, agent: self.agent.clone(), assessment }
    }
}

impl Hit {
    /// Its rank among a run's findings. Having called a held run ranks lowest, because a caller has
    /// that run's reads, and so mostly a reason of its own.
    pub fn severity(&self) -> i64 {
        let Assessment { reason, matched, .. } = &self.assessment;
        let only_called = *reason == Reason::UsedQuarantinedDecision && matched.is_empty();
        (0..).zip(SEVERITIES).find(|(_, state)| *state == reason.state() && !only_called).map_or(-1, |(rank, _)| rank)
    }
}

/// What one transaction has done to findings, and so owes.
#[derive(Default)]
pub(crate) struct Ledger {
    touched: Touched,
    campaigns: BTreeSet<Digest>,
    holds: BTreeSet<(CampaignKey, Name)>,
}

/// Records the verdicts that quarantine, and those on the decisions that used them, and so on.
pub(crate) async fn record(session: &mut Session, mut hits: Vec<Hit>) -> Result<(), Error> {
    hits.retain(|hit| hit.assessment.quarantines());
    if hits.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::open(session).await?;
    ledger.add(session, hits).await?;
    ledger.close(session).await
}

impl Ledger {
    /// Waits for the turn to write findings.
    pub async fn open(session: &mut Session) -> Result<Self, Error> {
        session.lock_findings().await.map(|()| Self::default())
    }

    /// As [`record`].
    pub async fn add(&mut self, session: &mut Session, mut hits: Vec<Hit>) -> Result<(), Error> {
        while !hits.is_empty() {
            let new = self.insert(session, &hits).await?;
            hits = uses::followers(session, &new).await?;
        }
        Ok(())
    }

    /// Puts verdicts in the place of those that one campaign gave on the same basis, and looks again at
    /// the decisions that used the runs which it still holds.
    pub async fn revise(&mut self, session: &mut Session, key: CampaignKey, mut hits: Vec<Hit>) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        while !hits.is_empty() {
            self.withdraw_outdated(session, key, &hits).await?;
            self.insert(session, &hits).await?;
            let runs = hits.iter().filter(|hit| hit.assessment.quarantines() && seen.insert(hit.run));
            let held = sql("SELECT run FROM verdicts
                            WHERE campaign = $1 AND run IN (SELECT id FROM {batch}) AND settlement <> 'RELEASED'")
            .bind(key.0)
            .column("id", runs.map(|hit| hit.run))
            .all(session)
            .await?;
            hits = uses::followers(session, &held.into_iter().map(|(run,)| (key, run)).collect()).await?;
        }
        Ok(())
    }

    /// Takes back a campaign's findings on these runs and bases.
    pub async fn withdraw(
        &mut self,
        session: &mut Session,
        key: CampaignKey,
        gone: &[(i64, i64)],
    ) -> Result<(), Error> {
        let rows = sql(format!("{WITHDRAW} RETURNING run"))
            .bind(key.0)
            .column("subject", gone.iter().map(|(run, _)| *run))
            .column("ground", gone.iter().map(|(_, basis)| *basis));
        self.note(key, rows.all(session).await?);
        Ok(())
    }

    /// Owes a fresh look at the tags of runs whose findings are as they were.
    pub fn retag(&mut self, runs: impl IntoIterator<Item = i64>) {
        self.touched.extend(runs.into_iter().map(|run| (run, None)));
    }

    /// Owes the writeback and the routing of all that was done.
    pub async fn close(self, session: &mut Session) -> Result<(), Error> {
        request_writeback(session, self.touched, Vec::from_iter(self.campaigns)).await?;
        let routed: Vec<_> = self.holds.iter().map(|((_, id), _)| id.0).collect();
        obligations::request_once(session, Duty::Routing, routed, Duration::ZERO).await?;
        sql("INSERT INTO quarantines (name, campaign, agent, as_of) SELECT name, campaign, agent, {now} FROM {batch}
             WHERE true ON CONFLICT (name) DO UPDATE SET as_of = excluded.as_of WHERE quarantines.as_of < excluded.as_of")
        .column("name", self.holds.iter().map(|((_, id), agent)| QuarantineName::of(*id, agent)))
        .column("campaign", self.holds.iter().map(|((seq, _), _)| *seq))
        .column("agent", self.holds.iter().map(|(_, agent)| agent.clone()))
        .run(session)
        .await
    }

    /// Returns the runs that have a new finding which no release covers.
    async fn insert(&mut self, session: &mut Session, hits: &[Hit]) -> Result<BTreeSet<(CampaignKey, i64)>, Error> {
        let hits = || hits.iter().filter(|hit| hit.assessment.quarantines());
        // A finding that stands has the same generation, and so is left alone.
        let rows =
            sql("INSERT INTO findings (campaign, run, basis, revision, severity, assessment, recorded_at, generation)
                        SELECT campaign, run, basis, revision, severity, assessment, {now}, (
                            SELECT count(*) FROM withdrawals w WHERE w.campaign = batch.campaign AND w.run = batch.run
                                AND w.basis = batch.basis AND w.revision = batch.revision)
                        FROM {batch} WHERE NOT EXISTS (SELECT 1 FROM supersessions WHERE supersessions.run = batch.run)
                        ON CONFLICT DO NOTHING RETURNING campaign, run, (
                            SELECT count(*) FROM released r WHERE r.campaign = findings.campaign
                                AND r.run = findings.run AND r.severity >= findings.severity)")
            .column("campaign", hits().map(|hit| hit.campaign.0))
            .column("run", hits().map(|hit| hit.run))
            .column("basis", hits().map(|hit| hit.basis))
            .column("revision", hits().map(|hit| hit.revision))
            .column("severity", hits().map(Hit::severity))
            .column("assessment", hits().map(|hit| Json(&hit.assessment)))
            .all::<(i64, i64, i64)>(session)
            .await?;
        let added: BTreeSet<_> = rows.into_iter().map(|(seq, run, releases)| (seq, run, releases == 0)).collect();
        let mut binding = BTreeSet::new();
        for hit in hits() {
            let [open, released] = [true, false].map(|open| added.contains(&(hit.campaign.0, hit.run, open)));
            if open || released {
                let news = News { campaign: hit.campaign.0, agent: hit.agent.clone(), reason: hit.assessment.reason };
                self.touched.entry(hit.run).and_modify(|more| *more = None).or_insert((!released).then_some(news));
                self.campaigns.insert(hit.campaign.1.0);
                self.holds.insert((hit.campaign, hit.agent.clone()));
            }
            binding.extend(open.then_some((hit.campaign, hit.run)));
        }
        Ok(binding)
    }

    /// A finding on a later revision than the verdict's knows more, and stays. A run with a successor
    /// can get no new finding, so it keeps its old one unless it is cleared.
    async fn withdraw_outdated(&mut self, session: &mut Session, key: CampaignKey, hits: &[Hit]) -> Result<(), Error> {
        let rows = sql(format!(
            "{WITHDRAW} AND revision <= batch.known AND assessment <> batch.verdict
                 AND (batch.holds = 0 OR NOT EXISTS (SELECT 1 FROM supersessions WHERE run = batch.subject))
             ON CONFLICT DO NOTHING RETURNING run"
        ))
        .bind(key.0)
        .column("subject", hits.iter().map(|hit| hit.run))
        .column("ground", hits.iter().map(|hit| hit.basis))
        .column("known", hits.iter().map(|hit| hit.revision))
        .column("verdict", hits.iter().map(|hit| Json(&hit.assessment)))
        .column("holds", hits.iter().map(|hit| i64::from(hit.assessment.quarantines())));
        self.note(key, rows.all(session).await?);
        Ok(())
    }

    fn note(&mut self, (_, id): CampaignKey, runs: impl IntoIterator<Item = (i64,)>) {
        for (run,) in runs {
            self.touched.insert(run, None);
            self.campaigns.insert(id.0);
        }
    }
}

const WITHDRAW: &str = "INSERT INTO withdrawals (campaign, run, basis, revision, generation)
                        SELECT campaign, run, basis, revision, generation FROM {batch} CROSS JOIN verdicts
                        WHERE campaign = $1 AND run = batch.subject AND basis = batch.ground";

/// Owes a fresh look at the tag of every receipt of the `touched` runs, and at the incidents of `campaigns`.
pub(crate) async fn request_writeback(
    session: &mut Session,
    touched: Touched,
    campaigns: Vec<Digest>,
) -> Result<(), Error> {
    retags::request(session, touched.keys().copied()).await?;
    obligations::request(session, Duty::Incident, campaigns).await?;
    standings::refresh(session, touched).await
}
