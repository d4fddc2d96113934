//! What `glassbox dev` keeps on disk, and where the other commands find it.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::PathBuf;

use anyhow::Context as _;
use glassbox_dbom::Digest;
use glassbox_service::{Notary, PolicyFile, SigningArgs, StateArgs};
use secrecy::SecretString;

use crate::keys;

pub struct DataDir(pub PathBuf);

/// The key that the flags name, or else the one that `glassbox dev` made.
pub fn notary(signing: &SigningArgs, state: &StateArgs) -> anyhow::Result<Notary> {
    let made_by_dev = state.data_dir.clone().map(DataDir).filter(|directory| directory.signers().exists());
    match (signing.optional_notary()?, made_by_dev) {
        (Some(notary), _) => Ok(notary),
        (None, Some(directory)) => directory.notary(),
        (None, None) => signing.notary(),
    }
}

impl DataDir {
    pub fn catalog(&self) -> PathBuf {
        self.0.join("catalog")
    }

    pub fn values(&self) -> PathBuf {
        self.0.join("values")
    }

    pub fn signers(&self) -> PathBuf {
        self.key("signers.json")
    }

    pub fn approvers(&self) -> PathBuf {
        self.key("approvers.json")
    }

    /// Makes the directory and the keys that it lacks.
    pub fn prepare(&self) -> anyhow::Result<()> {
        let made = std::fs::create_dir_all(&self.0)
            .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(self.key("")));
        made.with_context(|| format!("cannot make {}", self.0.display()))?;
        for (name, policy) in [("receipts", self.signers()), ("approver", self.approvers())] {
            if !policy.exists() {
                keys::create(&name.parse()?, &self.key(&format!("{name}.key")), &policy)?;
            }
        }
        Ok(())
    }

    pub fn notary(&self) -> anyhow::Result<Notary> {
        Ok(Notary::with_key_file(None, self.key("receipts.key"), PolicyFile::new(self.signers()))?)
    }

    /// The token for a receiver that listens beyond loopback, made when it is first needed.
    pub fn otlp_token(&self) -> anyhow::Result<SecretString> {
        let path = self.key("otlp.token");
        if !path.exists() {
            keys::write_secret(&path, &Digest(keys::random()?).to_string())?;
        }
        keys::read_secret(&path)
    }

    fn key(&self, name: &str) -> PathBuf {
        self.0.join("keys").join(name)
    }
}
