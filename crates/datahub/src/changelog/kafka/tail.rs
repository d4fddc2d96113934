//! Following the end of the log from outside the group, so that no offset moves and nothing rebalances.

use std::sync::Arc;

use rdkafka::consumer::{Consumer as _, StreamConsumer};
use rdkafka::error::KafkaResult;
use rdkafka::metadata::{MetadataPartition, MetadataTopic};
use rdkafka::{Offset, TopicPartitionList};

use super::survey::PATIENCE;
use super::{KafkaSettings, Taken, aside, unavailable};
use crate::changelog::{Record, Subscription, Unavailable};

/// A reader of the versioned topic that began at its end.
pub struct KafkaTail(Arc<StreamConsumer>);

impl KafkaTail {
    /// Begins to follow. Returns whether each of the two topics is there, too.
    pub async fn open(settings: &KafkaSettings, subscription: &Subscription) -> Result<(Self, [bool; 2]), Unavailable> {
        let consumer: Arc<StreamConsumer> = Arc::new(settings.config(subscription).create().map_err(unavailable)?);
        let [versioned, timeseries] = subscription.topics().map(str::to_owned);
        let follow = move |consumer: &StreamConsumer| {
            let partitions = |topic: &str| {
                let metadata = consumer.fetch_metadata(Some(topic), PATIENCE)?;
                KafkaResult::Ok(
                    metadata
                        .topics()
                        .iter()
                        .flat_map(MetadataTopic::partitions)
                        .map(MetadataPartition::id)
                        .collect::<Vec<_>>(),
                )
            };
            let mut ends = TopicPartitionList::new();
            for partition in partitions(&versioned)? {
                let (_, end) = consumer.fetch_watermarks(&versioned, partition, PATIENCE)?;
                ends.add_partition_offset(&versioned, partition, Offset::Offset(end))?;
            }
            if ends.count() > 0 {
                // Asked only to learn that the group may be used.
                consumer.committed_offsets(ends.clone(), PATIENCE)?;
                consumer.assign(&ends)?;
            }
            Ok([ends.count() > 0, !partitions(&timeseries)?.is_empty()])
        };
        let present = aside(Arc::clone(&consumer), follow).await.map_err(unavailable)?;
        Ok((Self(consumer), present))
    }

    /// Waits for the next record.
    pub async fn records(&mut self) -> Result<Vec<Record>, Unavailable> {
        let mut taken = Taken::default();
        taken.add(&self.0.recv().await.map_err(unavailable)?);
        Ok(taken.records)
    }
}
