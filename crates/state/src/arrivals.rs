//! Assessing receipts as they are registered, against all that is already known.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::{ReceiptId, Urn};
use glassbox_materiality::subjects::DecisionRef;
use glassbox_materiality::{CampaignId, Change, Reach, Reliance, Target, assess};
use jiff::Timestamp;

use crate::findings::{self, Hit, Reader};
use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};
use crate::{Entry, Error, campaigns, decisions, scan, uses};

pub(crate) async fn assess_all(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<(), Error> {
    let mut hits = against_changes(session, fresh).await?;
    let users = fresh.iter().flat_map(|&(run, entry)| {
        let used = entry.index.iter().filter_map(|(asset, reliance)| Some((DecisionRef::of(asset)?, reliance)));
        used.map(move |(decision, reliance)| (decision, reader(run, entry, reliance)))
    });
    hits.extend(uses::of_users(session, &users.collect::<Vec<_>>()).await?);
    hits.extend(after_corrections(session, fresh).await?);
    findings::record(session, hits).await
}

/// Only changes whose window reaches the earliest read are fetched, so old ones cost nothing.
async fn against_changes(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<Vec<Hit>, Error> {
    let mut earliest = BTreeMap::<&Urn, Timestamp>::new();
    for (asset, reliance) in fresh.iter().flat_map(|(_, entry)| entry.exposure()) {
        let since = reliance.since().unwrap_or(Timestamp::MIN);
        earliest.entry(asset).and_modify(|time| *time = since.min(*time)).or_insert(since);
    }
    let rows = sql("SELECT campaign, (SELECT id FROM campaigns WHERE seq = campaign), step, horizon, body
                    FROM {batch} CROSS JOIN targets WHERE asset = batch.urn AND horizon >= batch.since")
    .column("urn", earliest.keys().map(|asset| asset_key(asset)))
    .column("since", earliest.values().copied())
    .all::<(i64, CampaignId, i64, i64, Json<Target>)>(session)
    .await?;
    let mut targets = HashMap::<_, Vec<_>>::new();
    for (seq, id, step, horizon, Json(target)) in rows {
        targets.entry(target.asset.clone()).or_default().push(((seq, id), step, scan::until(target, horizon)));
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

/// A correction settles nothing. Its receipt is held by whatever holds the run, and if the run was
/// already replayed, on less than is now known, its successor is held.
async fn after_corrections(session: &mut Session, fresh: &[(i64, &Entry)]) -> Result<Vec<Hit>, Error> {
    let held = sql("SELECT DISTINCT campaign, (SELECT id FROM campaigns WHERE seq = campaign), run, settlement,
                        (SELECT successor FROM supersessions WHERE run = verdicts.run)
                    FROM verdicts WHERE run IN (SELECT id FROM {batch})")
    .column("id", fresh.iter().map(|(run, _)| *run))
    .all::<(i64, CampaignId, i64, String, Option<ReceiptId>)>(session)
    .await?;
    findings::request_writeback(session, held.iter().map(|row| row.2).collect(), Vec::new()).await?;

    let replayed: BTreeSet<_> = held.iter().filter_map(|(.., run, _, successor)| Some((*run, (*successor)?))).collect();
    for (run, mut successor) in replayed {
        let latest = loop {
            let decision = decisions::by_receipt(session, &[successor]).await?.remove(&successor);
            let decision = decision.ok_or(Error::Unreadable("successor receipt"))?;
            let Some(next) = decision.recovered_by else { break decision };
            successor = next;
        };
        let correction = fresh.iter().find(|(seq, _)| *seq == run).map(|(_, entry)| entry.receipt.id().to_string());
        let reason = format!("its source was corrected by {} after the replay", correction.unwrap_or_default());
        let hold = Change::hold_receipts([successor].into(), latest.ended_at, reason).map(Reach::new);
        campaigns::open(session, hold.as_slice()).await?;
    }
    let binding = held.into_iter().filter(|(.., settlement, _)| settlement != "RELEASED");
    uses::followers(session, binding.map(|(seq, id, run, ..)| ((seq, id), run)).collect()).await
}

fn reader(run: i64, entry: &Entry, reliance: &Reliance) -> Reader {
    Reader {
        run,
        revision: entry.revision,
        agent: entry.receipt.payload().agent.id.clone(),
        reliance: reliance.clone(),
    }
}
