//! The change log on Kafka. Offsets move only when acknowledged, by a synchronous commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use rdkafka::consumer::{CommitMode, Consumer as _, StreamConsumer};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, Message as _, Offset, TopicPartitionList};

use super::{ChangeLog, Record, Unavailable};

const MAX_BATCH_RECORDS: usize = 1000;
const MAX_BATCH_BYTES: usize = 8 << 20;

/// Where the log is, and who reads it.
#[derive(Clone)]
pub struct KafkaSettings {
    /// The brokers.
    pub bootstrap_servers: String,
    /// The topic.
    pub topic: String,
    /// The consumer group. Two installations must not share one, or each sees half of the changes.
    pub pipeline_name: String,
    /// Further librdkafka properties, for TLS and SASL.
    pub properties: Vec<(String, String)>,
}

impl KafkaSettings {
    /// Reads `key=value` lines, with `#` for comments. An error never quotes a line, which may hold a password.
    pub fn parse_properties(text: &str) -> Result<Vec<(String, String)>, Unavailable> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let property = |(line, number): (&str, u32)| match line.split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), value.trim().to_owned())),
            None => Err(Unavailable(format!("line {number} is not key=value"))),
        };
        lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(property).collect()
    }
}

/// A member of the consumer group.
pub struct Kafka {
    consumer: Arc<StreamConsumer>,
    unacknowledged: HashMap<(String, i32), i64>,
}

impl Kafka {
    /// Joins the group. A new group starts at the earliest event.
    pub fn subscribe(settings: &KafkaSettings) -> Result<Self, Unavailable> {
        let mut config = ClientConfig::new();
        // The default would buffer 64 MiB, and wait 45 s for a killed member's partitions.
        config.set("queued.max.messages.kbytes", "16384").set("session.timeout.ms", "10000");
        config.extend(settings.properties.iter().cloned());
        // Set last, as delivery depends on them.
        config
            .set("bootstrap.servers", &settings.bootstrap_servers)
            .set("group.id", &settings.pipeline_name)
            .set("enable.auto.commit", "false")
            .set("auto.offset.reset", "earliest");
        let consumer: StreamConsumer = config.create().map_err(unavailable)?;
        consumer.subscribe(&[&settings.topic]).map_err(unavailable)?;
        Ok(Self { consumer: Arc::new(consumer), unacknowledged: HashMap::new() })
    }

    /// Leaves the group. Closing can hang during a rebalance, so it gets a thread and a deadline.
    pub async fn close(self) {
        let (closed, wait) = tokio::sync::oneshot::channel::<()>();
        std::thread::spawn(move || drop((self, closed)));
        let _late = tokio::time::timeout(Duration::from_secs(5), wait).await;
    }
}

impl ChangeLog for Kafka {
    async fn receive(&mut self) -> Result<Vec<Record>, Unavailable> {
        let mut next = Some(self.consumer.recv().await.map_err(unavailable)?);
        let (mut records, mut bytes) = (Vec::new(), 0);
        while let Some(message) = next.take() {
            let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
            self.unacknowledged.insert((topic.to_owned(), partition), offset + 1);
            let framed = message.payload().unwrap_or_default().to_vec();
            bytes += framed.len();
            records.push(Record { position: format!("{topic}/{partition}/{offset}"), framed });
            if records.len() < MAX_BATCH_RECORDS && bytes < MAX_BATCH_BYTES {
                next = self.consumer.recv().now_or_never().and_then(Result::ok);
            }
        }
        Ok(records)
    }

    async fn acknowledge(&mut self) -> Result<(), Unavailable> {
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), next) in self.unacknowledged.drain() {
            offsets.add_partition_offset(&topic, partition, Offset::Offset(next)).map_err(unavailable)?;
        }
        let consumer = Arc::clone(&self.consumer);
        let (done, outcome) = tokio::sync::oneshot::channel();
        // Not the runtime's blocking pool, which shutdown would wait for while a broker is down.
        std::thread::spawn(move || done.send(consumer.commit(&offsets, CommitMode::Sync)));
        outcome.await.unwrap_or(Err(KafkaError::Canceled)).map_err(unavailable)
    }
}

fn unavailable(error: KafkaError) -> Unavailable {
    Unavailable(match error {
        // This variant's own message would repeat the value, which may be a password.
        KafkaError::ClientConfig(_, _, property, _) => {
            format!("Kafka property {property} is unknown or has a bad value")
        }
        other => format!("Kafka is unavailable: {other}"),
    })
}
