//! Values in a directory.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use crate::{MAX_VALUE_BYTES, Shelf};

#[derive(Debug)]
pub(crate) struct Directory(pub PathBuf);

impl Directory {
    fn persist(&self, name: &str, text: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        let mut file = NamedTempFile::new_in(&self.0)?;
        // Agents and the operator run as different users, and share the store through its group.
        file.as_file().set_permissions(Permissions::from_mode(0o640))?;
        file.write_all(text)?;
        file.as_file().sync_data()?;
        file.persist(self.0.join(name))?;
        File::open(&self.0)?.sync_all()
    }
}

impl Shelf for Directory {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let mut text = Vec::new();
        match File::open(self.0.join(name)).and_then(|file| file.take(MAX_VALUE_BYTES.into()).read_to_end(&mut text)) {
            Ok(_) => Ok(Some(text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.kind().to_string()),
        }
    }

    fn write(&self, name: &str, text: Vec<u8>) -> Result<bool, String> {
        self.persist(name, &text).map(|()| true).map_err(|error| error.kind().to_string())
    }
}

impl fmt::Display for Directory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
