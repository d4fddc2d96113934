//! Makes the objects that the database says should exist, and says when their status is out of date.
//!
//! An object that still holds a decision comes back when it is deleted. A settled one does not.

use std::collections::HashMap;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use glassbox_crds::{Campaign, Quarantine};
use glassbox_materiality::CampaignId;
use glassbox_state::Store;
use kube::api::PostParams;
use kube::runtime::reflector::{self, ObjectRef};
use kube::{Api, ResourceExt as _};
use tokio_util::sync::CancellationToken;

use crate::driver::{Guarded, Observed};
use crate::{Error, MANAGER};

const INTERVAL: Duration = Duration::from_millis(300);

pub(crate) struct Projector {
    store: Store,
    campaigns: Outlet<Campaign>,
    quarantines: Outlet<Quarantine>,
    known: HashMap<CampaignId, Known>,
}

/// A campaign as of one revision, with those of its objects that must exist.
struct Known {
    revision: i64,
    campaign: Option<Campaign>,
    quarantines: Vec<Quarantine>,
}

/// Where objects of one kind are made and seen.
pub(crate) struct Outlet<K: Observed> {
    api: Api<K>,
    namespace: String,
    cache: reflector::Store<Guarded<K>>,
    changed: UnboundedSender<ObjectRef<Guarded<K>>>,
}

impl Projector {
    pub fn new(store: Store, campaigns: Outlet<Campaign>, quarantines: Outlet<Quarantine>) -> Self {
        Self { store, campaigns, quarantines, known: HashMap::new() }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        // Until the caches are full, every object would look absent.
        let _dropped = tokio::join!(self.campaigns.cache.wait_until_ready(), self.quarantines.cache.wait_until_ready());
        while !stop.is_cancelled() {
            let outcome = self.pass().await;
            if let Err(error) = &outcome {
                tracing::warn!(worker = "projector", "{error}; will try again");
            }
            tokio::time::sleep(if outcome.is_ok() { INTERVAL } else { INTERVAL * 10 }).await;
        }
    }

    async fn pass(&mut self) -> Result<(), Error> {
        for (id, revision) in self.store.campaign_revisions().await? {
            if self.known.get(&id).is_none_or(|known| known.revision != revision) {
                self.refresh(id, revision).await?;
            }
        }
        // One object that the API server refuses must not keep the others from being made.
        let mut outcome = Ok(());
        for known in self.known.values() {
            outcome = outcome.and(self.campaigns.ensure(known.campaign.as_slice()).await);
            outcome = outcome.and(self.quarantines.ensure(&known.quarantines).await);
        }
        outcome
    }

    async fn refresh(&mut self, id: CampaignId, revision: i64) -> Result<(), Error> {
        let Some(recorded) = self.store.campaign(id).await? else { return Ok(()) };
        let campaign = Campaign::of(id, &recorded.change);
        self.campaigns.touch(&campaign);
        let mut quarantines = Vec::new();
        for hold in &recorded.quarantines {
            let quarantine = Quarantine::of(id, &hold.agent);
            self.quarantines.touch(&quarantine);
            quarantines.extend((hold.tally.held() > 0).then_some(quarantine));
        }
        let campaign = (!quarantines.is_empty()).then_some(campaign);
        self.known.insert(id, Known { revision, campaign, quarantines });
        Ok(())
    }
}

impl<K: Observed> Outlet<K> {
    pub fn new(
        api: Api<K>,
        namespace: &str,
        cache: reflector::Store<Guarded<K>>,
        changed: UnboundedSender<ObjectRef<Guarded<K>>>,
    ) -> Self {
        Self { api, namespace: namespace.to_owned(), cache, changed }
    }

    fn key(&self, object: &K) -> ObjectRef<Guarded<K>> {
        ObjectRef::new(&object.name_any()).within(&self.namespace)
    }

    fn touch(&self, object: &K) {
        let _stopping = self.changed.unbounded_send(self.key(object));
    }

    async fn ensure(&self, objects: &[K]) -> Result<(), Error> {
        for object in objects.iter().filter(|object| self.cache.get(&self.key(object)).is_none()) {
            let mut object = object.clone();
            object.labels_mut().insert("app.kubernetes.io/managed-by".to_owned(), MANAGER.to_owned());
            let parameters = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
            match self.api.create(&parameters, &object).await {
                Err(kube::Error::Api(refusal)) if refusal.code == 409 => {}
                created => drop(created?),
            }
        }
        Ok(())
    }
}
