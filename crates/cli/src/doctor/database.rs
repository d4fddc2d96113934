//! The database, and what it says of the workers.

use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use glassbox_service::StateArgs;
use glassbox_state::{Duty, Store};
use jiff::{SignedDuration, Timestamp};

use super::report::{Check, Report};

const MAX_SKEW: SignedDuration = SignedDuration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_mins(5);

const OPENS: Check =
    Check::vital("database", "Check the connection string, the network and the password, and run `glassbox migrate`.");
const DURABLE: Check =
    Check::vital("database.durability", "Connect to the primary, and turn fsync and synchronous_commit on.");
const CLOCK: Check =
    Check::advisory("database.clock", "Synchronise the clocks: a read's time decides whether a change hits it.");
const OUTBOXES: Check =
    Check::advisory("database.outboxes", "See that the operator runs, and mend the cause that is shown.");
const INTAKE: Check = Check::advisory(
    "database.intake",
    "See that the operator runs and can read the change log. Until then the gate cannot say yes.",
);

pub async fn check(report: &mut Report, state: &StateArgs) {
    let describe = |store: &Store| format!("installation {}", store.installation());
    let Some(store) = report.take(&OPENS, state.open().await, describe) else { return };
    report.judge(&DURABLE, durable(&store).await);
    report.judge(&CLOCK, clock(&store).await);
    report.judge(&OUTBOXES, outboxes(&store).await);
    report.judge(&INTAKE, intake(&store).await);
}

async fn durable(store: &Store) -> anyhow::Result<&'static str> {
    let settings = store.unsafe_settings().await?;
    ensure!(settings.is_empty(), "it runs with {}", settings.join(", "));
    Ok("commits are taken, and reach the disk")
}

async fn clock(store: &Store) -> anyhow::Result<&'static str> {
    let (before, theirs, after) = (Timestamp::now(), store.now().await?, Timestamp::now());
    let skew = before.duration_since(theirs).max(theirs.duration_since(after));
    ensure!(skew <= MAX_SKEW, "it is {} s from this machine's", skew.as_secs());
    Ok("it agrees with this machine's")
}

async fn outboxes(store: &Store) -> anyhow::Result<String> {
    let backlogs = store.backlog().await?;
    // A replay takes as long as its plan does, and a sweep as long as the store is large.
    if let Some(late) =
        backlogs.iter().find(|it| it.oldest > MAX_WAIT && !matches!(it.duty, Duty::Replay | Duty::Repair))
    {
        let cause = late.last_error.as_deref().unwrap_or("no worker has reported on it");
        bail!("{} work has waited for {} s: {cause}", late.duty, late.oldest.as_secs());
    }
    Ok(format!("{} obligations are open, and none is overdue", backlogs.iter().map(|it| it.open).sum::<u64>()))
}

async fn intake(store: &Store) -> anyhow::Result<String> {
    let (now, caught_up) = store.caught_up().await?;
    let lag = now.duration_since(caught_up.context("the change log has never been read to its end")?).unsigned_abs();
    ensure!(lag <= MAX_WAIT, "the change log was last read to its end {} s ago", lag.as_secs());
    Ok(format!("changes are recorded up to {} s ago", lag.as_secs()))
}
