//! The objects of one kind that the operator makes: how many there may be, and how long they stay.

use futures::channel::mpsc::UnboundedSender;
use jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, ResourceExt as _};

use crate::driver::{Guarded, Observed};
use crate::{Error, MANAGER};

/// The most objects of one kind that the operator keeps.
const MAX_OBJECTS: usize = 200;

/// How long a settled one stays, while there is room.
const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

pub(crate) struct Outlet<K: Observed> {
    api: Api<K>,
    namespace: String,
    cache: Store<Guarded<K>>,
    changed: UnboundedSender<ObjectRef<Guarded<K>>>,
}

impl<K: Observed> Outlet<K> {
    pub fn new(
        api: Api<K>,
        namespace: &str,
        cache: Store<Guarded<K>>,
        changed: UnboundedSender<ObjectRef<Guarded<K>>>,
    ) -> Self {
        Self { api, namespace: namespace.to_owned(), cache, changed }
    }

    /// Until the cache is full, every object would look absent.
    pub async fn ready(&self) {
        let _stopping = self.cache.wait_until_ready().await;
    }

    /// Has the objects that are `out_of_date` reconciled.
    pub fn touch(&self, out_of_date: impl Fn(&K) -> bool) {
        for object in self.cache.state().iter().filter(|object| object.0.as_ref().is_ok_and(&out_of_date)) {
            let _stopping = self.changed.unbounded_send(ObjectRef::from_obj(&**object));
        }
    }

    /// Makes those of `wanted` that are missing, first things first, and removes what is settled and in the way.
    pub async fn converge(&self, wanted: Vec<&K>, store: &glassbox_state::Store) -> Result<(), Error> {
        let missing =
            |object: &&K| self.cache.get(&ObjectRef::new(&object.name_any()).within(&self.namespace)).is_none();
        let cached = self.cache.state();
        let ours = cached.iter().filter_map(|object| object.0.as_ref().ok());
        let ours: Vec<_> =
            ours.filter(|object| object.labels().get(MANAGED_BY).is_some_and(|by| by == MANAGER)).collect();
        let to_make: Vec<_> = wanted.iter().copied().take(MAX_OBJECTS).filter(missing).collect();
        let settled = ours.iter().filter_map(|&object| Some((settled_at(object)?, object))).collect();
        let surplus = surplus(settled, ours.len() + to_make.len(), Timestamp::now());
        let room = (MAX_OBJECTS + surplus.len()).saturating_sub(ours.len());
        let unshown = u32::try_from(wanted.len().saturating_sub(MAX_OBJECTS)).unwrap_or(u32::MAX);
        metrics::gauge!("glassbox_holds_without_an_object", "kind" => K::kind(&())).set(unshown);

        // One object that the API server refuses must not hold up the others.
        let mut outcome = Ok(());
        for object in surplus {
            store.check_lead().await?;
            let preconditions = Some(Preconditions { resource_version: object.resource_version(), uid: None });
            let parameters = DeleteParams { preconditions, ..DeleteParams::default() };
            outcome = outcome.and(settle(self.api.delete(&object.name_any(), &parameters).await));
        }
        for mut object in to_make.into_iter().take(room).cloned() {
            store.check_lead().await?;
            object.labels_mut().insert(MANAGED_BY.to_owned(), MANAGER.to_owned());
            let parameters = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
            outcome = outcome.and(settle(self.api.create(&parameters, &object).await));
        }
        outcome
    }
}

fn settled_at<K: Observed>(object: &K) -> Option<Timestamp> {
    object.status()?.condition("Ready").filter(|ready| ready.status == "True").map(|ready| ready.last_transition_time.0)
}

/// The settled objects to remove, so that none is past its time and `total` objects would fit.
fn surplus<T>(mut settled: Vec<(Timestamp, T)>, total: usize, now: Timestamp) -> Vec<T> {
    settled.sort_by_key(|(since, _)| *since);
    let expired = settled.partition_point(|(since, _)| now.duration_since(*since) > RETENTION);
    settled.into_iter().take(expired.max(total.saturating_sub(MAX_OBJECTS))).map(|(_, object)| object).collect()
}

/// The cache lags, so finding that it has been done already is no failure.
fn settle<T>(result: kube::Result<T>) -> Result<(), Error> {
    match result {
        Err(kube::Error::Api(refusal)) if matches!(refusal.code, 404 | 409) => Ok(()),
        other => Ok(other.map(drop)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days_ago(days: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH - SignedDuration::from_hours(24 * days)
    }

    #[test]
    fn a_settled_object_stays_for_a_week() {
        let settled = vec![(days_ago(6), "recent"), (days_ago(8), "old")];
        assert_eq!(surplus(settled, 2, days_ago(0)), ["old"]);
    }

    #[test]
    fn the_longest_settled_make_room_for_new_holds() {
        let settled = vec![(days_ago(1), "newest"), (days_ago(3), "oldest"), (days_ago(2), "older")];
        assert_eq!(surplus(settled, MAX_OBJECTS + 2, days_ago(0)), ["oldest", "older"]);
    }
}
