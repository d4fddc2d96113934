//! Change intake. An event is acknowledged only after what it means is durable.

use std::time::Duration;

use glassbox_datahub::changelog::{ChangeLog, Decoder, Record};
use glassbox_publisher::Publisher;
use glassbox_state::UnreadableEvent;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Error;

const SETBACK: Duration = Duration::from_secs(1);

/// Records the changes in `log` until `stop`.
pub async fn intake(publisher: &Publisher, log: &mut impl ChangeLog, mut decoder: Decoder, stop: &CancellationToken) {
    // Safe to cancel anywhere: what is not acknowledged comes again, and recording it twice changes nothing.
    let forever = async {
        loop {
            let records = match log.receive().await {
                Ok(records) => records,
                Err(error) => {
                    setback(&error.into()).await;
                    continue;
                }
            };
            // Going on to later records would let their acknowledgement cover these.
            while let Err(error) = record(publisher.store(), &mut decoder, &records).await {
                setback(&error).await;
            }
            if let Err(error) = log.acknowledge().await {
                setback(&error.into()).await;
            }
        }
    };
    stop.run_until_cancelled(forever).await;
}

async fn record(store: &glassbox_state::Store, decoder: &mut Decoder, records: &[Record]) -> Result<(), Error> {
    let (mut changes, mut unreadable) = (Vec::new(), Vec::new());
    for (record, event) in records.iter().zip(decoder.decode(records).await?) {
        match event.and_then(|event| event.change()) {
            Ok(change) => changes.extend(change),
            Err(cause) => {
                tracing::warn!(position = record.position, "an event is set aside: {cause}");
                let (position, body) = (record.position.clone(), record.framed.clone());
                unreadable.push(UnreadableEvent { position, cause: cause.to_string(), body });
            }
        }
    }
    if !unreadable.is_empty() {
        store.set_aside(&unreadable).await?;
    }
    let new = store.record_changes(&changes).await?;
    let ignored = records.len() - new - unreadable.len();
    for (result, count) in [("recorded", new), ("ignored", ignored), ("set_aside", unreadable.len())] {
        metrics::counter!("glassbox_change_events_total", "result" => result).increment(count as u64);
    }
    Ok(())
}

async fn setback(error: &Error) {
    tracing::warn!(worker = "intake", "{error}; will try again");
    metrics::counter!("glassbox_worker_failures_total", "worker" => "intake").increment(1);
    sleep(SETBACK).await;
}
