//! Forwarding, against librdkafka's mock cluster.

use std::time::Duration;

use glassbox_catalog::{Event, TIMESERIES_TOPIC, VERSIONED_TOPIC};
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::support::*;

const BROKER: i32 = 1;

/// A mock broker that the server forwards to, and a consumer of both topics.
struct Kafka {
    consumer: StreamConsumer,
    cluster: MockCluster<'static, DefaultProducerContext>,
}

impl Kafka {
    fn fed_by(server: &Server) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        let mut partitions = TopicPartitionList::new();
        for topic in [VERSIONED_TOPIC, TIMESERIES_TOPIC] {
            cluster.create_topic(topic, 1, 1).unwrap();
            partitions.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
        }
        let (catalog, address) = (server.catalog.clone(), cluster.bootstrap_servers());
        let consumer: StreamConsumer = ClientConfig::new()
            .set("bootstrap.servers", &address)
            .set("group.id", "test")
            .set("enable.auto.commit", "false")
            .create()
            .unwrap();
        consumer.assign(&partitions).unwrap();
        tokio::spawn(async move { catalog.forward_to_kafka(&address).await });
        Self { consumer, cluster }
    }

    /// Waits until each of the events has arrived, on its topic and under its key.
    async fn receives(&self, mut missing: Vec<Event>) {
        let consume = async {
            while !missing.is_empty() {
                let Ok(message) = self.consumer.recv().await else { continue };
                missing.retain(|event| {
                    (message.topic(), message.key(), message.payload())
                        != (event.topic, Some(event.urn.as_bytes()), Some(&event.framed))
                });
            }
        };
        timeout(PATIENCE, consume).await.expect("every event arrives");
    }
}

#[tokio::test]
async fn events_reach_their_topics_keyed_by_urn() {
    let server = Server::start().await;
    server.upsert(DATASET, "status", removed(false)).await;
    let kafka = Kafka::fed_by(&server);
    server.upsert(ASSERTION, "assertionRunEvent", assertion_run(1)).await;

    kafka.receives(server.events().await).await;
}

#[tokio::test]
async fn nothing_is_lost_to_an_outage_or_a_refusal() {
    let server = Server::start().await;
    let kafka = Kafka::fed_by(&server);
    server.upsert(DATASET, "status", removed(false)).await;
    let delivered = server.events().await;
    kafka.receives(delivered.clone()).await;

    kafka.cluster.broker_down(BROKER).unwrap();
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    kafka.cluster.request_errors(RDKafkaApiKey::Produce, &[refusal]);
    server.upsert(DATASET, "status", removed(true)).await;
    sleep(Duration::from_millis(300)).await;
    kafka.cluster.broker_up(BROKER).unwrap();

    kafka.receives(server.events().await.split_off(delivered.len())).await;
}

#[tokio::test]
async fn an_oversized_event_does_not_hold_up_the_rest() {
    let server = Server::start().await;
    let kafka = Kafka::fed_by(&server);
    server.upsert(DOCUMENT, "subTypes", json!({"typeNames": ["x".repeat(6 << 20)]})).await;
    server.upsert(DOCUMENT, "status", removed(true)).await;

    kafka.receives(server.events().await.split_off(1)).await;
}
