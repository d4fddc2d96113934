//! An index over verdicts, so that browsing costs the same however many decisions a campaign has hit.
//!
//! It is brought up to date in each transaction that adds or settles a finding. Lists and counts read it.
//! Whether one decision is held, released or recovered is always read from the verdicts.

use std::collections::{BTreeMap, HashMap};

use glassbox_dbom::Name;
use glassbox_materiality::{CampaignId, Reason, Settlement};

use crate::findings::SEVERITIES;
use crate::sql::{Json, Session, sql};
use crate::{Error, Series, Store, activity, decisions};

/// Stands for every campaign at once.
const OVERALL: i64 = 0;

/// How a run is counted: overall first, and then by each campaign that has hit it.
type Counted = Vec<(i64, Reason, Settlement)>;

/// The runs whose findings have changed, each with its news if that is all of the change.
pub(crate) type Touched = BTreeMap<i64, Option<News>>;

/// One new finding, which is open.
pub(crate) struct News {
    pub campaign: i64,
    pub agent: Name,
    pub reason: Reason,
}

/// A run that may have to be counted otherwise.
struct Move {
    run: i64,
    agent: Name,
    before: Counted,
    after: Counted,
}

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

/// Counts runs as they now stand, in place of how they were last counted.
pub(crate) async fn refresh(session: &mut Session, touched: Touched) -> Result<(), Error> {
    let mut moved = moves(session, touched).await?;
    moved.retain(|it| it.before != it.after);
    let mut deltas = BTreeMap::<_, i64>::new();
    for Move { agent, before, after, .. } in &moved {
        for (entries, step) in [(before, -1), (after, 1)] {
            for &(campaign, reason, settlement) in entries {
                *deltas.entry((campaign, agent, reason, settlement)).or_default() += step;
            }
        }
    }
    deltas.retain(|_, delta| *delta != 0);

    sql("INSERT INTO standings (run, severity, counted) SELECT run, severity, counted FROM {batch} WHERE true
         ON CONFLICT (run) DO UPDATE SET severity = excluded.severity, counted = excluded.counted")
    .column("run", moved.iter().map(|it| it.run))
    .column("severity", moved.iter().map(|it| severity(&it.after)))
    .column("counted", moved.iter().map(|it| Json(&it.after)))
    .run(session)
    .await?;
    sql("INSERT INTO shares (campaign, agent, reason, settlement, decisions)
         SELECT campaign, agent, reason, settlement, delta FROM {batch} WHERE true
         ON CONFLICT (campaign, agent, reason, settlement) DO UPDATE SET decisions = shares.decisions + excluded.decisions")
    .column("campaign", deltas.keys().map(|(campaign, ..)| *campaign))
    .column("agent", deltas.keys().map(|&(_, agent, ..)| agent.clone()))
    .column("reason", deltas.keys().map(|(.., reason, _)| *reason))
    .column("settlement", deltas.keys().map(|(.., settlement)| *settlement))
    .column("delta", deltas.values().copied())
    .run(session)
    .await?;
    activity::count_now(session, moved.iter().filter_map(|it| event(&it.before, &it.after)).collect()).await
}

/// A campaign's first finding on a run is simply added. After any other change, the run's verdicts are read.
async fn moves(session: &mut Session, touched: Touched) -> Result<Vec<Move>, Error> {
    let known = sql("SELECT run, counted FROM standings WHERE run IN (SELECT wanted FROM {batch})")
        .column("wanted", touched.keys().copied())
        .all::<(i64, Json<Counted>)>(session)
        .await?;
    let mut known: HashMap<_, _> = known.into_iter().map(|(run, Json(counted))| (run, counted)).collect();
    let (mut moves, mut others) = (Vec::new(), BTreeMap::new());
    for (run, news) in touched {
        let before = known.remove(&run).unwrap_or_default();
        match news.filter(|news| before.iter().all(|(campaign, ..)| *campaign != news.campaign)) {
            Some(News { campaign, agent, reason }) => {
                let after = counted(before.iter().skip(1).copied().chain([(campaign, reason, Settlement::Open)]));
                moves.push(Move { run, agent, before, after });
            }
            None => drop(others.insert(run, before)),
        }
    }

    let agents = sql("SELECT seq, agent FROM runs WHERE seq IN (SELECT wanted FROM {batch})");
    let agents = agents.column("wanted", others.keys().copied()).all::<(i64, Name)>(session).await?;
    let findings = decisions::findings(session, others.keys().copied().collect()).await?;
    for (run, agent) in agents {
        let each = findings.get(&run).into_iter().flatten();
        let after = counted(each.map(|it| (it.campaign_seq, it.assessment.reason, it.settlement)));
        moves.push(Move { run, agent, before: others.remove(&run).unwrap_or_default(), after });
    }
    Ok(moves)
}

/// From the worst finding of each campaign.
fn counted(each: impl Iterator<Item = (i64, Reason, Settlement)>) -> Counted {
    let mut counted: Counted = each.collect();
    let worst =
        counted.iter().max_by_key(|&&(_, reason, settlement)| (settlement == Settlement::Open, settlement, reason));
    counted.extend(worst.map(|&(_, reason, settlement)| (OVERALL, reason, settlement)));
    counted.sort_unstable();
    counted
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
