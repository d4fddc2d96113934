//! One replica at a time reconciles and projects.
//!
//! A Kubernetes Lease chooses it, and the database fences it. The Lease alone would not do: a replica
//! that is paused, or cut off from the API server, does not hear that it has lost.

use std::time::Duration;

use glassbox_service::repeat;
use glassbox_state::{self as state, Store};
use kube::Client;
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{Error, MANAGER};

/// How often a leader asks the database whether it has been deposed.
const VIGIL: Duration = Duration::from_secs(1);

/// How long a replica that is stopping tries to hand the Lease back.
const FAREWELL: Duration = Duration::from_secs(3);

/// How replicas choose their leader.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct Election {
    /// This replica's name in the Lease. No two may share one
    #[arg(long, env = "GLASSBOX_REPLICA", value_name = "NAME", default_value_t = format!("{:016x}", fastrand::u64(..)), hide_default_value = true)]
    replica: String,
    /// How long a leader may be silent before another takes over
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u64).range(3..=600))]
    leader_lease_seconds: u64,
}

impl Election {
    /// Runs `lead` whenever this replica leads, with a store that writes only for that long, until `stop`.
    pub async fn run<F: Future<Output = ()>>(
        &self,
        client: &Client,
        namespace: &str,
        store: &Store,
        stop: &CancellationToken,
        lead: impl Fn(Store) -> F,
    ) {
        // It renews when two thirds of the term are left.
        let (term, grace) = (self.leader_lease_seconds, self.leader_lease_seconds * 2 / 3);
        let candidacy = || async {
            // Made afresh each time, so that only what the API server says now can make it lead.
            let builder = LeaseManagerBuilder::new(client.clone(), MANAGER).with_namespace(namespace);
            let builder = builder.with_identity(&self.replica).with_duration(term).with_grace(grace);
            let Some(lease) = stop.run_until_cancelled(builder.build()).await.transpose()? else { return Ok(false) };
            let outcome = stop.run_until_cancelled(serve_a_term(&lease, store, &lead)).await;
            show(false);
            if stop.is_cancelled() {
                let _it_expires_anyway = timeout(FAREWELL, lease.release()).await;
            }
            outcome.transpose().map(|_| false)
        };
        show(false);
        repeat("election", stop, candidacy).await;
    }
}

/// Waits to be elected, and leads until that is in any doubt.
async fn serve_a_term<F: Future<Output = ()>>(
    lease: &LeaseManager,
    store: &Store,
    lead: impl Fn(Store) -> F,
) -> Result<(), Error> {
    while !lease.changed().await? {}
    let reign = async {
        let store = store.lead().await?;
        tracing::info!("this replica leads");
        show(true);
        tokio::select! { () = lead(store.clone()) => {}, () = deposed(&store) => {} }
        Ok(())
    };
    // Waiting for a change is what renews the Lease.
    let outcome =
        tokio::select! { outcome = reign => outcome, lost = lease.changed() => lost.map(drop).map_err(Error::from) };
    tracing::info!("this replica no longer leads");
    outcome
}

/// A database that is down deposes nobody.
async fn deposed(store: &Store) {
    while !matches!(store.check_lead().await, Err(state::Error::Deposed)) {
        sleep(VIGIL).await;
    }
}

fn show(leading: bool) {
    metrics::gauge!("glassbox_leader").set(u8::from(leading));
}
