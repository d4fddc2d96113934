//! Times in receipts.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use crate::{Invalid, serde_as_text};

/// An RFC 3339 time that keeps its spelling, because receipts hash times as they are spelled.
#[derive(Clone, PartialEq, Eq)]
pub struct Stamp {
    text: String,
    instant: Timestamp,
}

impl Stamp {
    /// The instant that the text names.
    pub fn instant(&self) -> Timestamp {
        self.instant
    }
}

/// Spells an instant in UTC, always with nine fraction digits.
impl From<Timestamp> for Stamp {
    fn from(instant: Timestamp) -> Self {
        Self { text: format!("{instant:.9}"), instant }
    }
}

impl FromStr for Stamp {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let instant = text.parse().ok().filter(|_| is_rfc3339(text));
        let instant = instant.ok_or(Invalid("an RFC 3339 time with an offset, such as 2026-03-01T10:00:00Z"))?;
        Ok(Self { text: text.to_owned(), instant })
    }
}

/// The parser accepts all of ISO 8601, of which the format allows one shape.
fn is_rfc3339(text: &str) -> bool {
    let shape: String =
        text.chars().map(|letter| if letter.is_ascii_digit() { '0' } else { letter.to_ascii_uppercase() }).collect();
    shape.strip_prefix("0000-00-00T00:00:00").is_some_and(|rest| {
        let offset = rest.strip_prefix(".0").map_or(rest, |fraction| fraction.trim_start_matches('0'));
        match offset {
            "+00:00" | "-00:00" => &text[text.len() - 5..] < "24:00",
            _ => offset == "Z",
        }
    })
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Stamp);
