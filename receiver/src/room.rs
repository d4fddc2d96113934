//! The memory and the rate that requests share.
//!
//! A request is charged for bytes as they arrive, never for those it announces, so a slow sender holds
//! only what it has sent. Nothing waits for room: a request that does not fit is refused at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use glassbox_dbom::KeyId;

use crate::Limits;
use crate::server::Rejection;

/// What a request is taken to cost before any of its body has come.
const REQUEST_BYTES: usize = 4 << 10;

/// A key that has been quiet may send this long's worth of requests at once.
const BURST: Duration = Duration::from_secs(1);

pub(crate) struct Room {
    capacity: usize,
    /// The time that one request uses up, of its key's rate.
    interval: Duration,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    bytes: usize,
    accounts: HashMap<Option<KeyId>, Account>,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    /// When its requests so far will have been paid for.
    clear_at: Option<Instant>,
}

/// One request's part of the memory, which is given back when this is dropped.
pub(crate) struct Hold {
    room: Arc<Room>,
    key: Option<KeyId>,
    bytes: usize,
}

impl Room {
    pub fn new(limits: &Limits) -> Arc<Self> {
        let interval = Duration::from_secs(1) / limits.max_requests_per_second.get();
        Arc::new(Self { capacity: limits.max_memory_bytes, interval, ledger: Mutex::default() })
    }

    /// Lets in one more request of `key`.
    pub fn enter(self: &Arc<Self>, key: Option<&KeyId>) -> Result<Hold, Rejection> {
        self.pace(key, Instant::now())?;
        let mut hold = Hold { room: self.clone(), key: key.cloned(), bytes: 0 };
        hold.cover(0).map(|()| hold)
    }

    fn pace(&self, key: Option<&KeyId>, now: Instant) -> Result<(), Rejection> {
        let mut ledger = self.ledger();
        let account = ledger.accounts.entry(key.cloned()).or_default();
        let clear_at = account.clear_at.map_or(now, |time| time.max(now)) + self.interval;
        if clear_at > now + BURST {
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, "this key sends too many requests a second"));
        }
        account.clear_at = Some(clear_at);
        Ok(())
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hold {
    /// Grows to cover `content` bytes. One key may have half of the room, so that it cannot shut out the others.
    pub fn cover(&mut self, content: usize) -> Result<(), Rejection> {
        let (more, share) = ((REQUEST_BYTES + content).saturating_sub(self.bytes), self.room.capacity / 2);
        if self.bytes + more > share {
            let message = format!("the request needs more than {share} bytes of memory; send smaller batches");
            return Err(Rejection(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let Ledger { bytes, accounts } = &mut *self.room.ledger();
        let account = accounts.entry(self.key.clone()).or_default();
        if account.bytes + more > share {
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, "this key has too much in flight"));
        }
        if *bytes + more > self.room.capacity {
            return Err(Rejection::unavailable("the receiver's memory for requests is full"));
        }
        for total in [bytes, &mut account.bytes, &mut self.bytes] {
            *total += more;
        }
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut ledger = self.room.ledger();
        ledger.bytes -= self.bytes;
        ledger.accounts.entry(self.key.take()).or_default().bytes -= self.bytes;
    }
}
