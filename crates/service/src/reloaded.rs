//! Files that may be replaced while a server runs, and are needed too often to read at each use.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const FRESH: Duration = Duration::from_secs(1);

/// A value that is at most a second old.
pub struct Reloaded<T> {
    latest: Mutex<(Instant, T)>,
    reload: Box<dyn Fn(&T) -> T + Send + Sync>,
}

impl<T: Clone> Reloaded<T> {
    /// Starts with `first`. `reload` is given the value that it replaces.
    pub fn new(first: T, reload: impl Fn(&T) -> T + Send + Sync + 'static) -> Self {
        Self { latest: Mutex::new((Instant::now(), first)), reload: Box::new(reload) }
    }

    /// The value.
    pub fn get(&self) -> T {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.0.elapsed() >= FRESH {
            *latest = (Instant::now(), (self.reload)(&latest.1));
        }
        latest.1.clone()
    }
}

impl<T> fmt::Debug for Reloaded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reloaded").finish_non_exhaustive()
    }
}
