//! The control plane as a process: what `glassbox-operator` and `glassbox control` have in common.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use glassbox_datahub::Url;
use glassbox_forensics::{Forensics, Surroundings};
use glassbox_publisher::{Publisher, Webhook};
use glassbox_service::{DataHubArgs, Guard, Listener, ListenerArgs, SigningArgs, StateArgs};
use glassbox_service::{health, listen, plain_url, secret, serve};
use glassbox_state::{Location, Store};
use secrecy::ExposeSecret as _;
use tokio_util::sync::CancellationToken;

use crate::transport::{Transport, TransportArgs};
use crate::{Control, Executor, RepositoryArgs, Values};

const API_TOKEN: &str = "GLASSBOX_API_TOKEN";
const FORENSICS_DSN: &str = "GLASSBOX_FORENSICS_POSTGRES_DSN";
const WEBHOOK_SECRET: &str = "GLASSBOX_OWNER_WEBHOOK_SECRET";

/// The control plane's flags.
#[derive(Debug, clap::Args)]
pub struct ServerArgs {
    /// The policy that lists the keys trusted to approve replays
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: PathBuf,
    #[command(flatten)]
    repositories: RepositoryArgs,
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
    surroundings: Surroundings,
    #[command(flatten)]
    listeners: ListenerArgs,
    #[command(flatten)]
    transport: TransportArgs,
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    datahub: DataHubArgs,
}

/// A control plane whose settings have been checked, and whose ports are bound.
pub struct Server<E> {
    /// Its workers.
    pub control: Control<E>,
    /// What the commands that it suggests must fit.
    pub surroundings: Surroundings,
    transport: Transport,
    probes: Listener,
    api: Listener,
    guard: Guard,
    /// The database, as the API may see it.
    reader: Store,
}

impl ServerArgs {
    /// Prepares a control plane that runs replays with `executor`.
    pub async fn open<E>(self, executor: E, values: Option<Values>) -> anyhow::Result<Server<E>> {
        let guard = Guard::new(secret(API_TOKEN)?.as_ref(), self.api_bind, API_TOKEN)?;
        let (notary, authority) = (self.signing.notary()?, self.repositories.authority(&self.approver_trust_policy));
        authority.approvers.load()?;
        let (store, datahub) = (self.state.create().await?, self.datahub.client()?);
        let reader = match secret(FORENSICS_DSN)? {
            Some(dsn) => Store::open(&Location::Postgres(dsn.expose_secret().into())).await.context(FORENSICS_DSN)?,
            None => store.clone(),
        };
        ensure!(reader.installation() == store.installation(), "{FORENSICS_DSN} names another database");
        let publisher = Publisher::new(store, datahub.clone(), self.datahub.lease()).with_webhook(self.webhook()?);
        Ok(Server {
            control: Control { publisher, notary, authority, values, executor },
            surroundings: Surroundings { data_dir: self.state.data_dir, ..self.surroundings },
            probes: listen("the health check", self.bind, self.port).await?,
            api: self.listeners.listen("the API", self.api_bind, self.api_port).await?,
            guard,
            reader,
            // Last, so that a process which cannot start never disturbs the consumer group.
            transport: self.transport.open(&datahub, &self.listeners).await?,
        })
    }

    fn webhook(&self) -> anyhow::Result<Option<Webhook>> {
        let Some(url) = &self.owner_webhook_url else { return Ok(None) };
        let secret =
            secret(WEBHOOK_SECRET)?.with_context(|| format!("set {WEBHOOK_SECRET}, to sign the owner webhook"))?;
        Ok(Some(Webhook::new(url.clone(), secret)?))
    }
}

impl<E: Executor> Server<E> {
    /// Runs intake, the workers, the health routes and the API until `stop`.
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let store = self.control.publisher.store();
        let (signers, approvers) =
            (Some(self.control.notary.policy().clone()), Some(self.control.authority.approvers.clone()));
        let forensics = Forensics { store: self.reader, signers, approvers, surroundings: self.surroundings };
        let api_routes = forensics.router(self.guard).merge(health(store));
        let (probes, api, intake, ()) = tokio::join!(
            serve(self.probes, health(store), stop),
            serve(self.api, api_routes, stop),
            self.transport.run(&self.control.publisher, stop),
            self.control.run(stop),
        );
        probes.and(api).and(intake)
    }
}
