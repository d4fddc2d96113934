//! Following the end of the queue from outside the group. It only reads.

use tokio::time::sleep;

use super::tables::{Partition, Tables};
use super::{IDLE, PgQueue, PgQueueSettings, patiently, unpack};
use crate::changelog::gap::position;
use crate::changelog::{Record, Subscription, Unavailable};

/// A reader of the versioned topic that began at its end.
pub struct PgQueueTail {
    tables: Tables,
    /// The offset of each is the tail's own.
    partitions: Vec<Partition>,
}

impl PgQueueTail {
    /// Begins to follow. Returns whether each of the two topics is there, too.
    pub async fn open(settings: PgQueueSettings, subscription: Subscription) -> Result<(Self, [bool; 2]), Unavailable> {
        let PgQueue { tables, subscription, .. } = PgQueue::subscribe(settings, subscription)?;
        let mut partitions = patiently("read", tables.ends(subscription.topics())).await?;
        let present = subscription.topics().map(|topic| partitions.iter().any(|partition| partition.topic == topic));
        partitions.retain(|partition| partition.topic == subscription.versioned_topic);
        Ok((Self { tables, partitions }, present))
    }

    /// Waits a little, and returns the next records, if there are any.
    pub async fn records(&mut self) -> Result<Vec<Record>, Unavailable> {
        sleep(IDLE).await;
        let mut records = Vec::new();
        for partition in &mut self.partitions {
            for message in patiently("read", self.tables.peek(partition)).await? {
                partition.offset = message.sequence;
                let position = position(&partition.topic, partition.index, message.sequence);
                records.push(Record { position, framed: unpack(message) });
            }
        }
        Ok(records)
    }
}
