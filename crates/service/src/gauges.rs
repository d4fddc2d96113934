//! The metrics that describe the whole installation. They are read from the database at each scrape,
//! so every process reports the same, and a dead worker cannot hide its own backlog.

use std::time::Duration;

use glassbox_materiality::{Settlement, State};
use glassbox_state::{Error, Store};
use metrics::gauge;

/// Well within a scrape's own deadline, so that a silent database is reported.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) async fn refresh(store: &Store) {
    let answered = matches!(tokio::time::timeout(PATIENCE, read(store)).await, Ok(Ok(())));
    gauge!("glassbox_database_up").set(u8::from(answered));
    gauge!("glassbox_stalled").set(u8::from(crate::pulse::stalled().is_some()));
}

#[allow(clippy::cast_precision_loss, reason = "a sample is a double")]
async fn read(store: &Store) -> Result<(), Error> {
    for backlog in store.backlog().await? {
        let duty = [("duty", backlog.duty.to_string())];
        gauge!("glassbox_open_obligations", &duty).set(backlog.open as f64);
        gauge!("glassbox_oldest_obligation_age_seconds", &duty).set(backlog.oldest);
    }
    let (now, caught_up) = store.caught_up().await?;
    let lag = caught_up.map_or(f64::INFINITY, |time| now.duration_since(time).as_secs_f64());
    gauge!("glassbox_change_log_lag_seconds").set(lag);

    let shares = store.overall_shares().await?;
    for state in [State::Stale, State::AtRisk, State::Unknown] {
        let held = shares.iter().filter(|share| share.settlement == Settlement::Open && share.reason.state() == state);
        let held: u64 = held.map(|share| share.decisions).sum();
        gauge!("glassbox_held_decisions", "state" => state.to_string()).set(held as f64);
    }
    Ok(())
}
