//! Copies the change log to Kafka, with the producer settings that DataHub uses.
//!
//! A batch is committed only once the brokers have all of it. After any failure a new producer
//! sends the whole batch again, so events can repeat but each entity's last event is its latest.

use std::convert::Infallible;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};

use super::{Event, Subscription, TIMESERIES_TOPIC, VERSIONED_TOPIC};
use crate::Error;

/// The consumer group that remembers how far the copy has come.
pub const GROUP: &str = "embedded.kafka";

const METADATA_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub async fn forward(mut log: Subscription, bootstrap_servers: &str) -> Result<Infallible, Error> {
    let mut producer = connect(bootstrap_servers).await?;
    loop {
        let batch = log.next_batch().await;
        while let Err(error) = deliver(&producer, &batch).await {
            tracing::warn!(%error, "cannot send change events to Kafka; will try again");
            tokio::time::sleep(RETRY_PAUSE).await;
            // An idempotent producer does not recover from every error.
            producer = connect(bootstrap_servers).await?;
        }
        if let Some(last) = batch.last() {
            log.commit(last.offset)?;
        }
    }
}

/// A producer, once both topics exist.
async fn connect(bootstrap_servers: &str) -> KafkaResult<FutureProducer> {
    let producer: FutureProducer = ClientConfig::new()
        .set("bootstrap.servers", bootstrap_servers)
        .set("compression.type", "snappy")
        .set("enable.idempotence", "true")
        .set("message.max.bytes", "5242880")
        .set("message.timeout.ms", "30000")
        .set("partitioner", "murmur2_random")
        .set("reconnect.backoff.max.ms", "1000")
        .create()?;
    for topic in [VERSIONED_TOPIC, TIMESERIES_TOPIC] {
        while !topic_exists(producer.clone(), topic).await {
            tracing::warn!(topic, "waiting for the Kafka topic");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
    Ok(producer)
}

/// Asking makes a broker create the topic, where it may. That is done up front because a consumer
/// that subscribes to a missing topic takes minutes to notice its arrival.
async fn topic_exists(producer: FutureProducer, topic: &'static str) -> bool {
    let ask = move || {
        let metadata = producer.client().fetch_metadata(Some(topic), METADATA_TIMEOUT);
        metadata.is_ok_and(|it| it.topics().iter().any(|topic| topic.error().is_none()))
    };
    tokio::task::spawn_blocking(ask).await.unwrap_or(false)
}

async fn deliver(producer: &FutureProducer, batch: &[Event]) -> KafkaResult<()> {
    let mut deliveries = Vec::with_capacity(batch.len());
    for event in batch {
        let record = FutureRecord::to(event.topic).key(&event.urn).payload(&event.framed);
        match producer.send_result(record) {
            Ok(delivery) => deliveries.push((event, delivery)),
            Err((error, _)) => drop_if_oversized(event, error)?,
        }
    }
    for (event, delivery) in deliveries {
        if let Err((error, _)) = delivery.await.map_err(|_| KafkaError::Canceled)? {
            drop_if_oversized(event, error)?;
        }
    }
    Ok(())
}

/// No retry can shrink an event, and it would hold up every later one. DataHub loses it too.
fn drop_if_oversized(event: &Event, error: KafkaError) -> KafkaResult<()> {
    if error.rdkafka_error_code() != Some(RDKafkaErrorCode::MessageSizeTooLarge) {
        return Err(error);
    }
    tracing::error!(event.offset, event.urn, "dropped a change event that is too large for Kafka");
    Ok(())
}
