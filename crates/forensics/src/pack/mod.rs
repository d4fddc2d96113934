//! The audit pack: the facts on some decisions, as one signed file.
//!
//! It is a [sealed](crate::sealed) stream: a [`Header`] comes first, and then each [`glassbox_state::Extract`].

mod check;

use std::io::{self, Write};

use glassbox_replay::Installation;
use glassbox_state::Scope;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::check::{Report, check};
use crate::sealed::{Format, Writer, trimmed};

const FORMAT: Format = Format { name: "glassbox.audit-pack.v1", domain: "glassbox.audit-pack.signature.v1" };

/// How much of a file [`is_pack`] needs.
pub const HEAD_BYTES: u64 = 256;

/// What a pack is of.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    format: String,
    /// Where it was made.
    pub installation: Installation,
    /// Which decisions it holds.
    pub scope: Scope,
    /// When the export began. Every fact from before then is in it.
    pub exported_at: Timestamp,
}

/// Begins a pack.
pub fn begin<W: Write>(
    out: W,
    installation: Installation,
    scope: Scope,
    exported_at: Timestamp,
) -> io::Result<Writer<W>> {
    let mut writer = Writer::new(out, FORMAT);
    writer.add(&Header { format: FORMAT.name.to_owned(), installation, scope, exported_at })?;
    Ok(writer)
}

/// Whether a file that begins so is a pack, of any version.
pub fn is_pack(head: &[u8]) -> bool {
    trimmed(head).starts_with(br#"{"format":"glassbox.audit-pack."#)
}
