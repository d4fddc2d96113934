//! Conditional writes. The conditions travel in each aspect's `headers`, never in HTTP headers.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Millis, Refusal, Revision};

/// The `headers` member of an aspect in a request.
pub type Headers = BTreeMap<String, String>;

/// The version of an aspect that is absent.
const ABSENT: &str = "-1";

/// What must be true of the stored aspect.
#[derive(Default)]
pub struct Conditions {
    /// `If-Version-Match`. In a read, it selects a version.
    pub version: Option<String>,
    modified_since: Option<Millis>,
    unmodified_since: Option<Millis>,
    /// `If-None-Match: *`, which only softens a create. An upsert ignores it.
    pub skip_if_present: bool,
}

impl Conditions {
    pub fn parse(headers: Headers) -> Result<Self, Refusal> {
        let mut conditions = Self::default();
        for (name, value) in headers {
            match name.to_ascii_lowercase().as_str() {
                "if-version-match" => conditions.version = Some(value),
                "if-modified-since" => conditions.modified_since = Some(instant(&value)?),
                "if-unmodified-since" => conditions.unmodified_since = Some(instant(&value)?),
                "if-none-match" => conditions.skip_if_present = value == "*",
                _ => {}
            }
        }
        Ok(conditions)
    }

    pub fn check(&self, stored: Option<&Arc<Revision>>) -> Result<(), Refusal> {
        let actual = stored.and_then(|stored| stored.metadata.version.as_deref()).unwrap_or(ABSENT);
        if let Some(expected) = self.version.as_deref().filter(|&expected| expected != actual) {
            let message = format!("Expected version {expected}, actual version {actual}");
            return Err(Refusal::Precondition(message));
        }
        let Some(modified) = stored.map(|stored| stored.modified) else { return Ok(()) };
        if self.modified_since.is_some_and(|since| modified <= since)
            || self.unmodified_since.is_some_and(|since| modified > since)
        {
            return Err(Refusal::Precondition(format!("Item last modified {modified}")));
        }
        Ok(())
    }
}

fn instant(text: &str) -> Result<Millis, Refusal> {
    text.parse()
        .map(Timestamp::as_millisecond)
        .map_err(|_| Refusal::Malformed(format!("{text} is not an ISO-8601 instant")))
}
