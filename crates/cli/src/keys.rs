//! `glassbox keys`. A private key is written to a file that only its owner can read, and never printed.

use std::fs::{self, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use glassbox_dbom::{KeyId, Signer, TrustPolicy, TrustedSigner};
use glassbox_service::{PolicyFile, read_limited};
use jiff::Timestamp;
use tempfile::NamedTempFile;

use crate::output;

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
}

impl Keys {
    pub fn run(self) -> anyhow::Result<()> {
        let Self::New { key_id, policy, out } = self;
        let out = out.unwrap_or_else(|| format!("{key_id}.key").into());
        create(&key_id, &out, &policy)?;
        Ok(output::line(format_args!(
            "Wrote the private key to {}. {} trusts it as {key_id}.",
            out.display(),
            policy.display()
        ))?)
    }
}

/// Makes a key at `path`, which must be free, and trusts it in `policy`.
pub fn create(key_id: &KeyId, path: &Path, policy: &Path) -> anyhow::Result<()> {
    ensure!(std::path::absolute(path)? != std::path::absolute(policy)?, "the key and the policy must be two files");
    let signer = Signer::from_seed(key_id.clone(), &random()?);
    // Trusted from the start of time: a run that ended just before the key was made may be signed by it.
    let entry = TrustedSigner::active(&signer, Timestamp::UNIX_EPOCH.to_string().parse()?);
    let updated = if policy.exists() {
        PolicyFile::new(policy).load()?.with(entry)?
    } else {
        TrustPolicy::new("glassbox".parse()?, 1, vec![entry])?
    };
    let unwritable = || format!("cannot write {}", policy.display());
    // Drafted first, so that a policy that cannot be written leaves no key behind.
    let (draft, target) = draft_policy(policy, &updated).with_context(unwritable)?;
    write_secret(path, &signer.expose_private_key())?;
    draft.persist(target).map(drop).with_context(unwritable)
}

/// A file to rename over the policy, which servers read at any moment, and the path behind any link.
fn draft_policy(path: &Path, policy: &TrustPolicy) -> io::Result<(NamedTempFile, PathBuf)> {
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
    let read = || Ok::<_, anyhow::Error>(str::from_utf8(&read_limited(path, 1 << 16)?)?.trim().into());
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The key in the file at `path`. Unless it is given an id, it has the file's name.
pub fn signer(path: &Path, key_id: Option<KeyId>) -> anyhow::Result<Signer> {
    let key_id = key_id.or_else(|| path.file_stem()?.to_str()?.parse().ok()).context("give --key-id")?;
    let key = secrecy::ExposeSecret::expose_secret(&read_secret(path)?).to_owned();
    Signer::parse(key_id, &key).with_context(|| format!("cannot use {}", path.display()))
}
