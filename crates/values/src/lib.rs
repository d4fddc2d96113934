//! The application's own store of raw values, addressed by digest.
//!
//! GlassBox keeps digests only. To replay a decision it needs the values back, so an application
//! may keep them in a directory that it owns: one JSON file for each value, named by its
//! digest. Whatever is read is checked against its name, so the directory is not trusted.

mod digester;

use std::fs::{self, File, Permissions};
use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use glassbox_dbom::{Digest, json};
use serde_json::Value;
use tempfile::NamedTempFile;

pub use digester::{Digester, KeyTooShort, MIN_KEY_BYTES};

/// The largest value, as JSON.
pub const MAX_VALUE_BYTES: u32 = 16 << 20;

/// A directory of raw values.
#[derive(Debug, Clone)]
pub struct ValueStore {
    directory: PathBuf,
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
    /// The directory cannot be used.
    #[error("the value store {directory} cannot be used: {kind}")]
    Unusable {
        /// The store.
        directory: PathBuf,
        /// What the system said. The whole error is left out, as it may name the file.
        kind: io::ErrorKind,
    },
}

impl ValueStore {
    /// The store in `directory`, which is made when the first value is put.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    /// Stores `value` under its plain digest.
    pub fn put(&self, value: &Value) -> Result<Digest, ValueError> {
        self.put_by(&Digester::PLAIN, value)
    }

    /// Fetches the value that has the plain `digest`.
    pub fn get(&self, digest: &Digest) -> Result<Value, ValueError> {
        self.get_by(&Digester::PLAIN, digest)
    }

    /// Stores `value` under the digest that `digester` gives it, durably and all at once.
    pub fn put_by(&self, digester: &Digester, value: &Value) -> Result<Digest, ValueError> {
        let digest = digester.digest(value);
        if self.get_by(digester, &digest).is_ok() {
            return Ok(digest);
        }
        let text = value.to_string();
        if text.len() > MAX_VALUE_BYTES as usize {
            return Err(ValueError::TooLarge);
        }
        self.write(&self.path(&digest), text.as_bytes()).map_err(|error| self.unusable(&error))?;
        Ok(digest)
    }

    /// Fetches the value to which `digester` gives `digest`.
    pub fn get_by(&self, digester: &Digester, digest: &Digest) -> Result<Value, ValueError> {
        let mut text = Vec::new();
        File::open(self.path(digest))
            .and_then(|file| file.take(MAX_VALUE_BYTES.into()).read_to_end(&mut text))
            .map_err(|error| {
                if error.kind() == io::ErrorKind::NotFound { ValueError::Missing } else { self.unusable(&error) }
            })?;
        json::parse(&text).ok().filter(|value| digester.digest(value) == *digest).ok_or(ValueError::Altered)
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.directory.join(format!("{digest}.json"))
    }

    fn write(&self, path: &Path, text: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let mut file = NamedTempFile::new_in(&self.directory)?;
        // Agents and the operator run as different users, and share the store through its group.
        file.as_file().set_permissions(Permissions::from_mode(0o640))?;
        file.write_all(text)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        File::open(&self.directory)?.sync_all()
    }

    fn unusable(&self, error: &io::Error) -> ValueError {
        ValueError::Unusable { directory: self.directory.clone(), kind: error.kind() }
    }
}

#[cfg(test)]
mod tests {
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
        fs::write(store.path(&digest), "1").unwrap();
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
