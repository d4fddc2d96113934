//! The control plane on Kubernetes: three reconcilers, and replays in pods.
//!
//! The database decides, and the cluster shows it. A reconciler only observes; `driver` writes the
//! status, and `projector` makes the objects that should exist.

mod approval;
mod campaign;
mod driver;
mod election;
mod outlet;
mod pod;
mod projector;
mod quarantine;
mod values;

use std::sync::Arc;

pub use election::Election;
use futures::channel::mpsc;
use glassbox_control::Authority;
use glassbox_crds::{Campaign, Quarantine, ReplayApproval};
use glassbox_publisher::Publisher;
use glassbox_state::Store;
use kube::{Api, Client};
pub use pod::{PodArgs, Pods};
use tokio_util::sync::CancellationToken;
pub use values::ValueArgs;

use crate::driver::Driver;
use crate::outlet::Outlet;
use crate::projector::Projector;

/// The name under which the operator writes fields and reports events.
const MANAGER: &str = "glassbox-operator";

/// What the reconcilers consult.
pub(crate) struct Context {
    publisher: Publisher,
    authority: Authority,
}

impl Context {
    fn store(&self) -> &Store {
        self.publisher.store()
    }
}

/// Why an object could not be observed or written. It is tried again.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    State(#[from] glassbox_state::Error),
    #[error(transparent)]
    Control(#[from] glassbox_control::Error),
    #[error("the API server failed: {0}")]
    Kubernetes(#[from] kube::Error),
    #[error("the leader's Lease cannot be reached: {0}")]
    Election(#[from] kube_lease_manager::LeaseManagerError),
}

/// Keeps the resources in `namespace` in step with the database, until `stop`. Only one replica may run this.
pub async fn reconcile(
    client: Client,
    namespace: &str,
    publisher: Publisher,
    authority: Authority,
    stop: &CancellationToken,
) {
    let context = Arc::new(Context { publisher, authority });
    let campaigns = Driver::<Campaign>::new(&client, namespace, &context);
    let quarantines = Driver::<Quarantine>::new(&client, namespace, &context);
    let approvals = Driver::<ReplayApproval>::new(&client, namespace, &context);

    let (campaign_changed, campaign_changes) = mpsc::unbounded();
    let (quarantine_changed, quarantine_changes) = mpsc::unbounded();
    let projector = Projector::new(
        context.store().clone(),
        Outlet::new(Api::namespaced(client.clone(), namespace), namespace, campaigns.cache(), campaign_changed),
        Outlet::new(Api::namespaced(client, namespace), namespace, quarantines.cache(), quarantine_changed),
    );
    let all = async {
        tokio::join!(
            campaigns.run(campaign_changes),
            quarantines.run(quarantine_changes),
            approvals.run(futures::stream::pending()),
            projector.run(stop),
        )
    };
    stop.run_until_cancelled(all).await;
}
