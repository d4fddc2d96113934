//! Scratch space: the directories and files that a decision can write, emptied before the next.
//!
//! The launcher takes charge only of space that is empty to begin with. So it never deletes what it
//! did not see made, even when given a container's paths outside a container, and never starts a
//! session among the remains of another.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("scratch space {0} is not empty")]
    InUse(PathBuf),
    #[error("cannot empty scratch space {0}: {1}")]
    Stuck(PathBuf, ErrorKind),
}

pub struct Scratch(Vec<Place>);

struct Place {
    path: PathBuf,
    is_directory: bool,
    permissions: Permissions,
}

impl Scratch {
    /// Takes charge of those `paths` that exist: container runtimes differ in which they provide.
    pub fn claim(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut places = Vec::new();
        for path in paths {
            match Place::if_empty(path) {
                Ok(place) => places.push(place.ok_or_else(|| Error::InUse(path.clone()))?),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(Error::Stuck(path.clone(), error.kind())),
            }
        }
        Ok(Self(places))
    }

    pub fn temporary_directory(&self) -> Option<&Path> {
        self.0.iter().find(|place| place.is_directory).map(|place| place.path.as_path())
    }

    /// Call only when no other process is left to race with the removal.
    pub fn empty(&self) -> Result<(), Error> {
        self.0
            .iter()
            .try_for_each(|place| place.empty().map_err(|error| Error::Stuck(place.path.clone(), error.kind())))
    }
}

impl Place {
    fn if_empty(path: &Path) -> io::Result<Option<Self>> {
        let metadata = fs::symlink_metadata(path)?;
        let is_directory = metadata.is_dir();
        let is_empty = if is_directory { fs::read_dir(path)?.next().is_none() } else { metadata.len() == 0 };
        Ok(is_empty.then(|| Self { path: path.to_owned(), is_directory, permissions: metadata.permissions() }))
    }

    fn empty(&self) -> io::Result<()> {
        let metadata = fs::symlink_metadata(&self.path)?;
        if metadata.is_symlink() {
            return Err(ErrorKind::InvalidData.into());
        }
        if metadata.permissions() != self.permissions {
            fs::set_permissions(&self.path, self.permissions.clone())?;
        }
        if self.is_directory {
            remove_contents(&self.path)?;
        } else if metadata.len() > 0 {
            File::create(&self.path)?;
        }
        Ok(())
    }
}

/// Unlike `fs::remove_dir_all`, gets into directories that a decision has locked. Follows no link.
fn remove_contents(directory: &Path) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            remove_contents(&path)?;
            fs::remove_dir(path)?;
        } else {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
