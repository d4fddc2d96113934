//! The audit pack: the facts on some decisions, as one signed file.
//!
//! It is JSON, one record to a line, so that it is written and checked as a stream. A [`Header`] comes
//! first, then each [`Extract`], and last a seal: the signed digest of a chain through every line before it.

mod check;

use std::io::{self, Write};

use glassbox_dbom::{Digest, Signature, Signer};
use glassbox_replay::Installation;
use glassbox_state::{Extract, Scope};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::check::{Report, check};

const FORMAT: &str = "glassbox.audit-pack.v1";
const SIGNATURE_DOMAIN: &str = "glassbox.audit-pack.signature.v1";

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

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Seal {
    digest: Digest,
    signatures: Vec<Signature>,
}

/// Writes a pack.
pub struct Writer<W> {
    out: W,
    chain: Digest,
}

impl<W: Write> Writer<W> {
    /// Begins a pack.
    pub fn new(out: W, installation: Installation, scope: Scope, exported_at: Timestamp) -> io::Result<Self> {
        let mut writer = Self { out, chain: Digest::UNKNOWN };
        writer.line(&Header { format: FORMAT.to_owned(), installation, scope, exported_at })?;
        Ok(writer)
    }

    /// Adds a fact.
    pub fn add(&mut self, extract: &Extract) -> io::Result<()> {
        self.line(extract)
    }

    /// Signs all that was written. Without this, the pack does not verify.
    pub fn seal(mut self, signer: &Signer) -> io::Result<()> {
        self.line(&Seal { digest: self.chain, signatures: vec![signer.sign(SIGNATURE_DOMAIN, &self.chain)] })?;
        self.out.flush()
    }

    fn line(&mut self, record: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        self.chain = link(self.chain, &line);
        line.push(b'\n');
        self.out.write_all(&line)
    }
}

/// Whether a file that begins so is a pack, of any version.
pub fn is_pack(head: &[u8]) -> bool {
    trimmed(head).starts_with(br#"{"format":"glassbox.audit-pack."#)
}

fn link(chain: Digest, line: &[u8]) -> Digest {
    Digest::of_parts(FORMAT, &[&chain.0, line])
}

/// A line without what mail and editors add to it.
fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}
