//! Recording findings, and the writeback that each one owes.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_dbom::{Digest, Name};
use glassbox_materiality::{Assessment, CampaignId, Reliance, State};
use glassbox_replay::QuarantineName;

use crate::sql::{Json, Session, sql};
use crate::{Duty, Error, obligations, standings, uses};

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

/// Records the verdicts that quarantine, and those on the decisions that used them, and so on.
pub(crate) async fn record(session: &mut Session, mut hits: Vec<Hit>) -> Result<(), Error> {
    let mut added = Vec::new();
    while !hits.is_empty() {
        let new = insert(session, hits).await?;
        hits = uses::followers(session, new.iter().map(|hit| (hit.campaign, hit.run)).collect()).await?;
        added.extend(new);
    }

    let holds: BTreeSet<_> = added.iter().map(|hit| (hit.campaign, &hit.agent)).collect();
    let campaigns: Vec<_> = holds.iter().map(|((_, id), _)| id.0).collect();
    request_writeback(session, added.iter().map(|hit| hit.run).collect(), campaigns.clone()).await?;
    obligations::request_once(session, Duty::Routing, campaigns, Duration::ZERO).await?;
    sql("INSERT INTO quarantines (name, campaign, agent) SELECT name, campaign, agent FROM {batch} WHERE true
         ON CONFLICT DO NOTHING")
    .column("name", holds.iter().map(|((_, id), agent)| QuarantineName::of(*id, agent)))
    .column("campaign", holds.iter().map(|((seq, _), _)| *seq))
    .column("agent", holds.iter().map(|(_, agent)| (*agent).clone()))
    .run(session)
    .await
}

/// Returns the hits that were not yet recorded.
async fn insert(session: &mut Session, mut hits: Vec<Hit>) -> Result<Vec<Hit>, Error> {
    hits.retain(|hit| hit.assessment.quarantines());
    let severity = |hit: &Hit| SEVERITIES.iter().position(|state| *state == hit.assessment.state());
    let added = sql("INSERT INTO findings (campaign, run, basis, revision, severity, assessment, recorded_at)
                     SELECT campaign, run, basis, revision, severity, assessment, {now} FROM {batch}
                     WHERE NOT EXISTS (SELECT 1 FROM supersessions WHERE supersessions.run = batch.run)
                     ON CONFLICT DO NOTHING RETURNING campaign, run")
    .column("campaign", hits.iter().map(|hit| hit.campaign.0))
    .column("run", hits.iter().map(|hit| hit.run))
    .column("basis", hits.iter().map(|hit| hit.basis))
    .column("revision", hits.iter().map(|hit| hit.revision))
    .column("severity", hits.iter().map(severity))
    .column("assessment", hits.iter().map(|hit| Json(&hit.assessment)))
    .all::<(i64, i64)>(session)
    .await?;
    let added: BTreeSet<_> = added.into_iter().collect();
    hits.retain(|hit| added.contains(&(hit.campaign.0, hit.run)));
    Ok(hits)
}

/// Takes back the findings on `runs` at one target, whose reads have turned out to follow the end of
/// the condition. Those that only followed from them go too.
pub(crate) async fn withdraw(
    session: &mut Session,
    (seq, id): CampaignKey,
    step: i64,
    runs: Vec<i64>,
) -> Result<(), Error> {
    const WITHDRAW: &str = "INSERT INTO withdrawals (campaign, run, basis, revision)
                            SELECT campaign, run, basis, revision FROM verdicts f WHERE campaign = $1";
    let mut statement = sql(format!("{WITHDRAW} AND basis = $2 AND run IN (SELECT id FROM {{batch}}) RETURNING run"))
        .bind(seq)
        .bind(step)
        .column("id", runs);
    let mut freed = Vec::new();
    while let rows = statement.all::<(i64,)>(session).await?
        && !rows.is_empty()
    {
        freed.extend(rows.into_iter().map(|(run,)| run));
        let unfounded = "basis < 0 AND NOT EXISTS (SELECT 1 FROM verdicts WHERE campaign = $1 AND run = -f.basis)";
        statement = sql(format!("{WITHDRAW} AND {unfounded} RETURNING run")).bind(seq);
    }
    let campaigns = Vec::from_iter((!freed.is_empty()).then_some(id.0));
    request_writeback(session, freed, campaigns).await
}

/// Owes a fresh look at the tag of every receipt of `runs`, and at the incidents of `campaigns`.
pub(crate) async fn request_writeback(
    session: &mut Session,
    runs: Vec<i64>,
    campaigns: Vec<Digest>,
) -> Result<(), Error> {
    let statement = sql("SELECT id FROM receipts WHERE run IN (SELECT seq FROM {batch})").column("seq", runs.clone());
    let receipts: Vec<_> = statement.all::<(Digest,)>(session).await?.into_iter().map(|(id,)| id).collect();
    obligations::request(session, Duty::Tag, receipts).await?;
    obligations::request(session, Duty::Incident, campaigns).await?;
    // Last: with the tags' rows locked, no other transaction can be about to commit a finding on these runs.
    standings::refresh(session, runs.into_iter().collect()).await
}
