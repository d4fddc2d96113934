//! `glassbox-otlp-receiver`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser};
use glassbox_compiler::Settings;
use glassbox_dbom::Name;
use glassbox_dbom::receipt::Environment;
use glassbox_publisher::Publisher;
use glassbox_receiver::{ConfigFile, Ingest, Limits, Ports, Senders, drain, router, upkeep};
use glassbox_service::{DataHubArgs, Guard, ListenerArgs, SigningArgs, StateArgs, health, secret, variable};
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Turns agents' OpenTelemetry traces into signed receipts.
#[derive(Parser)]
#[command(name = "glassbox-otlp-receiver", version)]
enum Command {
    /// Accept OTLP over HTTP, at POST /v1/traces, and over gRPC
    Serve(Box<Serve>),
    /// Finish what was taken in and never published. Exits 1 if some of it could not be.
    Drain(Box<Drain>),
}

#[derive(Args)]
struct Serve {
    /// The address to listen on. Any but loopback needs a bearer token, or ingestion keys
    #[arg(long, default_value = "127.0.0.1")]
    bind: IpAddr,
    #[command(flatten)]
    ports: Ports,
    #[command(flatten)]
    config: ConfigFile,
    /// The variable that holds the token that exporters must send
    #[arg(long, value_name = "NAME", default_value = "GLASSBOX_OTLP_BEARER_TOKEN", value_parser = variable)]
    bearer_token_env: String,
    /// The list of named keys that exporters may send, which is read again as it changes
    #[arg(long, env = "GLASSBOX_INGESTION_KEYS_PATH", value_name = "FILE")]
    ingestion_keys: Option<PathBuf>,
    /// Unsafe: listen beyond loopback with no token
    #[arg(long, conflicts_with = "ingestion_keys")]
    allow_unauthenticated_remote: bool,
    /// Where the agents run: DEV, STAGING or PROD
    #[arg(long)]
    environment: Environment,
    /// What they produce, such as agent-decision
    #[arg(long, value_name = "KIND")]
    output_kind: Name,
    /// Its form, such as application/json
    #[arg(long, value_name = "TYPE")]
    output_mime_type: Name,
    /// How long the spans of a quiet trace are kept, for the rest of their run to arrive
    #[arg(long, value_name = "SECONDS", default_value_t = Ingest::STAGING_TIME.as_secs())]
    staging_seconds: u64,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    listeners: ListenerArgs,
    #[command(flatten)]
    backends: Backends,
}

#[derive(Args)]
struct Drain {
    /// The most to finish
    #[arg(long, default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    backends: Backends,
}

#[derive(Args)]
struct Backends {
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    datahub: DataHubArgs,
}

fn main() -> ExitCode {
    let command = Command::parse();
    glassbox_service::run(async |stop| match command {
        Command::Serve(command) => command.run(&stop).await,
        Command::Drain(command) => command.run().await,
    })
}

impl Serve {
    async fn run(self, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
        let senders = self.senders()?;
        let (config, Backends { signing, state, datahub }) = (self.config.load()?, self.backends);
        let (notary, store) = (signing.notary()?, state.create().await?);
        let ingest = Ingest::new(Publisher::new(store.clone(), datahub.client()?, datahub.lease()), notary);
        let (environment, output_kind, output_mime_type) = (self.environment, self.output_kind, self.output_mime_type);
        let settings = Settings { environment, output_kind, output_mime_type };

        let routes = router(ingest.clone(), settings, config, senders, self.limits).merge(health(&store));
        let server = self.ports.listen(self.bind, &self.listeners).await?.serve(routes, stop);
        tokio::join!(server, upkeep(&ingest, Duration::from_secs(self.staging_seconds), stop)).0?;
        Ok(ExitCode::SUCCESS)
    }

    fn senders(&self) -> anyhow::Result<Senders> {
        let token = secret(&self.bearer_token_env)?;
        let guard = || Guard::new(token.as_ref(), self.bind, &self.bearer_token_env);
        match &self.ingestion_keys {
            Some(path) => Senders::listed(path.clone(), token.is_some().then(guard).transpose()?),
            None if token.is_none() && self.allow_unauthenticated_remote => Ok(Guard::OPEN.into()),
            None => Ok(guard()?.into()),
        }
    }
}

impl Drain {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let Backends { signing, state, datahub } = self.backends;
        let publisher = Publisher::new(state.open().await?, datahub.client()?, datahub.lease());
        let drained = drain(&publisher, signing.optional_notary()?, self.limit).await?;
        println!("{}", serde_json::to_string(&drained)?);
        Ok(ExitCode::from(u8::from(drained.failed > 0)))
    }
}
