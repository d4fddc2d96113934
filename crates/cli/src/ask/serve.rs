//! `glassbox console` and `glassbox mcp`: the read-only faces alone, with no signing key and no workers.

use std::net::IpAddr;

use glassbox_forensics::Surroundings;
use glassbox_service::{Guard, health, listen, secret, serve};
use tokio_util::sync::CancellationToken;

use super::source::{API_TOKEN, Database};

#[derive(clap::Args)]
pub struct Console {
    #[arg(long, default_value = "127.0.0.1", help = format!("The address. Any but loopback needs a token in {API_TOKEN}"))]
    bind: IpAddr,
    /// The port, or 0 for any that is free
    #[arg(long, default_value_t = 8788)]
    port: u16,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    surroundings: Surroundings,
}

#[derive(clap::Args)]
pub struct Mcp {
    #[command(flatten)]
    database: Database,
}

impl Console {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let guard = Guard::new(secret(API_TOKEN)?.as_ref(), self.bind, API_TOKEN)?;
        let forensics = self.database.open(self.surroundings).await?;
        let routes = health(&forensics.store).merge(forensics.router(guard));
        serve(listen("the console", self.bind, self.port).await?, routes, stop).await
    }
}

impl Mcp {
    pub async fn run(self) -> anyhow::Result<()> {
        self.database.open(Surroundings::default()).await?.serve_mcp().await
    }
}
