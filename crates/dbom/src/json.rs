//! JSON that has one meaning.
//!
//! A digest is only as good as the parser in front of it: were a repeated key dropped or a long
//! integer rounded, two texts that others read differently would verify as one.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Map, Number, Value};

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Why a text has no single meaning. No variant repeats any of the text.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    /// It is not JSON, or it repeats a key.
    #[error("{0}")]
    Malformed(#[from] serde_json::Error),
    /// It holds an integer that would be rounded.
    #[error("an integer is too long to be read exactly; write it as a string")]
    LongInteger,
}

/// The RFC 8785 form of `value`.
pub fn canonical(value: &impl Serialize) -> Vec<u8> {
    Canonical(&to_value(value)).to_vec()
}

pub(crate) fn to_value(record: &impl Serialize) -> Value {
    serde_json::to_value(record).expect("records have string keys")
}

/// Compact JSON is already RFC 8785, but for the order of members and the spelling of numbers.
pub(crate) struct Canonical<'a>(pub &'a Value);

impl Canonical<'_> {
    pub fn to_vec(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a value is JSON")
    }
}

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().map(|(name, value)| (name, Canonical(value))).collect();
                members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
                serializer.collect_map(members)
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Canonical)),
            Value::Number(number) => {
                let double = number.as_f64().expect("numbers have at most 64 bits");
                let spelling = RawValue::from_string(ryu_js::Buffer::new().format_finite(double).to_owned());
                spelling.map_err(ser::Error::custom)?.serialize(serializer)
            }
            plain => plain.serialize(serializer),
        }
    }
}

/// Parses JSON without losing anything. Integers of up to 64 bits stay exact.
pub fn parse(text: &[u8]) -> Result<Value, JsonError> {
    let Exact(value) = serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))?;
    let fits = |literal: &str| literal.parse::<i64>().is_ok() || literal.parse::<u64>().is_ok();
    if integer_literals(text).all(|literal| fits(literal) || spells_a_double(literal)) {
        Ok(value)
    } else {
        Err(JsonError::LongInteger)
    }
}

/// Whether RFC 8785 would write every number in `value` without changing it.
pub(crate) fn has_canonical_form(value: &Value) -> bool {
    match value {
        Value::Number(number) => !unsafe_integer(number) || spells_a_double(&number.to_string()),
        Value::Array(items) => items.iter().all(has_canonical_form),
        Value::Object(members) => members.values().all(has_canonical_form),
        _ => true,
    }
}

pub(crate) fn unsafe_integer(number: &Number) -> bool {
    number.as_i128().is_some_and(|integer| integer.unsigned_abs() > MAX_SAFE_INTEGER.into())
}

/// The canonical form writes `1e20` in full, and must be able to read that back.
fn spells_a_double(literal: &str) -> bool {
    literal.parse::<f64>().is_ok_and(|double| double.is_finite() && canonical(&double) == literal.as_bytes())
}

/// The parser rounds integers beyond 64 bits before a visitor sees them, so they are found in the text.
fn integer_literals(json: &[u8]) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    json.split(move |&byte| {
        let in_string = quoted;
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
    })
    .filter(|token| !token.is_empty() && token.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-')))
    .filter_map(|token| str::from_utf8(token).ok())
}

struct Exact(Value);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ExactVisitor).map(Self)
    }
}

struct ExactVisitor;

impl<'de> Visitor<'de> for ExactVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Exact(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((key, Exact(item))) = access.next_entry()? {
            if members.insert(key, item).is_some() {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(members.into())
    }
}
