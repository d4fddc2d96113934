//! Which of the assets that runs claim are in the catalog.

use std::collections::HashSet;
use std::time::Duration;

use glassbox_datahub::{Client, Error};
use glassbox_dbom::Urn;
use moka::sync::Cache;

/// Remembers assets that exist for a short while. One that is absent is asked for each time, so
/// that the first run after its ingestion is verified.
#[derive(Clone)]
pub(crate) struct Assets(Cache<Urn, ()>);

impl Assets {
    pub fn new() -> Self {
        Self(Cache::builder().max_capacity(50_000).time_to_live(Duration::from_mins(1)).build())
    }

    pub async fn existing(&self, datahub: &Client, claimed: HashSet<Urn>) -> Result<HashSet<Urn>, Error> {
        let (mut known, unknown): (HashSet<_>, HashSet<_>) =
            claimed.into_iter().partition(|urn| self.0.contains_key(urn));
        for urn in datahub.existing(&unknown.iter().collect::<Vec<_>>()).await? {
            self.0.insert(urn.clone(), ());
            known.insert(urn);
        }
        Ok(known)
    }
}
