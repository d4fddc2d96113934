//! The flags that choose how DataHub's changes arrive, and the one transport that they open.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, value_parser};
use glassbox_datahub::changelog::{Decoder, Event, RegistryLogin, Subscription, Unavailable, Unreadable};
use glassbox_datahub::changelog::{Identifier, Kafka, KafkaSettings, KafkaTail, PgQueue, PgQueueSettings, PgQueueTail};
use glassbox_datahub::{Client, Endpoint, Url};
use glassbox_publisher::Publisher;
use glassbox_service::{Guard, Listener, ListenerArgs, plain_url, read_limited, secret, serve};
use tokio_util::sync::CancellationToken;

use crate::{forwarded, intake};

const PGQUEUE_DSN: &str = "GLASSBOX_PGQUEUE_DSN";
const INTAKE_TOKEN: &str = "GLASSBOX_INTAKE_TOKEN";
const REGISTRY_LOGIN: &str = "GLASSBOX_SCHEMA_REGISTRY_LOGIN";

const NOT_KAFKA: [&str; 2] = ["pgqueue", "actions_listen"];
const NOT_PGQUEUE: [&str; 2] = ["kafka_bootstrap_servers", "actions_listen"];

/// How changes arrive.
#[derive(Debug, Args)]
#[command(next_help_heading = "Change log")]
#[command(group(ArgGroup::new("transport").required(true).args(["kafka_bootstrap_servers", "pgqueue", "actions_listen"])))]
pub struct TransportArgs {
    /// Read from these Kafka brokers
    #[arg(long, value_name = "HOST:PORT,…", value_parser = NonEmptyStringValueParser::new())]
    kafka_bootstrap_servers: Option<String>,
    #[arg(long, help = format!("Read from pgQueue, whose connection string is in {PGQUEUE_DSN}"))]
    pgqueue: bool,
    #[arg(long, value_name = "ADDRESS:PORT")]
    #[arg(help = format!("Take events from the DataHub Actions plugin. Any address but loopback needs {INTAKE_TOKEN}"))]
    actions_listen: Option<SocketAddr>,

    /// The consumer group. It must be stable, and this installation's alone
    #[arg(long, value_name = "NAME", default_value = "glassbox", conflicts_with = "actions_listen")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pipeline_name: String,
    /// The topic of versioned changes
    #[arg(
        long,
        value_name = "NAME",
        default_value = "MetadataChangeLog_Versioned_v1",
        conflicts_with = "actions_listen"
    )]
    versioned_topic: String,
    /// The topic of assertion results
    #[arg(
        long,
        value_name = "NAME",
        default_value = "MetadataChangeLog_Timeseries_v1",
        conflicts_with = "actions_listen"
    )]
    timeseries_topic: String,
    #[arg(long, value_name = "URL", value_parser = plain_url, conflicts_with = "actions_listen")]
    #[arg(help = format!("The schema registry, with any user:password in {REGISTRY_LOGIN} [default: DataHub's own]"))]
    schema_registry_url: Option<Url>,

    /// A file of librdkafka properties, one key=value a line, for TLS and SASL
    #[arg(long, value_name = "FILE", conflicts_with_all = NOT_KAFKA)]
    kafka_properties: Option<PathBuf>,
    /// How long a failing commit is retried before reading goes on
    #[arg(long, value_name = "SECONDS", default_value_t = 10, conflicts_with_all = NOT_KAFKA)]
    #[arg(value_parser = value_parser!(u64).range(1..=120))]
    kafka_commit_window_seconds: u64,

    /// The schema of pgQueue's tables
    #[arg(long, value_name = "NAME", default_value = "queue", conflicts_with_all = NOT_PGQUEUE)]
    pgqueue_schema: Identifier,
    /// What their names start with
    #[arg(long, value_name = "NAME", default_value = "metadata_queue", conflicts_with_all = NOT_PGQUEUE)]
    pgqueue_table_prefix: Identifier,
    /// How long a killed process's messages wait before another can take them
    #[arg(long, value_name = "SECONDS", default_value_t = 60, conflicts_with_all = NOT_PGQUEUE)]
    #[arg(value_parser = value_parser!(u64).range(1..=3600))]
    pgqueue_lease_seconds: u64,
}

pub enum Transport {
    Kafka(Kafka, Decoder),
    PgQueue(PgQueue, Decoder),
    Actions(Listener, Guard),
}

enum Source {
    Kafka(KafkaSettings),
    PgQueue(PgQueueSettings),
}

/// The newest events of the change log.
pub struct Tail {
    follower: Follower,
    decoder: Decoder,
}

enum Follower {
    Kafka(KafkaTail),
    PgQueue(PgQueueTail),
}

impl Tail {
    /// Waits for the next events, and gives each one whole.
    pub async fn events(&mut self) -> Result<Vec<Result<Event, Unreadable>>, Unavailable> {
        let records = match &mut self.follower {
            Follower::Kafka(tail) => tail.records().await?,
            Follower::PgQueue(tail) => tail.records().await?,
        };
        self.decoder.decode(&records, |_| true).await
    }
}

impl TransportArgs {
    pub(crate) async fn open(self, datahub: &Client, listeners: &ListenerArgs) -> anyhow::Result<Transport> {
        if let Some(address) = self.actions_listen {
            let guard = Guard::new(secret(INTAKE_TOKEN)?.as_ref(), address.ip(), INTAKE_TOKEN)?;
            let port = listeners.listen("the event intake", address.ip(), address.port()).await?;
            return Ok(Transport::Actions(port, guard));
        }
        let decoder = self.decoder(datahub)?;
        Ok(match self.source()? {
            (Source::Kafka(settings), topics) => Transport::Kafka(Kafka::subscribe(&settings, topics)?, decoder),
            (Source::PgQueue(settings), topics) => Transport::PgQueue(PgQueue::subscribe(settings, topics)?, decoder),
        })
    }

    /// Follows the log from its end without joining the group, if a log was named. Says whether each topic is there.
    pub async fn tail(self, datahub: &Client) -> anyhow::Result<Option<(Tail, [bool; 2])>> {
        if self.kafka_bootstrap_servers.is_none() && !self.pgqueue {
            return Ok(None);
        }
        let decoder = self.decoder(datahub)?;
        let (follower, present) = match self.source()? {
            (Source::Kafka(settings), topics) => {
                KafkaTail::open(&settings, &topics).await.map(|(tail, present)| (Follower::Kafka(tail), present))?
            }
            (Source::PgQueue(settings), topics) => {
                PgQueueTail::open(settings, topics).await.map(|(tail, present)| (Follower::PgQueue(tail), present))?
            }
        };
        Ok(Some((Tail { follower, decoder }, present)))
    }

    fn source(self) -> anyhow::Result<(Source, Subscription)> {
        let Self { pipeline_name, versioned_topic, timeseries_topic, .. } = self;
        ensure!(versioned_topic != timeseries_topic, "--versioned-topic and --timeseries-topic must differ");
        let subscription = Subscription { pipeline_name, versioned_topic, timeseries_topic };
        if let Some(bootstrap_servers) = self.kafka_bootstrap_servers {
            let read = |path: PathBuf| properties(&path).with_context(|| format!("cannot use {}", path.display()));
            let settings = KafkaSettings {
                bootstrap_servers,
                properties: self.kafka_properties.map(read).transpose()?.unwrap_or_default(),
                commit_window: Duration::from_secs(self.kafka_commit_window_seconds),
            };
            return Ok((Source::Kafka(settings), subscription));
        }
        let settings = PgQueueSettings {
            dsn: secret(PGQUEUE_DSN)?
                .with_context(|| format!("set {PGQUEUE_DSN} to the database that holds pgQueue"))?,
            schema: self.pgqueue_schema,
            table_prefix: self.pgqueue_table_prefix,
            lease: Duration::from_secs(self.pgqueue_lease_seconds),
        };
        Ok((Source::PgQueue(settings), subscription))
    }

    fn decoder(&self, datahub: &Client) -> anyhow::Result<Decoder> {
        let parse =
            |text| RegistryLogin::parse(&text).with_context(|| format!("{REGISTRY_LOGIN} must be user:password"));
        Ok(match (&self.schema_registry_url, secret(REGISTRY_LOGIN)?.map(parse).transpose()?) {
            // DataHub's token is not sent to another server.
            (Some(url), login) => Decoder::new(Endpoint::new(url, None)?).with_login(login),
            (None, None) => Decoder::new(datahub.schema_registry()),
            (None, Some(_)) => bail!("{REGISTRY_LOGIN} is set, so give --schema-registry-url too"),
        })
    }
}

impl Transport {
    /// Takes changes in until `stop`.
    pub async fn run(self, publisher: &Publisher, stop: &CancellationToken) -> anyhow::Result<()> {
        match self {
            Self::Kafka(mut log, decoder) => {
                intake(publisher, &mut log, decoder, stop).await;
                log.close().await;
            }
            Self::PgQueue(mut log, decoder) => {
                intake(publisher, &mut log, decoder, stop).await;
                log.close().await;
            }
            Self::Actions(port, guard) => serve(port, forwarded::router(publisher.clone(), guard), stop).await?,
        }
        Ok(())
    }
}

fn properties(path: &Path) -> anyhow::Result<Vec<(String, String)>> {
    Ok(KafkaSettings::parse_properties(str::from_utf8(&read_limited(path, 1 << 20)?)?)?)
}
