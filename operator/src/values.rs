//! Where raw values are: in the application's own store or, without one, in a Secret.

use std::fmt;

use anyhow::Context as _;
use glassbox_control::Values;
use glassbox_values::{Shelf, ValueStore};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::json;
use tokio::runtime::Handle;

const DIGEST_KEY: &str = "GLASSBOX_VALUE_DIGEST_KEY";

/// The flag that names the store.
#[derive(Debug, Clone, clap::Args)]
pub struct ValueArgs {
    #[allow(clippy::doc_markdown, reason = "it is a flag's help")]
    /// Where agents keep raw values: a directory, s3://BUCKET/PREFIX, or secret://NAME for a few small ones
    #[arg(long, env = "GLASSBOX_VALUE_STORE", value_name = "PLACE")]
    value_store: Option<String>,
}

impl ValueArgs {
    /// The store that was named, or else the one in `default`.
    pub async fn open(&self, default: Option<std::path::PathBuf>) -> anyhow::Result<Option<Values>> {
        let store = match self.value_store.as_deref().map(|place| (place, place.split_once("://"))) {
            None => default.map(ValueStore::new),
            Some((directory, None)) => Some(ValueStore::new(directory)),
            Some((url, Some(("s3", _)))) => Some(ValueStore::s3(url)?),
            Some((_, Some(("secret", name)))) => Some(ValueStore::on(InSecret::open(name).await?)),
            Some((_, Some((scheme, _)))) => {
                anyhow::bail!("a value store is a directory, s3:// or secret://, not {scheme}://")
            }
        };
        let key = glassbox_service::secret(DIGEST_KEY)?;
        store.map(|store| Values::new(store, key)).transpose().with_context(|| format!("cannot use {DIGEST_KEY}"))
    }
}

/// One Secret in this pod's namespace, with a key for each value.
#[derive(Debug)]
struct InSecret {
    api: Api<Secret>,
    name: String,
    runtime: Handle,
}

impl InSecret {
    async fn open(name: &str) -> anyhow::Result<Self> {
        let client = Client::try_default().await.context("cannot find a Kubernetes cluster")?;
        Ok(Self { api: Api::default_namespaced(client), name: name.to_owned(), runtime: Handle::current() })
    }
}

impl Shelf for InSecret {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let secret = self.runtime.block_on(self.api.get(&self.name)).map_err(|error| cause(&error))?;
        Ok(secret.data.and_then(|mut data| data.remove(name)).map(|ByteString(text)| text))
    }

    fn write(&self, name: &str, text: Vec<u8>) -> Result<bool, String> {
        let (parameters, patch) = (PatchParams::default(), Patch::Merge(json!({"data": {name: ByteString(text)}})));
        match self.runtime.block_on(self.api.patch_metadata(&self.name, &parameters, &patch)) {
            Err(kube::Error::Api(refusal)) if matches!(refusal.code, 413 | 422) => Ok(false),
            written => written.map(|_| true).map_err(|error| cause(&error)),
        }
    }
}

/// The API server's own words may quote what was sent.
fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(refusal) => format!("the API server answered {}", refusal.code),
        _ => "the API server did not answer".to_owned(),
    }
}

impl fmt::Display for InSecret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "secret://{}", self.name)
    }
}
