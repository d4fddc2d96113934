//! From change-log events to durable changes.

use glassbox_datahub::changelog::{Event, Unreadable};
use glassbox_publisher::Publisher;

use crate::Error;

/// Makes what `events` mean durable. Says for each whether it bore on decisions, or why it cannot be read.
/// Giving an event again changes nothing.
pub async fn observe(publisher: &Publisher, events: &[Event]) -> Result<Vec<Result<bool, Unreadable>>, Error> {
    let changes: Vec<_> = events.iter().map(Event::change).collect();
    publisher.store().record_changes(&changes.iter().flatten().flatten().cloned().collect::<Vec<_>>()).await?;
    Ok(changes.into_iter().map(|change| change.map(|change| change.is_some())).collect())
}
