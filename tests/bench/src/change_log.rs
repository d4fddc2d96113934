//! Events that matter to no decision, read from a real broker by the control plane and by a bare consumer.

use std::time::{Duration, Instant};

use anyhow::Context as _;
use glassbox_catalog::{Catalog, TIMESERIES_TOPIC, VERSIONED_TOPIC};
use glassbox_datahub::{Client, Endpoint, Write};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::json;
use tokio::net::TcpListener;

use crate::estate::{Estate, schema};
use crate::row;
use crate::server::until;

const TABLES: usize = 100_000;

pub async fn measure(estate: &Estate) -> anyhow::Result<()> {
    let brokers = std::env::var("GLASSBOX_TEST_KAFKA").context("set GLASSBOX_TEST_KAFKA, or run `make bench`")?;
    create_topics(&brokers).await?;
    let events = ingest_a_warehouse(&brokers).await?;
    // The first pass warms the broker.
    bare(&brokers, events)?;
    let bare = bare(&brokers, events)?;

    let flags = format!("--kafka-bootstrap-servers {brokers} --pipeline-name bench-{}", std::process::id());
    let (control, _) = estate.control(&flags).await?;
    let taken = async || control.metric("glassbox_change_events_total").await;
    // Timed from the first event, as joining the group is no part of the rate.
    until(async || Ok(taken().await? > 0.0)).await?;
    let (first, began) = (taken().await?, Instant::now());
    until(async || Ok(taken().await? >= f64::from(events))).await?;
    let rate = (f64::from(events) - first) / began.elapsed().as_secs_f64();
    row(
        "Irrelevant change-log events a second",
        format!("{rate:.0}"),
        &format!("{:.0}% of a bare consumer's {bare:.0}", 100.0 * rate / bare),
    );
    Ok(())
}

async fn create_topics(brokers: &str) -> anyhow::Result<()> {
    let admin: AdminClient<_> = ClientConfig::new().set("bootstrap.servers", brokers).create()?;
    let topics = [VERSIONED_TOPIC, TIMESERIES_TOPIC].map(|name| NewTopic::new(name, 1, TopicReplication::Fixed(1)));
    for outcome in admin.create_topics(&topics, &AdminOptions::new()).await? {
        outcome.map_err(|(topic, cause)| anyhow::anyhow!("could not create {topic}: {cause}"))?;
    }
    Ok(())
}

/// Puts the events of a first ingestion on the log: keys, paths, schemas and descriptions. Returns how many.
async fn ingest_a_warehouse(brokers: &str) -> anyhow::Result<u32> {
    let (catalog, listener) = (Catalog::in_memory(), TcpListener::bind("127.0.0.1:0").await?);
    let client = Client::new(Endpoint::new(&format!("http://{}", listener.local_addr()?).parse()?, None)?);
    tokio::spawn(axum::serve(listener, catalog.router()).into_future());
    for first in (0..TABLES).step_by(100) {
        let mut writes = Vec::new();
        for number in first..first + 100 {
            let schema = schema(&format!("other{number}"), 20)?;
            let value = json!({"description": "Rows that no agent reads.", "customProperties": {}});
            writes.extend([Write { aspect: "datasetProperties", value, ..schema.clone() }, schema]);
        }
        client.upsert(&writes).await?;
    }
    let (events, watcher) = (u32::try_from(4 * TABLES)?, consumer(brokers)?);
    let written = async || {
        Ok(watcher
            .fetch_watermarks(VERSIONED_TOPIC, 0, Duration::from_secs(5))
            .is_ok_and(|(_, end)| end >= events.into()))
    };
    tokio::select! {
        Err(error) = catalog.forward_to_kafka(brokers) => Err(error.into()),
        outcome = until(written) => outcome.map(|()| events),
    }
}

/// The rate of a consumer that does nothing with its events, and commits nothing.
fn bare(brokers: &str, events: u32) -> anyhow::Result<f64> {
    let (consumer, mut partitions) = (consumer(brokers)?, TopicPartitionList::new());
    partitions.add_partition_offset(VERSIONED_TOPIC, 0, Offset::Beginning)?;
    consumer.assign(&partitions)?;
    let next = || anyhow::Ok(consumer.poll(Duration::from_secs(30)).context("the log ended early")?.map(drop)?);
    next()?;
    let began = Instant::now();
    (1..events).try_for_each(|_| next())?;
    Ok(f64::from(events) / began.elapsed().as_secs_f64())
}

fn consumer(brokers: &str) -> anyhow::Result<BaseConsumer> {
    // By default it would rest for a second whenever its queue was full.
    let settings = [("group.id", "bare"), ("enable.auto.commit", "false"), ("fetch.queue.backoff.ms", "10")];
    Ok(settings
        .into_iter()
        .chain([("bootstrap.servers", brokers)])
        .map(|(a, b)| (a.into(), b.into()))
        .collect::<ClientConfig>()
        .create()?)
}
