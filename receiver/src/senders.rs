//! Who may send spans, and as whom. No request costs a visit to the database.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use glassbox_compiler::{Fragment, Sender};
use glassbox_dbom::{Digest, KeyId};
use glassbox_service::{Guard, Reloaded, bearer};

use crate::server::Rejection;
use crate::{IngestionKey, IngestionKeys};

/// The bearers of a shared token, of ingestion keys, or of either.
#[derive(Debug)]
pub struct Senders {
    shared: Option<Guard>,
    /// None while the list cannot be used: an older one might admit a key that has been revoked.
    listed: Reloaded<Option<Arc<Listed>>>,
}

#[derive(Default)]
struct Listed {
    keys: IngestionKeys,
    active: HashMap<Digest, Arc<IngestionKey>>,
}

/// The sender of one request.
pub(crate) struct Caller {
    key: Option<Arc<IngestionKey>>,
    listed: Arc<Listed>,
}

impl From<Guard> for Senders {
    fn from(shared: Guard) -> Self {
        Self { shared: Some(shared), listed: Reloaded::new(Some(Arc::default()), Clone::clone) }
    }
}

impl Senders {
    /// Admits the keys that are listed at `path` as it changes, and whoever `shared` admits.
    pub fn listed(path: PathBuf, shared: Option<Guard>) -> anyhow::Result<Self> {
        let first = Listed::load(&path)?;
        let reload = move |_: &_| Listed::load(&path).inspect_err(|error| tracing::error!("{error:#}")).ok();
        Ok(Self { shared, listed: Reloaded::new(Some(first), reload) })
    }

    pub(crate) fn identify(&self, headers: &HeaderMap) -> Result<Caller, Rejection> {
        let unusable = || Rejection::unavailable("the receiver's list of keys cannot be used; its log says why");
        let listed = self.listed.get().ok_or_else(unusable)?;
        let key = bearer(headers).and_then(|token| listed.active.get(&Digest::of(token))).cloned();
        if key.is_none() && !self.shared.is_some_and(|guard| guard.admits(headers)) {
            let message = "send the receiver's token, or a key that is not revoked, as `Authorization: Bearer TOKEN`";
            return Err(Rejection::new(StatusCode::UNAUTHORIZED, message));
        }
        Ok(Caller { key, listed })
    }
}

impl Listed {
    fn load(path: &Path) -> anyhow::Result<Arc<Self>> {
        let keys = IngestionKeys::load(path)?;
        let active =
            keys.keys().iter().filter(|key| !key.revoked).map(|key| (key.sha256, key.clone().into())).collect();
        Ok(Arc::new(Self { keys, active }))
    }
}

impl Caller {
    /// The name of its key. The shared token has none.
    pub fn name(&self) -> Option<&KeyId> {
        self.key.as_ref().map(|key| &key.name)
    }

    /// The fragment, as far as this caller may send it.
    pub fn confine(&self, fragment: Fragment) -> Fragment {
        let any = BTreeSet::new();
        let (team, agents) = self.key.as_ref().map_or((None, &any), |key| (key.team.as_ref(), &key.agents));
        Sender { team, agents, teams: &self.listed.keys.teams }.confine(fragment)
    }
}
