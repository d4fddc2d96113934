//! What an operator can do about decisions: declare a change, hold them, and release them. The
//! reconcilers and the command line both come here.

use std::collections::BTreeMap;

use glassbox_dbom::{Name, ReceiptId};
use glassbox_materiality::{CampaignId, Change, Hold, Reach, Tally};
use glassbox_publisher::Publisher;
use glassbox_replay::{Release, ReleaseDenial};
use glassbox_service::PolicyFile;
use glassbox_state::Store;
use jiff::Timestamp;

use crate::{Error, reach};

/// A hold names a receipt that is not here.
#[derive(Debug, thiserror::Error)]
#[error("this installation has no receipt {}", .0.map(|id| id.to_string()).unwrap_or_default())]
pub struct UnknownReceipt(Option<ReceiptId>);

/// Starts the campaign of a change that DataHub cannot see. Declaring it again changes nothing.
pub async fn declare(publisher: &Publisher, change: Change) -> Result<CampaignId, Error> {
    let id = change.campaign();
    if !publisher.store().knows(id).await? {
        publisher.store().record_changes(reach::of(publisher.datahub(), vec![change]).await?, &[]).await?;
    }
    Ok(id)
}

/// What declaring `change` would hold, by agent. Nothing is stored.
pub async fn predict(publisher: &Publisher, change: Change) -> Result<BTreeMap<Name, Tally>, Error> {
    let Some(reach) = reach::of(publisher.datahub(), vec![change]).await?.pop() else { return Ok(BTreeMap::new()) };
    Ok(publisher.store().predict(&reach).await?)
}

/// Holds decisions. The same hold for the same reason is the same campaign.
pub async fn hold(store: &Store, hold: Hold, reason: String) -> Result<Result<CampaignId, UnknownReceipt>, Error> {
    let change = match hold {
        Hold::Agent { agent, since, until } => Some(Change::hold_agent(&agent, since, until, reason)),
        Hold::Receipts(receipts) => {
            let known = store.decisions(&receipts.iter().copied().collect::<Vec<_>>()).await?;
            if let Some(unknown) = receipts.iter().find(|id| !known.contains_key(id)) {
                return Ok(Err(UnknownReceipt(Some(*unknown))));
            }
            let latest = known.values().map(|decision| decision.ended_at).max();
            latest.and_then(|latest| Change::hold_receipts(receipts, latest, reason))
        }
    };
    let Some(change) = change else { return Ok(Err(UnknownReceipt(None))) };
    let id = change.campaign();
    if !store.knows(id).await? {
        store.record_changes(vec![Reach::new(change)], &[]).await?;
    }
    Ok(Ok(id))
}

/// Lifts what a signed release covers. One that was applied stays applied, whatever becomes of its keys.
pub async fn release(
    store: &Store,
    approvers: &PolicyFile,
    release: &Release,
) -> Result<Result<(), ReleaseDenial>, Error> {
    if store.is_released(release).await? {
        return Ok(Ok(()));
    }
    let outcome = match release.authorize(store.installation(), &approvers.load()?, Timestamp::now()) {
        Ok(waiver) => store.lift(&waiver).await?,
        Err(denial) => Err(denial),
    };
    if let Err(denial) = &outcome {
        store.audit(release.terms.campaign, "RELEASE_DENIED", &denial.to_string()).await?;
    }
    Ok(outcome)
}
