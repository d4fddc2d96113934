//! Raw values, as the control plane reaches them: off the tasks that keep leases, and under a receipt's own kind of digest.

use glassbox_dbom::{Claims, Digest, Receipt};
use glassbox_replay::{Bundle, Comparison, Diff, Obstacle};
use glassbox_values::{Digester, KeyTooShort, ValueError, ValueStore};
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::Value;

use crate::Error;

/// The application's store, and the key of its digests if they are keyed.
#[derive(Debug, Clone)]
pub struct Values {
    store: ValueStore,
    key: Option<(SecretString, Digester)>,
}

/// The store, as it holds one decision's values.
pub(crate) struct Keeper {
    store: ValueStore,
    key: Option<SecretString>,
    pub digester: Digester,
}

/// Why there is no value: something about this decision, or a store that is down.
pub(crate) enum Setback {
    Obstacle(Obstacle),
    Outage(ValueError),
}

impl Values {
    /// The values in `store`.
    pub fn new(store: ValueStore, key: Option<SecretString>) -> Result<Self, KeyTooShort> {
        let keyed = |key: SecretString| Digester::keyed(key.expose_secret().as_bytes()).map(|digester| (key, digester));
        Ok(Self { store, key: key.map(keyed).transpose()? })
    }

    /// The raw output of a decision, or why it cannot be had.
    pub async fn output(&self, receipt: &Receipt) -> Result<Result<Value, Obstacle>, Error> {
        let digest = receipt.payload().output.digest.value;
        self.with(receipt, move |keeper| keeper.get(&digest)).await
    }

    /// Starts `work` at once, on a thread that may block.
    pub(crate) fn with<T, F>(
        &self,
        receipt: &Receipt,
        work: F,
    ) -> impl Future<Output = Result<Result<T, Obstacle>, Error>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Keeper) -> Result<T, Setback> + Send + 'static,
    {
        let keeper = self.keeper(receipt);
        let task = tokio::task::spawn_blocking(move || work(&keeper?));
        async {
            match task.await.expect("the value store does not panic") {
                Ok(value) => Ok(Ok(value)),
                Err(Setback::Obstacle(obstacle)) => Ok(Err(obstacle)),
                Err(Setback::Outage(error)) => Err(error.into()),
            }
        }
    }

    fn keeper(&self, receipt: &Receipt) -> Result<Keeper, Obstacle> {
        let keyed = Claims::of(receipt.payload()).keyed_digests;
        let (key, digester) = keyed.then(|| self.key.clone().ok_or(Obstacle::DigestKeyMissing)).transpose()?.unzip();
        Ok(Keeper { store: self.store.clone(), key, digester: digester.unwrap_or(Digester::PLAIN) })
    }
}

impl Keeper {
    pub fn get(&self, digest: &Digest) -> Result<Value, Setback> {
        Ok(self.store.get_by(&self.digester, digest)?)
    }

    pub fn put(&self, value: &Value) -> Result<Digest, Setback> {
        Ok(self.store.put_by(&self.digester, value)?)
    }

    /// What the agent is given for one bundle. It needs the key to tell which call an answer is for.
    pub fn request(&self, bundle: &Bundle, source: &Receipt) -> Result<Value, Setback> {
        let mut request = bundle.request(source.payload(), |digest| self.get(digest))?;
        if let Some(key) = &self.key {
            request["digest_key"] = key.expose_secret().into();
        }
        Ok(request)
    }

    /// How `output` differs from that of `source`, if the store has that.
    pub fn diff(&self, comparison: &Comparison, source: &Receipt, output: &Value) -> Result<Option<Diff>, Setback> {
        let old = &source.payload().output;
        match self.get(&old.digest.value) {
            Ok(before) => Ok(Some(comparison.diff(&old.kind, &before, output))),
            Err(Setback::Obstacle(_)) => Ok(None),
            Err(outage) => Err(outage),
        }
    }
}

impl From<Obstacle> for Setback {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl From<ValueError> for Setback {
    fn from(error: ValueError) -> Self {
        match error {
            ValueError::Unusable { .. } => Self::Outage(error),
            _ => Obstacle::ValueUnavailable(error.to_string()).into(),
        }
    }
}
