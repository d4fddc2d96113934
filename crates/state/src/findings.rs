//! Recording findings, and the writeback that each one owes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use glassbox_dbom::{Digest, Name};
use glassbox_materiality::{Assessment, CampaignId, Change, State, assess};
use glassbox_replay::QuarantineName;
use jiff::Timestamp;

use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Duty, Entry, Error, obligations};

/// A verdict that holds a run.
pub(crate) struct Hit {
    pub campaign: (i64, CampaignId),
    pub run: i64,
    pub revision: usize,
    pub agent: Name,
    pub assessment: Assessment,
}

/// States in rising order, so that SQL's `max` finds the worst.
pub(crate) const SEVERITIES: [State; 5] =
    [State::Unaffected, State::Unknown, State::AtRisk, State::Stale, State::Superseded];

/// Assesses receipts that are being registered against the changes that followed their reads.
pub(crate) async fn assess_new_receipts(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<(), Error> {
    let mut earliest = BTreeMap::new();
    for (asset, reliance) in fresh.iter().flat_map(|(_, entry)| &entry.index) {
        let since = reliance.since().unwrap_or(Timestamp::MIN);
        earliest.entry(asset).and_modify(|time| *time = since.min(*time)).or_insert(since);
    }
    let rows = sql(
        "SELECT seq, id, change FROM {batch} CROSS JOIN campaigns WHERE asset = batch.urn AND horizon >= batch.since",
    )
    .column("urn", earliest.keys().map(|asset| asset_key(asset)))
    .column("since", earliest.values().copied())
    .all::<(i64, CampaignId, Json<Change>)>(session)
    .await?;
    let mut changes = HashMap::<_, Vec<_>>::new();
    for (seq, id, Json(change)) in &rows {
        changes.entry(&change.asset).or_default().push(((*seq, *id), change));
    }

    let mut hits = Vec::new();
    for &(run, entry) in fresh {
        for (asset, reliance) in &entry.index {
            for &(campaign, change) in changes.get(asset).into_iter().flatten() {
                let (revision, agent) = (entry.revision, entry.receipt.payload().agent.id.clone());
                hits.push(Hit { campaign, run, revision, agent, assessment: assess(reliance, campaign.1, change) });
            }
        }
    }
    // A corrected receipt is held by whatever already holds its run.
    let held = sql("SELECT DISTINCT run FROM findings WHERE run IN (SELECT id FROM {batch})")
        .column("id", fresh.iter().map(|(run, _)| *run))
        .all::<(i64,)>(session)
        .await?;
    request_tags(session, held.into_iter().map(|(run,)| run).collect()).await?;
    record(session, hits).await
}

/// Records the verdicts that quarantine. One that is already recorded owes nothing more.
pub(crate) async fn record(session: &mut Session, mut hits: Vec<Hit>) -> Result<(), Error> {
    hits.retain(|hit| hit.assessment.quarantines());
    let severity = |hit: &Hit| SEVERITIES.iter().position(|state| *state == hit.assessment.state());
    let added = sql("INSERT INTO findings (campaign, run, revision, severity, reason, matched)
                     SELECT campaign, run, revision, severity, reason, matched FROM {batch}
                     WHERE NOT EXISTS (SELECT 1 FROM supersessions WHERE supersessions.run = batch.run)
                     ON CONFLICT DO NOTHING RETURNING campaign, run")
    .column("campaign", hits.iter().map(|hit| hit.campaign.0))
    .column("run", hits.iter().map(|hit| hit.run))
    .column("revision", hits.iter().map(|hit| hit.revision))
    .column("severity", hits.iter().map(severity))
    .column("reason", hits.iter().map(|hit| hit.assessment.reason))
    .column("matched", hits.iter().map(|hit| Json(&hit.assessment.matched)))
    .all::<(i64, i64)>(session)
    .await?;
    let added: BTreeSet<_> = added.into_iter().collect();
    hits.retain(|hit| added.contains(&(hit.campaign.0, hit.run)));

    request_tags(session, hits.iter().map(|hit| hit.run).collect()).await?;
    let holds: BTreeSet<_> = hits.iter().map(|hit| (hit.campaign, &hit.agent)).collect();
    let campaigns: Vec<_> = holds.iter().map(|((_, id), _)| id.0).collect();
    obligations::request(session, Duty::Incident, campaigns.clone()).await?;
    obligations::request_once(session, Duty::Routing, campaigns, Duration::ZERO).await?;
    sql("INSERT INTO quarantines (name, campaign, agent) SELECT name, campaign, agent FROM {batch} WHERE true
         ON CONFLICT DO NOTHING")
    .column("name", holds.iter().map(|((_, id), agent)| QuarantineName::of(*id, agent)))
    .column("campaign", holds.iter().map(|((seq, _), _)| *seq))
    .column("agent", holds.iter().map(|(_, agent)| (*agent).clone()))
    .run(session)
    .await
}

/// Owes a fresh look at the tag of every receipt of `runs`.
pub(crate) async fn request_tags(session: &mut Session, runs: Vec<i64>) -> Result<(), Error> {
    let statement = sql("SELECT id FROM receipts WHERE run IN (SELECT seq FROM {batch})").column("seq", runs);
    let receipts: Vec<_> = statement.all::<(Digest,)>(session).await?.into_iter().map(|(id,)| id).collect();
    obligations::request(session, Duty::Tag, receipts).await
}
