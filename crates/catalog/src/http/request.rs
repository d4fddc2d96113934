//! The parts of a request that axum's own extractors would lose: repeated and Rest.li-encoded
//! query parameters, and the order of an object's members.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::rules::Refusal;

/// The query string, still percent-encoded.
pub struct Params(String);

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(parts.uri.query().unwrap_or_default().to_owned()))
    }
}

impl Params {
    pub fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        self.encoded(name).next().map(decode)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    /// The `version` parameter, where 0 means the latest.
    pub fn version(&self) -> Result<usize, Refusal> {
        parse_version(self.get("version").as_deref())
    }

    /// The values of `name=a&name=b`, `name=a,b` or Rest.li's `name=List(a,b)`. They are split
    /// before they are decoded, because a URN has commas of its own.
    pub fn list(&self, name: &str) -> Vec<Cow<'_, str>> {
        self.encoded(name)
            .map(|all| all.strip_prefix("List(").and_then(|it| it.strip_suffix(')')).unwrap_or(all))
            .flat_map(|items| items.split(','))
            .filter(|item| !item.is_empty())
            .map(decode)
            .collect()
    }

    fn encoded<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.split('&').filter_map(move |pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

fn decode(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

pub fn parse_version(text: Option<&str>) -> Result<usize, Refusal> {
    let text = text.unwrap_or("0");
    text.parse().map_err(|_| Refusal::Malformed(format!("{text} is not a version")))
}

/// The body of a `/generic` route: a batch for each entity type, in the order written.
pub struct Batches(pub Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Batches {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Batches {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of batches by entity type")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
