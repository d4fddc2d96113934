//! A decision that used another follows it into quarantine, whichever of the two is known first.
//!
//! Findings are added under the shared lock, and a receipt that uses a decision is registered under
//! the barrier. So one of the two always sees the other.

use std::collections::{BTreeSet, HashMap};

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::subjects::{self, DecisionRef};
use glassbox_materiality::{CampaignId, assess_use};

use crate::Error;
use crate::findings::{CampaignKey, Hit, Reader};
use crate::receipts::asset_key;
use crate::sql::{Json, Session, sql};

/// The verdicts on the decisions that used `held`, each a campaign and a run.
pub(crate) async fn followers(session: &mut Session, held: BTreeSet<(CampaignKey, i64)>) -> Result<Vec<Hit>, Error> {
    let names = sql("SELECT run, id, (SELECT run_id FROM runs WHERE seq = run) FROM receipts WHERE run IN (SELECT wanted FROM {batch})")
        .column("wanted", held.iter().map(|(_, run)| *run))
        .all::<(i64, ReceiptId, Name)>(session)
        .await?;
    let urns = names
        .iter()
        .flat_map(|(run, id, run_id)| [subjects::receipt(*id), subjects::run(run_id)].map(|urn| (*run, urn)));
    let keys: BTreeSet<_> = urns.map(|(run, urn)| (asset_key(&urn), run)).collect();
    let rows = sql("SELECT batch.used, run, revision, (SELECT agent FROM runs WHERE seq = d.run), reliance
                    FROM {batch} CROSS JOIN dependencies d
                    WHERE asset = batch.urn AND NOT EXISTS (SELECT 1 FROM supersessions WHERE run = d.run)")
    .column("urn", keys.iter().map(|(key, _)| key.clone()))
    .column("used", keys.iter().map(|(_, run)| *run))
    .all(session)
    .await?;

    let mut users = HashMap::<i64, Vec<Reader>>::new();
    for (used, run, revision, agent, Json(reliance)) in rows {
        users.entry(used).or_default().push(Reader { run, revision, agent, reliance });
    }
    let verdicts = |(campaign, used): (CampaignKey, i64)| {
        users.get(&used).into_iter().flatten().map(move |user| follow(user, campaign, used))
    };
    Ok(held.into_iter().flat_map(verdicts).collect())
}

/// The verdicts on new receipts, for what is held against the decisions that they used. A decision that
/// an operator has released may be used again; one that was replaced may not.
pub(crate) async fn of_users(session: &mut Session, users: &[(DecisionRef, Reader)]) -> Result<Vec<Hit>, Error> {
    let (receipts, runs): (Vec<_>, Vec<_>) = (users.iter())
        .map(|(used, _)| match used {
            DecisionRef::Receipt(id) => (Some(*id), None),
            DecisionRef::Run(run_id) => (None, Some(run_id.clone())),
        })
        .unzip();
    let rows = sql("SELECT DISTINCT batch.place, campaign, (SELECT id FROM campaigns WHERE seq = campaign), run
                    FROM {batch} CROSS JOIN verdicts
                    WHERE settlement <> 'RELEASED' AND run = coalesce(
                        (SELECT run FROM receipts WHERE id = batch.used_receipt),
                        (SELECT seq FROM runs WHERE run_id = batch.used_run))")
    .column("place", 0..users.len())
    .column("used_receipt", receipts)
    .column("used_run", runs)
    .all::<(usize, i64, CampaignId, i64)>(session)
    .await?;
    Ok(rows.into_iter().map(|(place, seq, id, used)| follow(&users[place].1, (seq, id), used)).collect())
}

fn follow(user: &Reader, campaign: CampaignKey, used: i64) -> Hit {
    user.hit(campaign, -used, assess_use(&user.reliance, campaign.1))
}
