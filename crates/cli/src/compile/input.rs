//! Reading exports and runtime events from files. A file's first bytes say what it is.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use flate2::read::MultiGzDecoder;
use glassbox_compiler::{Config, Reduced, RuntimeEvents, Settings, reduce};
use glassbox_receiver::otlp::Encoding;
use glassbox_service::read_limited;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

const MAX_FILE_BYTES: u64 = 512 << 20;

enum Content {
    Exports(Encoding, Vec<Vec<u8>>),
    Events(RuntimeEvents),
}

/// Just enough of a JSON document to tell a runtime event from an export.
#[derive(Deserialize)]
struct Glance {
    spec_version: Option<IgnoredAny>,
}

/// Reduces each export as one request, and all the runtime events as another.
pub fn read(files: &[PathBuf], settings: &Settings, config: &Config) -> anyhow::Result<Reduced> {
    let (mut parts, mut events) = (Vec::new(), RuntimeEvents::default());
    for path in files {
        let unreadable = || format!("cannot read {}", path.display());
        match content(path).with_context(unreadable)? {
            Content::Events(more) => events.extend(more),
            Content::Exports(encoding, bodies) => {
                for body in bodies {
                    parts.push(encoding.reduce(&body.into(), usize::MAX, settings, config).with_context(unreadable)?);
                }
            }
        }
    }
    parts.push(reduce(events.spans(), settings, config));
    let unplaced = parts.iter().map(|part| part.unplaced).sum();
    Ok(Reduced { fragments: parts.into_iter().flat_map(|part| part.fragments).collect(), unplaced })
}

fn content(path: &Path) -> anyhow::Result<Content> {
    let bytes = unzipped(read_limited(path, MAX_FILE_BYTES)?)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // Protobuf starts with a newline and then a length, which may be the byte for `{`. So only valid JSON
    // may start with white space.
    let documents = serde_json::Deserializer::from_slice(text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
    let documents = documents.map(|all| all.into_iter().flat_map(items).collect::<Vec<_>>());
    let is_event = |it: &RawValue| serde_json::from_str(it.get()).is_ok_and(|it: Glance| it.spec_version.is_some());
    Ok(match documents {
        Ok(all) if all.first().is_some_and(|first| is_event(first)) => Content::Events(RuntimeEvents::parse(text)?),
        // A collector's file exporter writes one export to a line.
        Ok(all) => Content::Exports(Encoding::Json, all.iter().map(|export| export.get().into()).collect()),
        Err(_) if text.starts_with(b"\n") && bytes.iter().copied().any(is_binary) => {
            Content::Exports(Encoding::Protobuf, vec![bytes])
        }
        Err(error) => {
            anyhow::bail!("it is neither protobuf nor UTF-8 JSON: see line {}, column {}", error.line(), error.column())
        }
    })
}

/// The items of a list, or else the document itself.
fn items(document: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(document.get()).unwrap_or_else(|_| vec![document])
}

/// Whether a byte is one that no text has, and that the tags of protobuf are made of.
fn is_binary(byte: u8) -> bool {
    byte.is_ascii_control() && !byte.is_ascii_whitespace()
}

fn unzipped(bytes: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    let length = MultiGzDecoder::new(&*bytes).take(MAX_FILE_BYTES + 1).read_to_end(&mut plain)?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "it unzips to more than {MAX_FILE_BYTES} bytes");
    Ok(plain)
}
