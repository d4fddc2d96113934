//! The only file: one line of JSON per record, appended and never rewritten.
//!
//! A record counts once its newline is written. So a crash can leave at most an unfinished last
//! line, which nobody was told had succeeded and which opening cuts off.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::rules::{Change, Millis};

const FILE_NAME: &str = "catalog.jsonl";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// One accepted batch.
    Transaction { time: Millis, changes: Vec<Change> },
    /// A consumer group has dealt with every event before `next`.
    Position { group: String, next: usize },
}

pub struct Journal {
    path: PathBuf,
    file: File,
    /// Where the last whole record ends.
    length: u64,
    /// Whether part of a record may lie beyond `length`.
    torn: bool,
}

impl Journal {
    /// Locks the journal in `dir` and passes its records to `replay`, in order.
    pub fn open(dir: &Path, mut replay: impl FnMut(Record)) -> Result<Self, Error> {
        let path = dir.join(FILE_NAME);
        let failed = |source| Error::Journal { path: path.clone(), source };
        fs::create_dir_all(dir).map_err(failed)?;
        let file = File::options().read(true).append(true).create(true).open(&path);
        let file = file.map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse { path: path.clone() },
            TryLockError::Error(source) => failed(source),
        })?;

        let mut reader = BufReader::new(&file);
        let mut text = Vec::new();
        let mut length = 0;
        for line in 1.. {
            text.clear();
            reader.read_until(b'\n', &mut text).map_err(failed)?;
            if !text.ends_with(b"\n") {
                break;
            }
            match serde_json::from_slice(&text) {
                Ok(record) => replay(record),
                Err(source) => return Err(Error::Damaged { path, line, source }),
            }
            length += text.len() as u64;
        }
        file.set_len(length).map_err(failed)?;
        Ok(Self { path, file, length, torn: false })
    }

    pub fn append(&mut self, record: &Record) -> Result<(), Error> {
        self.write(record).map_err(|source| Error::Journal { path: self.path.clone(), source })
    }

    fn write(&mut self, record: &Record) -> io::Result<()> {
        let mut text = serde_json::to_vec(record)?;
        text.push(b'\n');
        // A full disk leaves half a line, which must not end up in the middle of the file.
        if self.torn {
            self.file.set_len(self.length)?;
        }
        self.torn = true;
        self.file.write_all(&text)?;
        self.torn = false;
        self.length += text.len() as u64;
        Ok(())
    }
}
