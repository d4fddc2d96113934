//! The receipts that replays start from, verified afresh: the database is not taken at its word.

use std::collections::HashMap;

use glassbox_dbom::{Receipt, ReceiptId, TrustMode, TrustPolicy, verify};
use glassbox_replay::Obstacle;
use glassbox_state::{Decision, Store};
use jiff::Timestamp;

use crate::Error;

pub(crate) struct Source {
    pub decision: Decision,
    receipt: Result<Receipt, Obstacle>,
}

impl Source {
    pub fn verified(&self) -> Result<&Receipt, Obstacle> {
        self.receipt.as_ref().map_err(Clone::clone)
    }

    /// Its receipt, if the decision may be run again.
    pub fn replayable(&self) -> Result<&Receipt, Obstacle> {
        let receipt = self.verified()?;
        Obstacle::check(receipt.payload(), &self.decision.unproven).map(|()| receipt)
    }
}

pub(crate) async fn load(
    store: &Store,
    signers: &TrustPolicy,
    ids: &[ReceiptId],
) -> Result<HashMap<ReceiptId, Source>, Error> {
    let bodies = store.receipt_bytes(ids).await?;
    let source = |(id, decision)| {
        let body = bodies.get(&id).map(Vec::as_slice).unwrap_or_default();
        (id, Source { decision, receipt: verified(id, body, signers) })
    };
    Ok(store.decisions(ids).await?.into_iter().map(source).collect())
}

fn verified(id: ReceiptId, body: &[u8], signers: &TrustPolicy) -> Result<Receipt, Obstacle> {
    let verification = verify(body);
    let trust = signers.judge(&verification, TrustMode::Historical, Timestamp::now());
    let receipt = serde_json::from_slice(body).ok().filter(|_| verification.receipt_id == Some(id));
    match receipt {
        Some(receipt) if trust.is_trusted() => Ok(receipt),
        Some(_) => Err(Obstacle::ReceiptUntrusted(trust.failures())),
        None => Err(Obstacle::ReceiptUntrusted("INTEGRITY_INVALID".to_owned())),
    }
}
