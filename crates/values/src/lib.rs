//! The application's own store of raw values, addressed by digest.
//!
//! GlassBox keeps digests only. To replay a decision it needs the values back, so an application
//! may keep them in a place that it owns: one JSON file for each value, named by its digest.
//! Whatever is read is checked against its name, so the place is not trusted.

#[cfg(feature = "s3")]
mod bucket;
mod digester;
mod directory;

use std::fmt::{Debug, Display};
use std::path::PathBuf;
use std::sync::Arc;

use glassbox_dbom::{Digest, json};
use serde_json::Value;

pub use digester::{Digester, KeyTooShort, MIN_KEY_BYTES};

/// The largest value, as JSON.
pub const MAX_VALUE_BYTES: u32 = 16 << 20;

/// A store of raw values. Its methods block.
#[derive(Debug, Clone)]
pub struct ValueStore(Arc<dyn Shelf>);

/// A place for files. A failure is told in words that name no file, since each name is a value's digest.
pub trait Shelf: Debug + Display + Send + Sync {
    /// The first [`MAX_VALUE_BYTES`] of a file, if there is one.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String>;

    /// Writes a file, durably and all at once. Returns false if the place is of a fixed size, and it does not fit.
    fn write(&self, name: &str, text: Vec<u8>) -> Result<bool, String>;
}

/// Why a value could not be stored or fetched. No variant holds a value or its digest.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    /// The store does not hold the value.
    #[error("the value store does not hold the value")]
    Missing,
    /// The file does not hold the value that names it.
    #[error("a file in the value store does not match its digest")]
    Altered,
    /// The value is over [`MAX_VALUE_BYTES`].
    #[error("a value is larger than {MAX_VALUE_BYTES} bytes")]
    TooLarge,
    /// The value does not fit, although a smaller one may.
    #[error("the value store has no room, as it is full; remove the values that are done with, or set a larger store")]
    NoRoom,
    /// The store cannot be used.
    #[error("the value store {store} cannot be used: {cause}")]
    Unusable {
        /// Where it is.
        store: String,
        /// What went wrong.
        cause: String,
    },
}

impl ValueStore {
    /// The store in `directory`, which is made when the first value is put.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self::on(directory::Directory(directory.into()))
    }

    /// The store at `s3://bucket/prefix`, reached as the standard `AWS_*` variables say.
    #[cfg(feature = "s3")]
    pub fn s3(url: &str) -> Result<Self, ValueError> {
        bucket::Bucket::open(url).map(Self::on).map_err(|cause| ValueError::Unusable { store: url.to_owned(), cause })
    }

    /// The store on any other shelf.
    pub fn on(shelf: impl Shelf + 'static) -> Self {
        Self(Arc::new(shelf))
    }

    /// Stores `value` under its plain digest.
    pub fn put(&self, value: &Value) -> Result<Digest, ValueError> {
        self.put_by(&Digester::PLAIN, value)
    }

    /// Fetches the value that has the plain `digest`.
    pub fn get(&self, digest: &Digest) -> Result<Value, ValueError> {
        self.get_by(&Digester::PLAIN, digest)
    }

    /// Stores `value` under the digest that `digester` gives it.
    pub fn put_by(&self, digester: &Digester, value: &Value) -> Result<Digest, ValueError> {
        let digest = digester.digest(value);
        if self.get_by(digester, &digest).is_ok() {
            return Ok(digest);
        }
        let text = value.to_string();
        if text.len() > MAX_VALUE_BYTES as usize {
            return Err(ValueError::TooLarge);
        }
        self.0
            .write(&file_name(&digest), text.into())
            .map_err(|cause| self.unusable(cause))?
            .then_some(digest)
            .ok_or(ValueError::NoRoom)
    }

    /// Fetches the value to which `digester` gives `digest`.
    pub fn get_by(&self, digester: &Digester, digest: &Digest) -> Result<Value, ValueError> {
        let text = self.0.read(&file_name(digest)).map_err(|cause| self.unusable(cause))?.ok_or(ValueError::Missing)?;
        json::parse(&text).ok().filter(|value| digester.digest(value) == *digest).ok_or(ValueError::Altered)
    }

    fn unusable(&self, cause: String) -> ValueError {
        ValueError::Unusable { store: self.0.to_string(), cause }
    }
}

fn file_name(digest: &Digest) -> String {
    format!("{digest}.json")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_comes_back_exactly() {
        let directory = tempfile::tempdir().unwrap();
        let store = ValueStore::new(directory.path().join("values"));
        let value = json!({"order": 9_007_199_254_740_993_u64, "price": 0.1, "note": "größe"});
        assert_eq!(store.get(&store.put(&value).unwrap()).unwrap(), value);
    }

    #[test]
    fn an_altered_file_is_refused_and_a_put_mends_it() {
        let directory = tempfile::tempdir().unwrap();
        let store = ValueStore::new(directory.path());
        let digest = store.put(&json!(1999)).unwrap();
        fs::write(directory.path().join(format!("{digest}.json")), "1").unwrap();
        assert!(matches!(store.get(&digest), Err(ValueError::Altered)));
        store.put(&json!(1999)).unwrap();
        assert_eq!(store.get(&digest).unwrap(), json!(1999));
    }

    #[test]
    fn a_value_under_a_keyed_digest_is_accepted_only_with_that_key() {
        let directory = tempfile::tempdir().unwrap();
        let (store, keyed) = (ValueStore::new(directory.path()), Digester::keyed(&[7; 32]).unwrap());
        let digest = store.put_by(&keyed, &json!(1999)).unwrap();
        assert_eq!(store.get_by(&keyed, &digest).unwrap(), json!(1999));
        assert!(matches!(store.get(&digest), Err(ValueError::Altered)));
    }

    #[test]
    fn an_unknown_digest_is_missing() {
        let directory = tempfile::tempdir().unwrap();
        assert!(matches!(ValueStore::new(directory.path()).get(&Digest::UNKNOWN), Err(ValueError::Missing)));
    }
}
