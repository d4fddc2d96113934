//! Flags that several commands share. A secret is never a flag's value: a flag names its variable.

use std::env::{self, VarError};
use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, bail};
use clap::Args;
use glassbox_datahub::{Client, Endpoint, Url};
use glassbox_dbom::KeyId;
use glassbox_state::{Location, Store};
use secrecy::{ExposeSecret as _, SecretString};

use crate::{Notary, PolicyFile};

/// The secret in the variable `name`, without the newline that files tend to add. Empty means unset.
pub fn secret(name: &str) -> anyhow::Result<Option<SecretString>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim()).filter(|value| !value.is_empty()).map(Into::into)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not text"),
    }
}

/// Opens a file, or standard input for `-`.
pub fn open_input(path: &Path) -> io::Result<Box<dyn io::Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Reads a file, or standard input for `-`, refusing more than `limit` bytes.
pub fn read_limited(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_up_to(open_input(path)?, limit)
}

/// Reads all of `source`, refusing more than `limit` bytes.
pub fn read_up_to(source: impl io::Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {limit} bytes")));
    }
    Ok(bytes)
}

/// The secret in a file, without what editors put around it.
pub fn read_secret(path: &Path) -> io::Result<SecretString> {
    let text = String::from_utf8(read_limited(path, 1 << 16)?).map_err(|_| io::Error::other("it is not text"))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// Parses an HTTP URL that is fit for a command line.
pub fn plain_url(text: &str) -> Result<Url, String> {
    let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url {
        Some(url) if url.password().is_none() => Ok(url),
        Some(_) => Err("a URL here must not hold a password".to_owned()),
        None => Err("expected a URL that starts with http:// or https://".to_owned()),
    }
}

/// Parses the name of an environment variable.
pub fn variable(text: &str) -> Result<String, &'static str> {
    let plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    plain.then(|| text.to_owned()).ok_or("expected the name of an environment variable")
}

/// Where the state authority is.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Database")]
pub struct StateArgs {
    /// Use SQLite in this directory, in place of PostgreSQL
    #[arg(long, env = "GLASSBOX_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The variable that holds PostgreSQL's connection string
    #[arg(long, value_name = "NAME", default_value = "GLASSBOX_STATE_POSTGRES_DSN", value_parser = variable)]
    state_dsn_env: String,
}

impl StateArgs {
    /// The SQLite database of a data directory.
    pub fn sqlite(data_dir: &Path) -> PathBuf {
        data_dir.join("state.sqlite3")
    }

    /// Whether a database has been named, in either way.
    pub fn is_given(&self) -> bool {
        self.data_dir.is_some() || env::var_os(&self.state_dsn_env).is_some_and(|dsn| !dsn.is_empty())
    }

    /// Opens the database, making it if there is none.
    pub async fn create(&self) -> anyhow::Result<Store> {
        let location = match (&self.data_dir, secret(&self.state_dsn_env)?) {
            (Some(directory), _) => {
                std::fs::create_dir_all(directory).with_context(|| format!("cannot make {}", directory.display()))?;
                Location::Sqlite(Self::sqlite(directory))
            }
            (None, Some(dsn)) => Location::Postgres(dsn.expose_secret().to_owned()),
            (None, None) => {
                bail!("set {} for PostgreSQL, or give --data-dir for SQLite", self.state_dsn_env)
            }
        };
        Ok(Store::open(&location).await?)
    }

    /// Opens a database that exists, so that a mistyped directory is not taken for an empty one.
    pub async fn open(&self) -> anyhow::Result<Store> {
        match &self.data_dir {
            Some(directory) if !Self::sqlite(directory).exists() => {
                bail!("{} holds no GlassBox database; check --data-dir", directory.display())
            }
            _ => self.create().await,
        }
    }
}

/// Where DataHub is.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "DataHub")]
pub struct DataHubArgs {
    /// DataHub's metadata service
    #[arg(long, env = "DATAHUB_GMS_URL", value_name = "URL", default_value = "http://localhost:8080", value_parser = plain_url)]
    datahub_server: Url,
    /// The variable that holds its token
    #[arg(long, value_name = "NAME", default_value = "DATAHUB_GMS_TOKEN", value_parser = variable)]
    datahub_token_env: String,
    /// How long a worker may hold an obligation before another can take it over
    #[arg(long, value_name = "MS", default_value_t = 60_000, value_parser = clap::value_parser!(u64).range(100..=3_600_000))]
    lease_duration_ms: u64,
}

impl DataHubArgs {
    /// The client.
    pub fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(Endpoint::new(&self.datahub_server, secret(&self.datahub_token_env)?)?))
    }

    /// The term of a lease.
    pub fn lease(&self) -> Duration {
        Duration::from_millis(self.lease_duration_ms)
    }
}

/// The key that signs receipts.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Signing")]
pub struct SigningArgs {
    /// The key's id in the trust policy [default: the id that the policy gives the key]
    #[arg(long, value_name = "ID")]
    signing_key_id: Option<KeyId>,
    /// The variable that holds the private key
    #[arg(long, value_name = "NAME", default_value = "GLASSBOX_RECEIPT_SIGNING_KEY", value_parser = variable)]
    signing_key_env: String,
    /// The file that holds it instead, which can be replaced without a restart
    #[arg(long, env = "GLASSBOX_RECEIPT_SIGNING_KEY_FILE", value_name = "FILE")]
    signing_key_file: Option<PathBuf>,
    /// The policy that lists the keys trusted to sign receipts
    #[arg(long, env = "GLASSBOX_SIGNER_TRUST_POLICY_PATH", value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
}

impl SigningArgs {
    /// The notary, if a key is set.
    pub fn optional_notary(&self) -> anyhow::Result<Option<Notary>> {
        let (key_id, variable) = (self.signing_key_id.clone(), &self.signing_key_env);
        let policy = self.signer_trust_policy.clone().map(PolicyFile::new);
        let policy = policy.context("set GLASSBOX_SIGNER_TRUST_POLICY_PATH");
        let (notary, source) = match (secret(variable)?, &self.signing_key_file) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => bail!("set either {variable} or --signing-key-file, not both"),
            (Some(key), None) => (Notary::new(key_id, &key, policy?), variable.clone()),
            (None, Some(path)) => (Notary::with_key_file(key_id, path.clone(), policy?), path.display().to_string()),
        };
        notary.map(Some).with_context(|| format!("cannot sign with {source}"))
    }

    /// The notary.
    pub fn notary(&self) -> anyhow::Result<Notary> {
        self.optional_notary()?
            .with_context(|| format!("set {}; `glassbox keys new` makes a key", self.signing_key_env))
    }
}
