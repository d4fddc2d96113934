//! What the three reconcilers share: the watch, and the one place where status is written.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt as _};
use glassbox_crds::{Health, Observation, Status};
use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use kube::api::{Patch, PatchParams};
use kube::core::DeserializeGuard;
use kube::runtime::controller::{self, Action, Controller};
use kube::runtime::events::{Event, EventType, Recorder};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt as _};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Context, Error, MANAGER};

/// A kind whose status is a projection of the database.
pub(crate) trait Observed:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
    type Detail: Default + PartialEq + Serialize + Send + Sync;

    fn status(&self) -> Option<&Status<Self::Detail>>;

    /// Finds out where the object stands. A refusal is an observation; an error is the lack of one.
    fn observe(&self, context: &Context) -> impl Future<Output = Result<Observation<Self::Detail>, Error>> + Send;
}

/// Objects are watched through a guard, so that one that cannot be decoded does not stop the rest.
pub(crate) type Guarded<K> = DeserializeGuard<K>;

pub(crate) struct Driver<K: Observed> {
    controller: Controller<Guarded<K>>,
    reporter: Arc<Reporter<K>>,
}

struct Reporter<K> {
    api: Api<K>,
    events: Recorder,
    context: Arc<Context>,
}

impl<K: Observed> Driver<K> {
    pub fn new(client: &Client, namespace: &str, context: &Arc<Context>) -> Self {
        let controller = Controller::new(Api::namespaced(client.clone(), namespace), watcher::Config::default())
            .with_config(controller::Config::default().concurrency(4));
        let (api, events) = (Api::namespaced(client.clone(), namespace), Recorder::new(client.clone(), MANAGER.into()));
        Self { controller, reporter: Arc::new(Reporter { api, events, context: context.clone() }) }
    }

    pub fn cache(&self) -> Store<Guarded<K>> {
        self.controller.store()
    }

    /// Reconciles each object when it changes, and when `changes` says that the database has.
    pub async fn run(self, changes: impl Stream<Item = ObjectRef<Guarded<K>>> + Send + 'static) {
        let retry = |_, _: &Error, _| Action::requeue(Duration::from_secs(2));
        let mut results = self.controller.reconcile_on(changes).run(reconcile, retry, self.reporter).boxed();
        while let Some(result) = results.next().await {
            let cause = match result {
                Ok(_) | Err(controller::Error::ObjectNotFound(_)) => continue,
                Err(controller::Error::ReconcilerFailed(error, object)) => {
                    format!("{}: {error}", object.name)
                }
                Err(controller::Error::QueueError(error)) => error.to_string(),
                Err(error) => error.to_string(),
            };
            tracing::warn!(kind = &*K::kind(&()), "{cause}; will try again");
            metrics::counter!("glassbox_reconcile_failures_total", "kind" => K::kind(&())).increment(1);
        }
    }
}

async fn reconcile<K: Observed>(guarded: Arc<Guarded<K>>, reporter: Arc<Reporter<K>>) -> Result<Action, Error> {
    let (observed, previous) = match &guarded.0 {
        Ok(object) => (object.observe(&reporter.context).await?, object.status()),
        // Its status cannot be compared, and writing one blindly would start another pass.
        Err(invalid) => {
            tracing::warn!(name = guarded.name_any(), "an object cannot be read, and is left alone: {}", invalid.error);
            return Ok(Action::await_change());
        }
    };
    let (health, reason) = (observed.health, observed.reason);
    let status = Status::next(previous, observed, guarded.meta().generation.unwrap_or_default(), Timestamp::now());
    if previous != Some(&status) && reporter.write(&guarded, &status).await? {
        let ready = |status: &Status<_>| status.condition("Ready").cloned();
        if let Some(now) =
            ready(&status).filter(|now| previous.and_then(ready).is_none_or(|was| was.reason != now.reason))
        {
            reporter.announce(&guarded, health, reason, now.message).await;
        }
    }
    Ok(Action::requeue(match health {
        Health::Reconciling => Duration::from_millis(250),
        // A trust policy may be mended, or a database restored, without the object changing.
        Health::Stalled => Duration::from_mins(1),
        Health::Ready | Health::Waiting => Duration::from_mins(10),
    }))
}

impl<K: Observed> Reporter<K> {
    /// Returns false if the object has changed or gone meanwhile, in which case the watch will say so.
    async fn write(&self, object: &Guarded<K>, status: &Status<K::Detail>) -> Result<bool, Error> {
        self.context.store().check_lead().await?;
        let patch = json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": {"resourceVersion": object.resource_version()},
            "status": status,
        });
        match self
            .api
            .patch_status(&object.name_any(), &PatchParams::apply(MANAGER).force(), &Patch::Apply(patch))
            .await
        {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(refusal)) if matches!(refusal.code, 404 | 409) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Events are a courtesy and never evidence, so failing to send one fails nothing.
    async fn announce(&self, object: &Guarded<K>, health: Health, reason: &str, message: String) {
        tracing::info!(kind = &*K::kind(&()), name = object.name_any(), reason, "{message}");
        let type_ =
            if matches!(health, Health::Stalled | Health::Waiting) { EventType::Warning } else { EventType::Normal };
        let event = Event {
            type_,
            reason: reason.to_owned(),
            note: Some(message),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        if let Err(error) = self.events.publish(&event, &object.object_ref(&())).await {
            tracing::debug!("an event was not recorded: {error}");
        }
    }
}
