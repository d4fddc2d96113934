//! Values in an S3-compatible bucket.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{Error, ObjectStoreExt as _, RetryConfig};
use tokio::runtime::{Builder, Runtime};

use crate::{MAX_VALUE_BYTES, Shelf};

/// The client is asynchronous. With a runtime of its own it can be called from any thread.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("one more thread can be started")
});

pub(crate) struct Bucket {
    url: String,
    client: AmazonS3,
    prefix: Path,
}

impl Bucket {
    pub fn open(url: &str) -> Result<Self, String> {
        let place = url.strip_prefix("s3://").ok_or("expected s3://bucket/prefix")?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(15), ..RetryConfig::default() };
        let client = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
        let prefix = Path::parse(prefix).map_err(|error| error.to_string())?;
        Ok(Self { url: url.to_owned(), client: client.map_err(|error| error.to_string())?, prefix })
    }
}

impl Shelf for Bucket {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let (client, path) = (self.client.clone(), self.prefix.clone().join(name));
        wait(name, async move {
            match client.get(&path).await {
                Ok(object) if object.meta.size > MAX_VALUE_BYTES.into() => Ok(Some(Vec::new())),
                Ok(object) => Ok(Some(object.bytes().await?.into())),
                Err(Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    fn write(&self, name: &str, text: Vec<u8>) -> Result<bool, String> {
        let (client, path) = (self.client.clone(), self.prefix.clone().join(name));
        wait(name, async move { client.put(&path, text.into()).await.map(|_| true) })
    }
}

fn wait<T: Send + 'static>(
    name: &str,
    request: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, String> {
    let outcome = futures::executor::block_on(RUNTIME.spawn(request)).expect("the client does not panic");
    // A server's explanation may quote the signed request, with its session token.
    outcome.map_err(|error| error.to_string().split('<').next().unwrap_or_default().replace(name, "…"))
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.url)
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
