//! Compares the group's offsets with what the brokers still hold.
//!
//! librdkafka moves an offset that is out of range to the earliest event, and tells only its log.
//! Until the next commit, the offset that the brokers keep still shows what was passed over.

use std::ops::Range;
use std::time::Duration;

use rdkafka::consumer::{Consumer as _, StreamConsumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::metadata::MetadataTopic;
use rdkafka::{Offset, TopicPartitionList};

use super::Partition;
use crate::changelog::{Extent, Gap, GapKind};

pub const PATIENCE: Duration = Duration::from_secs(5);

/// One partition as the brokers see it.
pub struct Standing {
    pub partition: Partition,
    committed: Option<i64>,
    held: Range<i64>,
}

impl Standing {
    pub fn gap(&self) -> Option<Gap> {
        let kind = match self.committed {
            None if self.held.start > 0 => GapKind::BeforeStart,
            Some(next) if next < self.held.start => GapKind::Lost,
            Some(next) if next > self.held.end => GapKind::BeyondEnd,
            _ => return None,
        };
        let (topic, partition) = self.partition.clone();
        Some(Gap { kind, topic, partition, expected: self.committed.unwrap_or(0), resumed: self.held.start })
    }

    pub fn extent(&self) -> Extent {
        let (topic, index) = &self.partition;
        Extent { partition: format!("{topic}/{index}"), done: self.committed.unwrap_or(0), end: self.held.end }
    }

    pub fn backlog(&self) -> u64 {
        let next = self.gap().map_or(self.committed.unwrap_or(0), |gap| gap.resumed);
        self.held.end.abs_diff(next)
    }
}

/// Blocks for three round trips, however many the partitions.
pub fn standings(consumer: &StreamConsumer, partitions: Vec<Partition>) -> KafkaResult<Vec<Standing>> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    let ask = |offset| TopicPartitionList::from_topic_map(&partitions.iter().map(|it| (it.clone(), offset)).collect());
    // Read before the end is, so that another member's commit cannot seem to be beyond it.
    let committed = consumer.committed_offsets(ask(Offset::Invalid)?, PATIENCE)?;
    // In a search by time, these two stand for the ends of the log.
    let starts = consumer.offsets_for_times(ask(Offset::Beginning)?, PATIENCE)?;
    let ends = consumer.offsets_for_times(ask(Offset::End)?, PATIENCE)?;
    let standing = |partition: Partition| {
        let end = |answer| offset(answer, &partition)?.ok_or(UNANSWERED);
        Ok(Standing { committed: offset(&committed, &partition)?, held: end(&starts)?..end(&ends)?, partition })
    };
    partitions.into_iter().map(standing).collect()
}

/// The partitions of `topic`, or why the brokers will not serve it. Blocks.
pub fn partitions(consumer: &StreamConsumer, topic: &str) -> KafkaResult<Result<Vec<Partition>, RDKafkaErrorCode>> {
    let metadata = consumer.fetch_metadata(Some(topic), PATIENCE)?;
    let refusal = metadata.topics().iter().find_map(|topic| topic.error().map(Into::into));
    let partitions = metadata.topics().iter().flat_map(MetadataTopic::partitions);
    Ok(refusal.map_or_else(|| Ok(partitions.map(|it| (topic.to_owned(), it.id())).collect()), Err))
}

const UNANSWERED: KafkaError = KafkaError::OffsetFetch(RDKafkaErrorCode::UnknownPartition);

fn offset(answer: &TopicPartitionList, (topic, partition): &Partition) -> KafkaResult<Option<i64>> {
    let element = answer.find_partition(topic, *partition).ok_or(UNANSWERED)?;
    element.error()?;
    Ok(if let Offset::Offset(offset) = element.offset() { Some(offset) } else { None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_offset_outside_the_log_is_a_gap() {
        for (committed, held, kind, backlog) in [
            (None, 0..0, None, 0),
            (None, 0..4, None, 4),
            (None, 3..4, Some(GapKind::BeforeStart), 1),
            (Some(2), 3..3, Some(GapKind::Lost), 0),
            (Some(3), 3..9, None, 6),
            (Some(9), 3..9, None, 0),
            (Some(10), 3..9, Some(GapKind::BeyondEnd), 6),
        ] {
            let standing = Standing { partition: ("topic".to_owned(), 0), committed, held };
            assert_eq!((standing.gap().map(|gap| gap.kind), standing.backlog()), (kind, backlog), "{committed:?}");
        }
    }
}
