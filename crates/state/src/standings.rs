//! An index over verdicts, so that browsing costs the same however many decisions a campaign has hit.
//!
//! It is brought up to date in each transaction that adds or settles a finding. Lists and counts read it.
//! Whether one decision is held, released or recovered is always read from the verdicts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Reason, Settlement};

use crate::findings::SEVERITIES;
use crate::sql::{Json, Session, sql};
use crate::{Error, Finding, Series, Store, activity, decisions};

/// Stands for every campaign at once.
const OVERALL: i64 = 0;

/// How a run is counted: overall first, and then by each campaign that has hit it.
type Counted = Vec<(i64, Reason, Settlement)>;

/// How many of an agent's decisions were hit for one reason, and have come to one end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    /// The agent.
    pub agent: Name,
    /// The rule that gave each its worst finding.
    pub reason: Reason,
    /// What has become of them.
    pub settlement: Settlement,
    /// How many they are.
    pub decisions: u64,
}

impl Store {
    /// What each of `campaigns` has hit. One that has hit nothing is left out.
    pub async fn shares(&self, campaigns: &[CampaignId]) -> Result<HashMap<CampaignId, Vec<Share>>, Error> {
        let rows = sql("SELECT id, agent, reason, settlement, decisions FROM campaigns JOIN shares ON campaign = seq
                        WHERE id IN (SELECT wanted FROM {batch}) AND decisions > 0")
        .column("wanted", campaigns.iter().copied())
        .all(&mut self.pool.reader().await?)
        .await?;
        let mut shares = HashMap::<_, Vec<_>>::new();
        for (id, agent, reason, settlement, decisions) in rows {
            shares.entry(id).or_default().push(Share { agent, reason, settlement, decisions });
        }
        Ok(shares)
    }

    /// What all campaigns together have hit. A decision counts once, by its worst open finding.
    pub async fn overall_shares(&self) -> Result<Vec<Share>, Error> {
        let statement =
            sql("SELECT agent, reason, settlement, decisions FROM shares WHERE campaign = $1 AND decisions > 0");
        let rows = statement.bind(OVERALL).all(&mut self.pool.reader().await?).await?;
        let share = |(agent, reason, settlement, decisions)| Share { agent, reason, settlement, decisions };
        Ok(rows.into_iter().map(share).collect())
    }
}

/// Counts `runs` as they now stand, in place of how they were last counted.
pub(crate) async fn refresh(session: &mut Session, runs: BTreeSet<i64>) -> Result<(), Error> {
    let known = sql("SELECT seq, agent, (SELECT counted FROM standings WHERE run = seq) FROM runs
                     WHERE seq IN (SELECT wanted FROM {batch})")
    .column("wanted", runs.iter().copied())
    .all::<(i64, Name, Option<Json<Counted>>)>(session)
    .await?;
    let findings = decisions::findings(session, runs).await?;

    let (mut moved, mut events, mut deltas) = (Vec::new(), Vec::new(), BTreeMap::<_, i64>::new());
    for (run, agent, before) in known {
        let before = before.map(|Json(counted)| counted).unwrap_or_default();
        let after = counted(findings.get(&run).map_or(&[], Vec::as_slice));
        if before == after {
            continue;
        }
        for (entries, step) in [(&before, -1), (&after, 1)] {
            for &(campaign, reason, settlement) in entries {
                *deltas.entry((campaign, agent.clone(), reason, settlement)).or_default() += step;
            }
        }
        events.extend(event(&before, &after));
        moved.push((run, after));
    }
    deltas.retain(|_, delta| *delta != 0);

    sql("INSERT INTO standings (run, severity, counted) SELECT run, severity, counted FROM {batch} WHERE true
         ON CONFLICT (run) DO UPDATE SET severity = excluded.severity, counted = excluded.counted")
    .column("run", moved.iter().map(|(run, _)| *run))
    .column("severity", moved.iter().map(|(_, counted)| severity(counted)))
    .column("counted", moved.iter().map(|(_, counted)| Json(counted)))
    .run(session)
    .await?;
    sql("INSERT INTO shares (campaign, agent, reason, settlement, decisions)
         SELECT campaign, agent, reason, settlement, delta FROM {batch} WHERE true
         ON CONFLICT (campaign, agent, reason, settlement) DO UPDATE SET decisions = shares.decisions + excluded.decisions")
    .column("campaign", deltas.keys().map(|(campaign, ..)| *campaign))
    .column("agent", deltas.keys().map(|(_, agent, ..)| agent.clone()))
    .column("reason", deltas.keys().map(|(.., reason, _)| *reason))
    .column("settlement", deltas.keys().map(|(.., settlement)| *settlement))
    .column("delta", deltas.values().copied())
    .run(session)
    .await?;
    activity::count_now(session, events).await
}

fn counted(findings: &[Finding]) -> Counted {
    let rank = |it: &&Finding| (it.settlement == Settlement::Open, it.settlement, it.assessment.reason);
    let overall = findings.iter().max_by_key(rank).map(|worst| (OVERALL, worst));
    let each = overall.into_iter().chain(findings.iter().map(|finding| (finding.campaign_seq, finding)));
    each.map(|(campaign, finding)| (campaign, finding.assessment.reason, finding.settlement)).collect()
}

fn severity(counted: &Counted) -> Option<usize> {
    let (_, reason, _) = counted.first().filter(|(.., settlement)| *settlement == Settlement::Open)?;
    SEVERITIES.iter().position(|state| *state == reason.state())
}

fn event(before: &Counted, after: &Counted) -> Option<Series> {
    let [before, after] = [before, after].map(|counted| counted.first().map(|(.., settlement)| *settlement));
    match after.filter(|_| before != after)? {
        Settlement::Open => Some(Series::Held),
        Settlement::Recovered => Some(Series::Recovered),
        Settlement::Released => None,
    }
}
