//! `glassbox keys`. A private key is written to a file that only its owner can read, and never printed.

use std::fs::{self, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use glassbox_dbom::{KeyId, PublicKey, Signer, SignerStatus, TrustPolicy, TrustedSigner};
use glassbox_service::PolicyFile;
use jiff::Timestamp;
use secrecy::ExposeSecret as _;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::ingestion::Ingestion;
use crate::{output, ssh};

#[derive(clap::Subcommand)]
pub enum Keys {
    /// Make an Ed25519 key, and add it to a trust policy
    New {
        /// The id under which the policy lists it
        key_id: KeyId,
        /// The policy, which is made if it does not exist
        #[arg(long, value_name = "FILE")]
        policy: PathBuf,
        /// Where to write the private key [default: the id, with .key]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Add someone's Ed25519 public key, such as their SSH key, to a trust policy
    Trust {
        /// The id under which the policy lists it
        key_id: KeyId,
        /// The key, as in `id_ed25519.pub` or in base64url, or - for standard input
        public_key: PathBuf,
        /// The policy, which is made if it does not exist
        #[arg(long, value_name = "FILE")]
        policy: PathBuf,
    },
    /// Stop a key from signing. What it has signed stands
    Retire(Listed),
    /// Withdraw trust from a key, and from all that it has signed
    Revoke(Listed),
    /// The keys with which agents send spans
    #[command(subcommand)]
    Ingestion(Ingestion),
    /// Set how many trusted keys must sign
    Quorum {
        /// How many
        signatures: usize,
        /// The policy
        #[arg(long, value_name = "FILE")]
        policy: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Listed {
    /// The id under which the policy lists it
    key_id: KeyId,
    /// The policy
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
}

impl Listed {
    fn demote(self, status: SignerStatus) -> anyhow::Result<KeyId> {
        let Self { key_id, policy: path } = self;
        replace(&path, &PolicyFile::new(&path).load()?.demoting(&key_id, status)?, || Ok(()))?;
        Ok(key_id)
    }
}

impl Keys {
    pub fn run(self) -> anyhow::Result<()> {
        let done = match self {
            Self::New { key_id, policy, out } => {
                let out = out.unwrap_or_else(|| format!("{key_id}.key").into());
                create(&key_id, &out, &policy)?;
                format!("Wrote the private key to {}. {} trusts it as {key_id}.", out.display(), policy.display())
            }
            Self::Trust { key_id, public_key, policy } => {
                let key =
                    read_public_key(&public_key).with_context(|| format!("cannot use {}", public_key.display()))?;
                replace(&policy, &trusting(&policy, key_id.clone(), key)?, || Ok(()))?;
                format!("{} trusts the key as {key_id}.", policy.display())
            }
            Self::Retire(key) => format!("{} is retired. What it signed stands.", key.demote(SignerStatus::Retired)?),
            Self::Revoke(key) => {
                format!("{} is revoked. Nothing that it signed stands.", key.demote(SignerStatus::Revoked)?)
            }
            Self::Ingestion(command) => command.run()?,
            Self::Quorum { signatures, policy } => {
                replace(&policy, &PolicyFile::new(&policy).load()?.needing(signatures)?, || Ok(()))?;
                format!("{} needs {signatures} trusted signatures.", policy.display())
            }
        };
        Ok(output::line(done)?)
    }
}

/// Makes a key at `path`, which must be free, and trusts it in `policy`.
pub fn create(key_id: &KeyId, path: &Path, policy: &Path) -> anyhow::Result<()> {
    ensure!(std::path::absolute(path)? != std::path::absolute(policy)?, "the key and the policy must be two files");
    let signer = Signer::from_seed(key_id.clone(), &random()?);
    let updated = trusting(policy, key_id.clone(), signer.public_key())?;
    replace(policy, &updated, || write_secret(path, &signer.expose_private_key()))
}

/// The policy at `path` with one more key, or a new one with only that.
fn trusting(path: &Path, key_id: KeyId, key: PublicKey) -> anyhow::Result<TrustPolicy> {
    // Trusted from the start of time: a run that ended just before the key was made may be signed by it.
    let entry = TrustedSigner::of_key(key_id, key, Timestamp::UNIX_EPOCH.into());
    Ok(if path.exists() {
        PolicyFile::new(path).load()?.with(entry)?
    } else {
        TrustPolicy::new("glassbox".parse()?, 1, vec![entry])?
    })
}

/// `meanwhile` runs once the policy is known to be writable, and the policy changes only if it succeeds.
pub fn replace(
    path: &Path,
    policy: &impl Serialize,
    meanwhile: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let unwritable = || format!("cannot write {}", path.display());
    let (draft, target) = draft_policy(path, policy).with_context(unwritable)?;
    meanwhile()?;
    draft.persist(target).map(drop).with_context(unwritable)
}

/// A file to rename over the policy, which servers read at any moment, and the path behind any link.
fn draft_policy(path: &Path, policy: &impl Serialize) -> io::Result<(NamedTempFile, PathBuf)> {
    let (target, permissions) = match fs::canonicalize(path) {
        Ok(target) => (target, fs::metadata(path)?.permissions()),
        Err(_) => (path.to_owned(), Permissions::from_mode(0o644)),
    };
    let draft = draft(&target, &serde_json::to_string_pretty(policy)?)?;
    draft.as_file().set_permissions(permissions)?;
    Ok((draft, target))
}

/// A durable file beside `path` that only its owner can read.
fn draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    writeln!(file, "{text}")?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub fn random() -> anyhow::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}

/// Writes a new file, whole or not at all.
pub fn write_secret(path: &Path, secret: &str) -> anyhow::Result<()> {
    let write = || draft(path, secret)?.persist_noclobber(path).map(drop).map_err(|error| error.error);
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn read_secret(path: &Path) -> anyhow::Result<secrecy::SecretString> {
    glassbox_service::read_secret(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The key in the file at `path`. Unless it is given an id, it has the file's name.
pub fn signer(path: &Path, key_id: Option<KeyId>) -> anyhow::Result<Signer> {
    let key_id = key_id.or_else(|| path.file_stem()?.to_str()?.parse().ok()).context("give --key-id")?;
    let text = read_secret(path)?;
    let text = text.expose_secret();
    let signer =
        if ssh::is_key(text) { ssh::signer(key_id, text) } else { Signer::parse(key_id, text).map_err(Into::into) };
    signer.with_context(|| format!("cannot use {}", path.display()))
}

fn read_public_key(path: &Path) -> anyhow::Result<PublicKey> {
    let text = read_secret(path)?;
    let text = text.expose_secret();
    if text.contains(char::is_whitespace) { ssh::public_key(text) } else { Ok(text.parse()?) }
}
