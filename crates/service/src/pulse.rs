//! Progress, for readiness: a process whose vital loop has stopped getting anywhere is not ready.

use std::env;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::Context as _;

const VARIABLE: &str = "GLASSBOX_STALL_SECONDS";

/// Long enough for a broker or a database to restart.
const DEFAULT_PATIENCE: Duration = Duration::from_mins(5);

static PATIENCE: OnceLock<Duration> = OnceLock::new();
static PULSES: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

/// A worker, and when it last made progress.
type Watch = (&'static str, Weak<Mutex<Instant>>);

/// Kept by a loop for as long as it should be making progress.
#[derive(Debug)]
pub struct Pulse(Arc<Mutex<Instant>>);

impl Pulse {
    /// Starts watching `worker`.
    pub fn new(worker: &'static str) -> Self {
        let last = Arc::new(Mutex::new(Instant::now()));
        let mut pulses = lock(&PULSES);
        pulses.retain(|(_, last)| last.strong_count() > 0);
        pulses.push((worker, Arc::downgrade(&last)));
        Self(last)
    }

    /// Says that a round has ended well, even one that found nothing to do.
    pub fn beat(&self) {
        *lock(&self.0) = Instant::now();
    }
}

pub(crate) fn configure() -> anyhow::Result<()> {
    if let Ok(text) = env::var(VARIABLE) {
        let seconds = text.trim().parse().with_context(|| format!("{VARIABLE} must be a number of seconds"))?;
        PATIENCE.get_or_init(|| Duration::from_secs(seconds));
    }
    Ok(())
}

/// A worker that has made no progress for too long, and for how long.
pub(crate) fn stalled() -> Option<(&'static str, Duration)> {
    let patience = PATIENCE.get().unwrap_or(&DEFAULT_PATIENCE);
    let silence = |(worker, last): &Watch| Some((*worker, lock(&*last.upgrade()?).elapsed()));
    lock(&PULSES).iter().filter_map(silence).find(|(_, silence)| silence > patience)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
