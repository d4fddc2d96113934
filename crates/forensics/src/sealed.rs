//! A signed stream: JSON, one record to a line, and last a seal, which signs a chain of digests
//! through every line before it. It is written and read in the memory of one line.

use std::io::{self, BufRead, Read as _, Write};

use glassbox_dbom::{CheckedSignature, Digest, Signature, Signer};
use serde::{Deserialize, Serialize};

const MAX_LINE_BYTES: u64 = 129 << 20;

/// A kind of stream. The seal of one kind is no seal of another.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    /// Its name and version.
    pub name: &'static str,
    /// The domain of its signatures.
    pub domain: &'static str,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Seal {
    digest: Digest,
    signatures: Vec<Signature>,
}

/// Why a stream is not what was sealed.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Breach {
    #[error("there is no seal, so the file is cut short")]
    Unsealed,
    #[error("line {0}: it follows the seal")]
    Extended(usize),
    #[error("the seal does not sign this content")]
    Altered,
}

/// Writes a stream.
pub struct Writer<W> {
    out: W,
    format: Format,
    chain: Digest,
}

/// Reads a stream. Nothing that it gives is to be believed before [`Reader::finish`].
pub struct Reader<R> {
    input: R,
    format: Format,
    chain: Digest,
    line: Vec<u8>,
    number: usize,
    seal: Result<Seal, Breach>,
}

impl<W: Write> Writer<W> {
    /// Begins a stream.
    pub fn new(out: W, format: Format) -> Self {
        Self { out, format, chain: Digest::UNKNOWN }
    }

    /// Adds a record.
    pub fn add(&mut self, record: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        self.chain = self.format.link(self.chain, &line);
        line.push(b'\n');
        if line.len() as u64 >= MAX_LINE_BYTES {
            return Err(io::Error::other(format!(
                "a record is over {MAX_LINE_BYTES} bytes, and could not be read back"
            )));
        }
        self.out.write_all(&line)
    }

    /// Signs all that was written. Without this, the stream does not verify.
    pub fn seal(mut self, signer: &Signer) -> io::Result<()> {
        self.add(&Seal { digest: self.chain, signatures: vec![signer.sign(self.format.domain, &self.chain)] })?;
        self.out.flush()
    }
}

impl<R: BufRead> Reader<R> {
    /// Begins to read.
    pub fn new(input: R, format: Format) -> Self {
        Self { input, format, chain: Digest::UNKNOWN, line: Vec::new(), number: 0, seal: Err(Breach::Unsealed) }
    }

    /// The next record, with the number of its line.
    pub fn record(&mut self) -> io::Result<Option<(usize, &[u8])>> {
        while self.advance()? {
            let line = trimmed(&self.line);
            if line.is_empty() {
                continue;
            }
            if self.seal.is_ok() {
                self.seal = Err(Breach::Extended(self.number));
                break;
            }
            if let Ok(seal) = serde_json::from_slice(line) {
                self.seal = Ok(seal);
            } else {
                self.chain = self.format.link(self.chain, line);
                return Ok(Some((self.number, trimmed(&self.line))));
            }
        }
        Ok(None)
    }

    /// The signatures of the seal, all sound, for a policy to judge.
    pub fn finish(self) -> Result<Vec<CheckedSignature>, Breach> {
        let Seal { digest, signatures } = self.seal?;
        let checked = CheckedSignature::all(&signatures, self.format.domain, &self.chain);
        let sound = digest == self.chain && !checked.is_empty() && checked.iter().all(|it| it.sound_key.is_some());
        sound.then_some(checked).ok_or(Breach::Altered)
    }

    fn advance(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.number += 1;
        match self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)? as u64 {
            MAX_LINE_BYTES => Err(io::Error::other(format!("line {} is over {MAX_LINE_BYTES} bytes", self.number))),
            length => Ok(length > 0),
        }
    }
}

impl Format {
    fn link(self, chain: Digest, line: &[u8]) -> Digest {
        Digest::of_parts(self.name, &[&chain.0, line])
    }
}

/// A line without what mail and editors add to it.
pub(crate) fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}
