//! `glassbox control`: what the operator does, with Docker in place of a cluster.

use std::path::PathBuf;

use glassbox_control::{Docker, ServerArgs};
use glassbox_operator::ValueArgs;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    docker: DockerArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub struct DockerArgs {
    /// The static launcher to mount into replay containers [default: the one beside this program]
    #[arg(long, env = "GLASSBOX_LAUNCHER", value_name = "FILE")]
    launcher: Option<PathBuf>,
}

impl Serve {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        self.server.open(self.docker.executor()?, self.values.open(None).await?).await?.run(stop).await
    }
}

impl DockerArgs {
    pub fn executor(self) -> std::io::Result<Docker> {
        Ok(Docker::new(match self.launcher {
            Some(path) => std::path::absolute(path)?,
            None => std::env::current_exe()?.with_file_name("glassbox-launcher"),
        }))
    }
}
