//! A decision that used or called another follows it into quarantine, whichever of the two is known first.
//!
//! Findings are added under a lock, and a receipt that names a decision pins the findings before it looks
//! at them. So one of the two always sees the other. A successor answers to the names of the runs that it
//! replaces, since those are the names that its users have.

use std::collections::{BTreeSet, HashMap, HashSet};

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{CampaignId, assess_use};
use jiff::Timestamp;

use crate::findings::{CampaignKey, HANDED_OVER, Hit, Reader};
use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Error, targets};

/// The verdicts on the decisions that used `held`, each a campaign and a run.
pub(crate) async fn followers(session: &mut Session, held: &BTreeSet<(CampaignKey, i64)>) -> Result<Vec<Hit>, Error> {
    let users = users_of(session, held.iter().map(|(_, run)| *run).collect()).await?;
    let links = held
        .iter()
        .flat_map(|&(campaign, used)| users.get(&used).into_iter().flatten().map(move |user| (campaign, used, user)));
    judge(session, links.collect()).await
}

/// The decisions that used each of `runs`, and have no successor.
pub(crate) async fn users_of(session: &mut Session, runs: BTreeSet<i64>) -> Result<HashMap<i64, Vec<Reader>>, Error> {
    let mut keys = BTreeSet::new();
    let mut named: Vec<_> = runs.into_iter().map(|run| (run, run)).collect();
    while !named.is_empty() {
        let names = sql("SELECT batch.heir, id, (SELECT run_id FROM runs WHERE seq = r.run),
                             (SELECT run FROM supersessions WHERE successor = r.id)
                         FROM {batch} CROSS JOIN receipts r WHERE r.run = batch.named AND EXISTS (SELECT 1 FROM uses)")
        .column("heir", named.iter().map(|(heir, _)| *heir))
        .column("named", named.iter().map(|(_, run)| *run))
        .all::<(i64, ReceiptId, Name, Option<i64>)>(session)
        .await?;
        named = names.iter().filter_map(|&(heir, .., source)| Some((heir, source?))).collect();
        for (heir, id, run_id, _) in names {
            keys.extend([subjects::receipt(id), subjects::run(&run_id)].map(|urn| (asset_key(&urn), heir)));
        }
    }
    let rows = sql("SELECT batch.heir, run, revision, (SELECT agent FROM runs WHERE seq = u.run), reliance
                    FROM {batch} CROSS JOIN uses u
                    WHERE used = batch.urn AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = u.run)
                    ORDER BY used")
    .column("urn", keys.iter().map(|(key, _)| key.clone()))
    .column("heir", keys.iter().map(|(_, run)| *run))
    .all(session)
    .await?;
    let mut users = HashMap::<i64, Vec<Reader>>::new();
    for (used, run, revision, agent, Json(reliance)) in rows {
        users.entry(used).or_default().push(Reader { run, revision, agent, reliance });
    }
    Ok(users)
}

/// The runs that answer to each of `names`, by its place, and that have had a finding.
pub(crate) async fn suspects(session: &mut Session, names: Vec<&DecisionRef>) -> Result<Vec<(usize, i64)>, Error> {
    let split = |(place, name): (usize, &DecisionRef)| match name {
        DecisionRef::Receipt(id) => (place, Some(*id), None),
        DecisionRef::Run(run_id) => (place, None, Some(run_id.clone())),
    };
    let (mut names, mut suspects): (Vec<_>, _) = (names.into_iter().enumerate().map(split).collect(), Vec::new());
    while !names.is_empty() {
        let rows = sql("WITH named AS MATERIALIZED (
                            SELECT place, coalesce((SELECT run FROM receipts WHERE id = batch.used_receipt),
                                (SELECT seq FROM runs WHERE run_id = batch.used_run)) AS seq FROM {batch})
                        SELECT place, (SELECT run FROM findings WHERE run = named.seq LIMIT 1),
                            (SELECT successor FROM supersessions WHERE run = named.seq) FROM named")
        .column("place", names.iter().map(|(place, ..)| *place))
        .column("used_receipt", names.iter().map(|(_, id, _)| *id))
        .column("used_run", names.iter().map(|(.., run_id)| run_id.clone()))
        .all::<(usize, Option<i64>, Option<ReceiptId>)>(session)
        .await?;
        suspects.extend(rows.iter().filter_map(|&(place, run, _)| Some((place, run?))));
        names = rows.into_iter().filter_map(|(place, _, next)| Some((place, Some(next?), None))).collect();
    }
    Ok(suspects)
}

/// The verdicts on new receipts, for what is held against the decisions that they used. A decision that
/// an operator has released may be used again; one that was replaced may not.
pub(crate) async fn of_users(session: &mut Session, users: &[(&DecisionRef, Reader)]) -> Result<Vec<Hit>, Error> {
    let suspects = suspects(session, users.iter().map(|(used, _)| *used).collect()).await?;
    let rows = sql("SELECT DISTINCT batch.place, campaign, (SELECT id FROM campaigns WHERE seq = campaign), run
                    FROM {batch} CROSS JOIN verdicts WHERE run = batch.used AND settlement <> 'RELEASED'")
    .column("place", suspects.iter().map(|(place, _)| *place))
    .column("used", suspects.iter().map(|(_, run)| *run))
    .all::<(usize, i64, CampaignId, i64)>(session)
    .await?;
    judge(session, rows.into_iter().map(|(place, seq, id, used)| ((seq, id), used, &users[place].1)).collect()).await
}

/// One verdict for each campaign, used run and user, by however many names the user knows the run.
async fn judge(session: &mut Session, mut links: Vec<(CampaignKey, i64, &Reader)>) -> Result<Vec<Hit>, Error> {
    links.retain(|(_, used, user)| user.run != *used);
    links.sort_by_key(|&(key, used, user)| {
        let first = user.reliance.reads.first().map(|read| &read.id);
        (key, used, user.run, std::cmp::Reverse((user.revision, first)))
    });
    links.dedup_by_key(|(key, used, user)| (*key, *used, user.run));
    let mortal = links.iter().filter(|(.., user)| user.reliance.expires_at.is_some());
    let spans = targets::spans(session, mortal.map(|((seq, _), ..)| *seq).collect()).await?;
    let verdict = |((seq, id), used, user): (CampaignKey, i64, &Reader)| {
        let occurred_at = spans.get(&seq).map_or(Timestamp::MIN, |span| span.occurred_at);
        user.hit((seq, id), -used, assess_use(&user.reliance, id, occurred_at))
    };
    Ok(links.into_iter().map(verdict).collect())
}

/// The runs and bases of a campaign's findings that were passed on from another run, and no longer lead
/// back to one that the change itself hits. Runs that hold only one another up are among them.
pub(crate) async fn unfounded(session: &mut Session, campaign: i64) -> Result<Vec<(i64, i64)>, Error> {
    let links = sql("SELECT DISTINCT run, basis, CASE WHEN basis < 0 THEN -basis ELSE (
                         SELECT min(s.run) FROM receipts r JOIN supersessions s ON successor = r.id WHERE r.run = v.run) END
                     FROM verdicts v WHERE campaign = $1 AND (basis < 0 OR basis = $2)")
    .bind(campaign)
    .bind(HANDED_OVER)
    .all::<(i64, i64, i64)>(session)
    .await?;
    let mut heirs = HashMap::<i64, Vec<i64>>::new();
    for &(run, _, from) in &links {
        heirs.entry(from).or_default().push(run);
    }
    let hit = sql("SELECT run FROM verdicts
                   WHERE campaign = $1 AND run IN (SELECT id FROM {batch}) AND basis >= 0 AND basis < $2")
    .bind(campaign)
    .bind(HANDED_OVER)
    .column("id", heirs.keys().copied())
    .all::<(i64,)>(session)
    .await?;

    let (mut founded, mut next) = (HashSet::new(), hit.into_iter().map(|(run,)| run).collect::<Vec<_>>());
    while let Some(run) = next.pop() {
        founded.insert(run);
        next.extend(heirs.remove(&run).unwrap_or_default());
    }
    Ok(links.into_iter().filter(|(.., from)| !founded.contains(from)).map(|(run, basis, _)| (run, basis)).collect())
}
