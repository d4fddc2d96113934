//! `glassbox dev` and `glassbox trial`: the same parts as production, in one process.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context as _;
use glassbox_catalog::Catalog;
use glassbox_compiler::Settings;
use glassbox_control::{Control, Executor, RepositoryArgs, intake};
use glassbox_datahub::changelog::Decoder;
use glassbox_datahub::{Client, Endpoint};
use glassbox_forensics::{Forensics, Surroundings};
use glassbox_operator::{PodArgs, Pods, ValueArgs, reconcile};
use glassbox_publisher::Publisher;
use glassbox_receiver::{ConfigFile, Ingest, Limits, Ports, upkeep};
use glassbox_service::{Guard, ListenerArgs, StateArgs, health, listen, serve};
use glassbox_state::{Location, Store};
use tokio_util::sync::CancellationToken;

use crate::catalog::InProcess;
use crate::control::DockerArgs;
use crate::data_dir::DataDir;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// Short, so that after a crash the work in flight soon goes on.
const LEASE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Dev {
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    docker: DockerArgs,
}

#[derive(clap::Args)]
pub struct Trial {
    #[command(flatten)]
    parts: Parts,
    /// The namespace of the Campaigns, Quarantines and approvals
    #[arg(long, value_name = "NAME")]
    namespace: String,
    #[command(flatten)]
    pods: PodArgs,
}

#[derive(clap::Args)]
struct Parts {
    /// Where the database, the catalog and the keys are kept. It is made if need be
    #[arg(long, env = "GLASSBOX_DATA_DIR", value_name = "DIR")]
    data_dir: PathBuf,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    repositories: RepositoryArgs,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    otlp_ports: Ports,
    /// The port of the embedded catalog
    #[arg(long, default_value_t = 8080)]
    catalog_port: u16,
    /// The port of the console, the read-only API and MCP
    #[arg(long, default_value_t = 8788)]
    api_port: u16,
    #[command(flatten)]
    surroundings: Surroundings,
}

impl Dev {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let store = self.parts.open().await?;
        self.parts.run(store, (LOOPBACK, Guard::OPEN), self.docker.executor()?, stop).await
    }
}

impl Trial {
    pub async fn run(mut self, stop: &CancellationToken) -> anyhow::Result<()> {
        self.parts.surroundings.namespace = Some(self.namespace.clone());
        let client = kube::Client::try_default().await.context("cannot find a Kubernetes cluster")?;
        let (store, directory) = (self.parts.open().await?, DataDir(self.parts.data_dir.clone()));
        let everywhere = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
        let guard = Guard::new(Some(&directory.otlp_token()?), everywhere, "keys/otlp.token")?;
        let authority = self.parts.repositories.authority(directory.approvers());
        let parts = self.parts.run(store.clone(), (everywhere, guard), Pods::new(client.clone(), self.pods), stop);
        let reconcilers = async {
            let catalog = Endpoint::new(&format!("http://{LOOPBACK}:{}", self.parts.catalog_port).parse()?, None)?;
            reconcile(client, &self.namespace, Publisher::new(store, Client::new(catalog), LEASE), authority, stop)
                .await;
            Ok(())
        };
        tokio::try_join!(parts, reconcilers).map(drop)
    }
}

impl Parts {
    async fn open(&self) -> anyhow::Result<Store> {
        DataDir(self.data_dir.clone()).prepare()?;
        Ok(Store::open(&Location::Sqlite(StateArgs::sqlite(&self.data_dir))).await?)
    }

    async fn run(
        &self,
        store: Store,
        (otlp_bind, otlp_guard): (IpAddr, Guard),
        executor: impl Executor,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        let (config, directory) = (self.config.load()?, DataDir(self.data_dir.clone()));
        let (catalog, notary) = (Catalog::open(&directory.catalog())?, directory.notary()?);
        let catalog_port = listen("the catalog", LOOPBACK, self.catalog_port).await?;
        let otlp_ports = self.otlp_ports.listen(otlp_bind, &ListenerArgs::default()).await?;
        let api_port = listen("the API", LOOPBACK, self.api_port).await?;
        tracing::info!("open the console at http://{}", api_port.local_addr()?);

        let datahub = Client::new(Endpoint::new(&format!("http://{}", catalog_port.local_addr()?).parse()?, None)?);
        let (decoder, mut log) = (Decoder::new(datahub.schema_registry()), InProcess::new(&catalog));
        let publisher = Publisher::new(store.clone(), datahub, LEASE);
        let ingest = Ingest::new(publisher.clone(), notary.clone());
        let (authority, values) =
            (self.repositories.authority(directory.approvers()), self.values.open(Some(directory.values())).await?);
        let control = Control { publisher, notary, authority, values, executor };
        let otlp =
            glassbox_receiver::router(ingest.clone(), Settings::default(), config, otlp_guard, Limits::default());
        let (signers, approvers) = (Some(control.notary.policy().clone()), Some(control.authority.approvers.clone()));
        let surroundings =
            Surroundings { data_dir: Some(std::path::absolute(&self.data_dir)?), ..self.surroundings.clone() };
        let api = Forensics { store: store.clone(), signers, approvers, surroundings }.router(Guard::OPEN);

        // The catalog stops last, so that work in flight can still be published.
        let others_stopped = CancellationToken::new();
        let others = async {
            let (otlp, api, (), (), ()) = tokio::join!(
                otlp_ports.serve(otlp.merge(health(&store)), stop),
                serve(api_port, api.merge(health(&store)), stop),
                upkeep(&ingest, Ingest::STAGING_TIME, stop),
                control.run(stop),
                intake(&control.publisher, &mut log, decoder, stop),
            );
            others_stopped.cancel();
            otlp.and(api)
        };
        tokio::try_join!(serve(catalog_port, catalog.router(), &others_stopped), others).map(drop)
    }
}
