//! `glassbox-operator`.

use std::process::ExitCode;

use anyhow::Context as _;
use clap::Parser;
use glassbox_control::ServerArgs;
use glassbox_operator::{Election, PodArgs, Pods, ValueArgs, reconcile};
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Quarantines the decisions that a data change affects, and recovers them under approval.
#[derive(Parser)]
#[command(version)]
struct Operator {
    /// The namespace of the Campaigns, Quarantines and approvals
    #[arg(long, value_name = "NAME")]
    namespace: String,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    pods: PodArgs,
    #[command(flatten)]
    election: Election,
}

fn main() -> ExitCode {
    let operator = Operator::parse();
    glassbox_service::run(async |stop| operator.run(&stop).await.map(|()| ExitCode::SUCCESS))
}

impl Operator {
    async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let client = kube::Client::try_default().await.context("cannot find a Kubernetes cluster")?;
        let mut server = self.server.open(Pods::new(client.clone(), self.pods), self.values.open(None).await?).await?;
        server.surroundings.namespace = Some(self.namespace.clone());
        let (publisher, authority) = (server.control.publisher.clone(), server.control.authority.clone());
        let lead = |store| {
            reconcile(client.clone(), &self.namespace, publisher.clone().with_store(store), authority.clone(), stop)
        };
        tokio::join!(server.run(stop), self.election.run(&client, &self.namespace, publisher.store(), stop, lead)).0
    }
}
