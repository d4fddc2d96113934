//! Change intake. An event is acknowledged only after what it means is durable.
//!
//! What cannot be read, or is gone from the log, is recorded in its place and blocks nothing. The
//! assets that decisions depend on are then compared with the catalog, to find what it would have said.

use std::time::Duration;

use glassbox_datahub::changelog::{ChangeLog, Decoder, Delivery, Event, Gap, GapKind, Unreadable};
use glassbox_publisher::Publisher;
use glassbox_state::{Miss, Store};
use jiff::Timestamp;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::progress::Reporter;
use crate::{Error, observe};

const SETBACK: Duration = Duration::from_secs(1);

/// What became of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Fate {
    Recorded,
    Ignored,
    SetAside,
}

/// Records the changes in `log` until `stop`.
pub async fn intake(publisher: &Publisher, log: &mut impl ChangeLog, mut decoder: Decoder, stop: &CancellationToken) {
    // Safe to cancel anywhere: what is not acknowledged comes again, and recording it twice changes nothing.
    let pulse = glassbox_service::Pulse::new("intake");
    let forever = async {
        let mut reporter = Reporter::default();
        loop {
            let delivery = match log.receive().await {
                Ok(delivery) => delivery,
                Err(error) => {
                    setback(&error.into()).await;
                    continue;
                }
            };
            // Going on to later records would let their acknowledgement cover these.
            while let Err(error) = record(publisher, &mut decoder, &delivery).await {
                setback(&error).await;
            }
            match log.acknowledge().await {
                Ok(()) => pulse.beat(),
                Err(error) => setback(&error.into()).await,
            }
            if let Some((asked, extents)) = delivery.extents
                && let Err(error) = reporter.report(publisher.store(), asked, extents).await
            {
                setback(&error.into()).await;
            }
        }
    };
    stop.run_until_cancelled(forever).await;
}

async fn record(publisher: &Publisher, decoder: &mut Decoder, delivery: &Delivery) -> Result<(), Error> {
    let Delivery { records, gaps, backlog, .. } = delivery;
    record_misses(publisher.store(), &gaps.iter().map(passed_over).collect::<Vec<_>>()).await?;
    if !records.is_empty() {
        let positions = records.iter().map(|record| &*record.position);
        take_in(publisher, positions.zip(decoder.decode(records, Event::may_matter).await?).collect()).await?;
    }
    if let Some(backlog) = backlog {
        metrics::gauge!("glassbox_change_log_backlog").set(u32::try_from(*backlog).unwrap_or(u32::MAX));
        metrics::gauge!("glassbox_change_log_checked_timestamp_seconds")
            .set(Timestamp::now().as_duration().as_secs_f64());
    }
    Ok(())
}

/// Makes events durable, each with its position in the log. Returns their fates, in no order.
pub(crate) async fn take_in(
    publisher: &Publisher,
    arrivals: Vec<(&str, Result<Event, Unreadable>)>,
) -> Result<Vec<Fate>, Error> {
    let (mut positions, mut events, mut misses, mut fates) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (position, event) in arrivals {
        match event {
            Ok(event) => {
                positions.push(position);
                events.push(event);
            }
            Err(cause) => misses.push(set_aside(position, cause.0)),
        }
    }
    for ((position, event), meaning) in positions.iter().zip(&events).zip(observe(publisher, &events).await?) {
        match meaning {
            Ok(bears) => fates.push(if bears { Fate::Recorded } else { Fate::Ignored }),
            Err(cause) => {
                let [aspect, entity] = [&event.aspect_name, &event.entity_urn].map(|it| it.as_deref().unwrap_or("?"));
                misses.push(set_aside(position, format!("{aspect:.100} of {entity:.600}: {cause}")));
            }
        }
    }
    record_misses(publisher.store(), &misses).await?;
    fates.extend(misses.iter().map(|_| Fate::SetAside));
    for position in positions {
        tracing::debug!(position, "took in an event");
    }
    for fate in [Fate::Recorded, Fate::Ignored, Fate::SetAside] {
        let count = fates.iter().filter(|it| **it == fate).count();
        metrics::counter!("glassbox_change_events_total", "result" => <&str>::from(fate)).increment(count as u64);
    }
    Ok(fates)
}

async fn record_misses(store: &Store, misses: &[Miss]) -> Result<(), Error> {
    if misses.is_empty() {
        return Ok(());
    }
    for kind in store.record_misses(misses).await? {
        metrics::counter!("glassbox_missed_events_total", "kind" => kind).increment(1);
    }
    for Miss { kind, position, cause } in misses {
        tracing::warn!(kind, position, cause, "the change log was not read in full; `glassbox events` lists where");
    }
    // Even if none is new: the process may have died here before.
    Ok(store.request_sweep().await?)
}

fn set_aside(position: &str, cause: String) -> Miss {
    Miss { kind: "UNREADABLE".to_owned(), position: position.to_owned(), cause }
}

fn passed_over(gap: &Gap) -> Miss {
    let kind = match gap.kind {
        GapKind::Lost => "LOST",
        GapKind::BeforeStart => "BEFORE_START",
        GapKind::BeyondEnd => "BEYOND_END",
    };
    Miss { kind: kind.to_owned(), position: gap.position(), cause: gap.to_string() }
}

pub(crate) fn report(error: &Error) {
    tracing::warn!(worker = "intake", "{error}; will try again");
    metrics::counter!("glassbox_worker_failures_total", "worker" => "intake").increment(1);
}

async fn setback(error: &Error) {
    report(error);
    sleep(SETBACK).await;
}
