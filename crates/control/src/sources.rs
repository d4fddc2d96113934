//! The receipts that replays start from, verified afresh: the database is not taken at its word.

use std::collections::HashMap;

use glassbox_dbom::{Receipt, ReceiptId, TrustMode, TrustPolicy, verify};
use glassbox_replay::Obstacle;
use glassbox_state::{Decision, Store};
use glassbox_values::{ValueError, ValueStore};
use jiff::Timestamp;

use crate::Error;

pub(crate) struct Source {
    pub decision: Decision,
    pub receipt: Result<Receipt, Obstacle>,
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

/// Uses the value store on a thread that may block. A slow store must not stop the task that keeps the leases.
pub(crate) async fn with_values<T: Send + 'static>(
    values: &ValueStore,
    work: impl FnOnce(&ValueStore) -> T + Send + 'static,
) -> T {
    let values = values.clone();
    tokio::task::spawn_blocking(move || work(&values)).await.expect("the value store does not panic")
}

/// What the agent is given for one bundle. A store that is down is an error, and no fault of the decision.
pub(crate) fn request(
    values: &ValueStore,
    bundle: &glassbox_replay::Bundle,
    source: &Receipt,
) -> Result<Result<serde_json::Value, Obstacle>, ValueError> {
    let mut outage = None;
    let request = bundle.request(source.payload(), |digest| {
        values.get(digest).map_err(|error| {
            let obstacle = Obstacle::ValueUnavailable(error.to_string());
            outage = Some(error).filter(|error| matches!(error, ValueError::Unusable { .. }));
            obstacle
        })
    });
    outage.map_or(Ok(request), Err)
}
