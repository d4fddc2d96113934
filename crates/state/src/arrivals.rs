//! Assessing receipts as they are registered, against all that is already known.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::{ReceiptId, Urn};
use glassbox_materiality::subjects::DecisionRef;
use glassbox_materiality::{CampaignId, Change, Reach, Reliance, Settlement, assess};
use jiff::Timestamp;

use crate::findings::{self, Hit, Ledger, Reader};
use crate::receipts::asset_key;
use crate::sql::{Session, sql};
use crate::{Entry, Error, campaigns, decisions, targets, uses};

/// Assesses `fresh` receipts. Those of the runs in `corrected` are not their first.
pub(crate) async fn assess_all(
    session: &mut Session,
    fresh: &[(i64, &Entry)],
    corrected: &BTreeSet<i64>,
) -> Result<(), Error> {
    let mut hits = against_changes(session, fresh).await?;
    hits.retain(|hit| hit.assessment.quarantines());
    let corrections: BTreeMap<_, _> = fresh.iter().copied().filter(|(run, _)| corrected.contains(run)).collect();
    let users = fresh.iter().flat_map(|&(run, entry)| {
        entry.uses.values().map(move |(used, reliance)| (used, reader(run, entry, reliance)))
    });
    let users: Vec<_> = users.collect();
    if users.is_empty() && corrections.is_empty() {
        return findings::record(session, hits).await;
    }
    hold_successors(session, &corrections).await?;

    // Mostly nothing that they name is held, and finding that out keeps no other registration waiting.
    if hits.is_empty() {
        let own: Vec<_> = corrections.values().map(|entry| DecisionRef::Receipt(entry.receipt.id())).collect();
        session.pin_findings().await?;
        if uses::suspects(session, users.iter().map(|(used, _)| *used).chain(&own).collect()).await?.is_empty() {
            return Ok(());
        }
        session.unpin_findings().await?;
    }
    let mut ledger = Ledger::open(session).await?;
    hits.extend(uses::of_users(session, &users).await?);

    // A correction settles nothing. Its receipt is held by whatever holds the run, and is a new name for it.
    let held = sql("SELECT DISTINCT campaign, (SELECT id FROM campaigns WHERE seq = campaign), run, settlement
                    FROM verdicts WHERE run IN (SELECT id FROM {batch})")
    .column("id", corrections.keys().copied())
    .all::<(i64, CampaignId, i64, Settlement)>(session)
    .await?;
    ledger.retag(held.iter().map(|&(_, _, run, _)| run));
    let binding = held.into_iter().filter(|(.., settlement)| *settlement != Settlement::Released);
    hits.extend(uses::followers(session, &binding.map(|(seq, id, run, _)| ((seq, id), run)).collect()).await?);
    ledger.add(session, hits).await?;
    ledger.close(session).await
}

/// Only changes whose window reaches the earliest read are fetched, so old ones cost nothing.
async fn against_changes(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<Vec<Hit>, Error> {
    let mut earliest = BTreeMap::<&Urn, Timestamp>::new();
    for (asset, reliance) in fresh.iter().flat_map(|(_, entry)| entry.exposure()) {
        let since = reliance.since().unwrap_or(Timestamp::MIN);
        earliest.entry(asset).and_modify(|time| *time = since.min(*time)).or_insert(since);
    }
    let rows = sql("SELECT campaign, (SELECT id FROM campaigns WHERE seq = campaign), step, body, span
                    FROM {batch} CROSS JOIN targets WHERE asset = batch.urn AND horizon >= batch.since")
    .column("urn", earliest.keys().map(|asset| asset_key(asset)))
    .column("since", earliest.values().copied())
    .all::<(i64, CampaignId, i64, _, _)>(session)
    .await?;
    let mut targets = HashMap::<_, Vec<_>>::new();
    for (seq, id, step, body, moved) in rows {
        let target = targets::current(body, moved);
        targets.entry(target.asset.clone()).or_default().push(((seq, id), step, target));
    }

    let mut hits = Vec::new();
    for &(run, entry) in fresh {
        for (asset, reliance) in entry.exposure() {
            let Some(targets) = targets.get(asset) else { continue };
            let reader = reader(run, entry, reliance);
            hits.extend(
                targets.iter().map(|(key, step, target)| reader.hit(*key, *step, assess(reliance, key.1, target))),
            );
        }
    }
    Ok(hits)
}

/// If a corrected run was already replayed, that was on less than is now known, so its latest successor is held.
async fn hold_successors(session: &mut Session, corrections: &BTreeMap<i64, &Entry>) -> Result<(), Error> {
    let replayed = sql("SELECT run, successor FROM supersessions WHERE run IN (SELECT id FROM {batch})")
        .column("id", corrections.keys().copied())
        .all::<(i64, ReceiptId)>(session)
        .await?;
    for (run, mut successor) in replayed {
        let latest = loop {
            let decision = decisions::by_receipt(session, &[successor]).await?.remove(&successor);
            let decision = decision.ok_or(Error::Unreadable("successor receipt"))?;
            let Some(next) = decision.recovered_by else { break decision };
            successor = next;
        };
        let hold = Change::hold_successor(successor, latest.ended_at, corrections[&run].receipt.id());
        campaigns::open(session, &[Reach::new(hold)]).await?;
    }
    Ok(())
}

fn reader(run: i64, entry: &Entry, reliance: &Reliance) -> Reader {
    Reader {
        run,
        revision: entry.revision,
        agent: entry.receipt.payload().agent.id.clone(),
        reliance: reliance.clone(),
    }
}
