//! `glassbox-operator`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Args, Parser};
use glassbox_control::{Control, intake};
use glassbox_datahub::changelog::{Decoder, Kafka, KafkaSettings};
use glassbox_datahub::{Endpoint, Url};
use glassbox_operator::{PodArgs, Pods, reconcile};
use glassbox_publisher::{Publisher, Webhook};
use glassbox_service::{DataHubArgs, Guard, PolicyFile, SigningArgs, StateArgs};
use glassbox_service::{health, listen, plain_url, read_limited, secret, serve};
use glassbox_values::ValueStore;
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const API_TOKEN: &str = "GLASSBOX_API_TOKEN";
const WEBHOOK_SECRET: &str = "GLASSBOX_OWNER_WEBHOOK_SECRET";

/// Quarantines the decisions that a data change affects, and recovers them under approval.
#[derive(Parser)]
#[command(version)]
struct Operator {
    /// The namespace of the Campaigns, Quarantines and approvals
    #[arg(long, value_name = "NAME")]
    namespace: String,
    /// The policy that lists the keys trusted to approve replays
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: PathBuf,
    /// The directory in which agents keep raw values. Without one, nothing can be replayed
    #[arg(long, env = "GLASSBOX_VALUE_STORE", value_name = "DIR")]
    value_store: Option<PathBuf>,
    /// Where to send word of each campaign
    #[arg(long, value_name = "URL", value_parser = plain_url)]
    owner_webhook_url: Option<Url>,
    /// The address for health checks and metrics
    #[arg(long, default_value = "127.0.0.1")]
    bind: IpAddr,
    /// Their port
    #[arg(long, default_value_t = 8081)]
    port: u16,
    /// The address for the read-only API. Any but loopback needs a bearer token
    #[arg(long, default_value = "127.0.0.1")]
    api_bind: IpAddr,
    /// Its port
    #[arg(long, default_value_t = 8788)]
    api_port: u16,
    #[command(flatten)]
    change_log: ChangeLogArgs,
    #[command(flatten)]
    pods: PodArgs,
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    datahub: DataHubArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Change log")]
struct ChangeLogArgs {
    /// DataHub's Kafka brokers
    #[arg(long, value_name = "HOST:PORT,…")]
    kafka_bootstrap_servers: String,
    /// The topic of versioned changes
    #[arg(long, value_name = "NAME", default_value = "MetadataChangeLog_Versioned_v1")]
    kafka_topic: String,
    /// The consumer group. It must be stable, and this installation's alone
    #[arg(long, value_name = "NAME", default_value = "glassbox")]
    pipeline_name: String,
    /// A file of librdkafka properties, one key=value a line, for TLS and SASL
    #[arg(long, value_name = "FILE")]
    kafka_properties: Option<PathBuf>,
    /// The schema registry [default: DataHub's own]
    #[arg(long, value_name = "URL", value_parser = plain_url)]
    schema_registry_url: Option<Url>,
}

fn main() -> ExitCode {
    let operator = Operator::parse();
    glassbox_service::run(async |stop| operator.run(&stop).await.map(|()| ExitCode::SUCCESS))
}

impl Operator {
    async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let guard = Guard::new(secret(API_TOKEN)?.as_ref(), self.api_bind, API_TOKEN)?;
        let (notary, approvers) = (self.signing.notary()?, PolicyFile::new(&self.approver_trust_policy));
        approvers.load()?;
        let (store, datahub) = (self.state.create().await?, self.datahub.client()?);
        let registry = self.change_log.schema_registry_url.as_ref().map(|url| Endpoint::new(url, None)).transpose()?;
        let decoder = Decoder::new(registry.unwrap_or_else(|| datahub.schema_registry()));
        let client = kube::Client::try_default().await.context("cannot find a Kubernetes cluster")?;
        let control = Control {
            publisher: Publisher::new(store.clone(), datahub, self.datahub.lease()).with_webhook(self.webhook()?),
            notary,
            approvers: approvers.clone(),
            values: self.value_store.map(ValueStore::new),
            executor: Pods::new(client.clone(), self.pods),
        };

        let probes = listen("the health check", self.bind, self.port).await?;
        let api = listen("the API", self.api_bind, self.api_port).await?;
        let api_routes = glassbox_forensics::router(store.clone(), guard).merge(health(&store));
        let mut log = Kafka::subscribe(&self.change_log.settings()?)?;
        let (probes, api, (), (), ()) = tokio::join!(
            serve(probes, health(&store), stop),
            serve(api, api_routes, stop),
            control.run(stop),
            intake(&control.publisher, &mut log, decoder, stop),
            reconcile(client, &self.namespace, store.clone(), approvers, stop),
        );
        log.close().await;
        probes.and(api)
    }

    fn webhook(&self) -> anyhow::Result<Option<Webhook>> {
        let Some(url) = &self.owner_webhook_url else { return Ok(None) };
        let secret =
            secret(WEBHOOK_SECRET)?.with_context(|| format!("set {WEBHOOK_SECRET}, to sign the owner webhook"))?;
        Ok(Some(Webhook::new(url.clone(), secret)?))
    }
}

impl ChangeLogArgs {
    fn settings(self) -> anyhow::Result<KafkaSettings> {
        let read = |path: &PathBuf| {
            let parse = || {
                Ok::<_, anyhow::Error>(KafkaSettings::parse_properties(str::from_utf8(&read_limited(path, 1 << 20)?)?)?)
            };
            parse().with_context(|| format!("cannot use {}", path.display()))
        };
        Ok(KafkaSettings {
            properties: self.kafka_properties.as_ref().map(read).transpose()?.unwrap_or_default(),
            bootstrap_servers: self.kafka_bootstrap_servers,
            topic: self.kafka_topic,
            pipeline_name: self.pipeline_name,
        })
    }
}
