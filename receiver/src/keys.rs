//! The list of ingestion keys. It holds only hashes of random keys, so it can be kept in Git.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context as _, ensure};
use glassbox_compiler::{Team, Teams};
use glassbox_dbom::{Digest, KeyId, Name, json};
use glassbox_service::read_limited;
use serde::{Deserialize, Serialize};

const MAX_BYTES: u64 = 1 << 20;

/// One key with which spans may be sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IngestionKey {
    /// What people call it.
    pub name: KeyId,
    /// The hash of the key.
    pub sha256: Digest,
    /// The team whose runs it may add to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<Team>,
    /// The only agents whose runs it may send, if there are any.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub agents: BTreeSet<Name>,
    /// Whether it is refused. It stays listed, so that its team and its agents stay reserved.
    #[serde(default)]
    pub revoked: bool,
}

/// A checked list of keys.
#[derive(Debug, Default, Serialize)]
pub struct IngestionKeys {
    keys: Vec<IngestionKey>,
    #[serde(skip)]
    pub(crate) teams: Teams,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    keys: Vec<IngestionKey>,
}

impl IngestionKeys {
    /// Reads the list at `path`.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let load = || Self::new(Document::deserialize(json::parse(&read_limited(path, MAX_BYTES)?)?)?.keys);
        load().with_context(|| format!("the ingestion keys {} cannot be used", path.display()))
    }

    fn new(keys: Vec<IngestionKey>) -> anyhow::Result<Self> {
        let (mut names, mut hashes, mut teams) = (HashSet::new(), HashSet::new(), Teams::default());
        for IngestionKey { name, sha256, team, agents, .. } in &keys {
            ensure!(names.insert(name) && hashes.insert(sha256), "key {name}: its name or its hash is listed twice");
            teams.names.extend(team.clone());
            for agent in agents {
                let team = team.as_ref().with_context(|| format!("key {name}: a key with agents needs a team"))?;
                let owner = teams.owners.entry(agent.clone()).or_insert_with(|| team.clone());
                ensure!(owner == team, "key {name}: the agent {agent} belongs to the team {owner}");
            }
        }
        Ok(Self { keys, teams })
    }

    /// This list with one more key.
    pub fn with(mut self, key: IngestionKey) -> anyhow::Result<Self> {
        self.keys.push(key);
        Self::new(self.keys)
    }

    /// This list with a key revoked.
    pub fn revoking(mut self, name: &KeyId) -> anyhow::Result<Self> {
        let key = self.keys.iter_mut().find(|key| key.name == *name);
        key.with_context(|| format!("no key is called {name}"))?.revoked = true;
        Ok(self)
    }

    /// The keys, oldest first.
    pub fn keys(&self) -> &[IngestionKey] {
        &self.keys
    }
}
