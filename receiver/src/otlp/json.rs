//! The JSON encoding, as exporters really write it: numbers quoted or not, enumerations by number or
//! by name, ids in hex of either case or in base64, and `null` for anything absent.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use glassbox_compiler::{self as compiler, Attribute, SpanKind};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{DecodeError, identified};

/// Declares messages that borrow from the body, and whose every member may be absent.
macro_rules! messages {
    ($($visibility:vis struct $name:ident { $($member:ident: $type:ty,)* })*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[allow(clippy::struct_field_names, reason = "the names are OTLP's")]
        $visibility struct $name<'a> { $(#[serde(borrow)] $member: Option<$type>,)* }
    )*};
}

messages! {
    pub(super) struct Export {
        resource_spans: Vec<Resource<'a>>,
    }
    struct Resource {
        scope_spans: Vec<Scope<'a>>,
        schema_url: Text<'a>,
    }
    struct Scope {
        spans: Vec<Span<'a>>,
        schema_url: Text<'a>,
    }
    struct Span {
        trace_id: Scalar<'a>,
        span_id: Scalar<'a>,
        parent_span_id: Scalar<'a>,
        name: Text<'a>,
        kind: Scalar<'a>,
        start_time_unix_nano: Scalar<'a>,
        end_time_unix_nano: Scalar<'a>,
        attributes: Vec<KeyValue<'a>>,
        dropped_attributes_count: Scalar<'a>,
        events: Vec<Event<'a>>,
        dropped_events_count: Scalar<'a>,
        status: Status<'a>,
    }
    struct Event {
        time_unix_nano: Scalar<'a>,
        name: Text<'a>,
        attributes: Vec<KeyValue<'a>>,
        dropped_attributes_count: Scalar<'a>,
    }
    struct Status {
        code: Scalar<'a>,
    }
    struct KeyValue {
        key: Text<'a>,
        value: AnyValue<'a>,
    }
    struct AnyValue {
        string_value: Text<'a>,
        int_value: Scalar<'a>,
        double_value: Scalar<'a>,
    }
}

impl<'a> Export<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, DecodeError> {
        // The parser's own message may quote the body.
        serde_json::from_slice(body).map_err(|error| {
            let fault = if error.is_data() { "a member has the wrong type" } else { "the JSON is malformed" };
            DecodeError::Malformed(format!("{fault} at line {} column {}", error.line(), error.column()))
        })
    }

    pub fn spans(&self) -> impl Iterator<Item = compiler::Span<'_>> {
        self.resource_spans.iter().flatten().flat_map(|resource| {
            resource.scope_spans.iter().flatten().flat_map(|scope| {
                let urls = [&scope.schema_url, &resource.schema_url].map(|url| Text::or_empty(url.as_ref()));
                let schema_url = urls.into_iter().find(|url| !url.is_empty()).unwrap_or_default();
                scope.spans.iter().flatten().map(move |span| span.neutral(schema_url))
            })
        })
    }
}

impl Span<'_> {
    fn neutral<'a>(&'a self, schema_url: &'a str) -> compiler::Span<'a> {
        let events = || self.events.iter().flatten();
        let event = |event: &'a Event| compiler::Event {
            id: None,
            name: Text::or_empty(event.name.as_ref()),
            time: time(event.time_unix_nano),
            attributes: attributes(event.attributes.as_deref()),
        };
        let any = |count: Option<Scalar>| !matches!(spelling(count), "" | "0");
        compiler::Span {
            name: Text::or_empty(self.name.as_ref()),
            kind: match spelling(self.kind) {
                "" | "0" | "1" | "SPAN_KIND_UNSPECIFIED" | "SPAN_KIND_INTERNAL" => SpanKind::Internal,
                "2" | "SPAN_KIND_SERVER" => SpanKind::Server,
                _ => SpanKind::Remote,
            },
            schema_url,
            start: time(self.start_time_unix_nano),
            end: time(self.end_time_unix_nano),
            failed: matches!(spelling(self.status.as_ref().and_then(|status| status.code)), "2" | "STATUS_CODE_ERROR"),
            attributes: attributes(self.attributes.as_deref()),
            events: events().map(event).collect(),
            dropped_attributes: any(self.dropped_attributes_count)
                || events().any(|it| any(it.dropped_attributes_count)),
            dropped_events: any(self.dropped_events_count),
            ..identified(&id(self.trace_id), &id(self.span_id), &id(self.parent_span_id))
        }
    }
}

fn attributes<'a>(pairs: Option<&'a [KeyValue]>) -> Vec<(&'a str, Attribute<'a>)> {
    let value = |value: &'a AnyValue| match (&value.string_value, value.int_value, value.double_value) {
        (Some(Text(text)), None, None) => text.as_deref().map(Attribute::Text),
        (None, integer, None) => number(integer).map(Attribute::Integer),
        (None, None, double) => number(double).map(Attribute::Double),
        _ => None,
    };
    let pair = |pair: &'a KeyValue| {
        (Text::or_empty(pair.key.as_ref()), pair.value.as_ref().and_then(value).unwrap_or(Attribute::Other))
    };
    pairs.unwrap_or_default().iter().map(pair).collect()
}

/// A number or an id, unparsed until it is known to be needed.
type Scalar<'a> = &'a RawValue;

/// A tool that has read and written the JSON again may have turned `2` into `2.0`.
fn spelling(scalar: Option<Scalar<'_>>) -> &str {
    let text = scalar.map_or("", |raw| raw.get().trim_matches('"'));
    text.strip_suffix(".0").unwrap_or(text)
}

/// Likewise a time into `1.7e18`.
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn time(scalar: Option<Scalar>) -> u64 {
    number(scalar).or_else(|| number(scalar).map(|rounded: f64| rounded as u64)).unwrap_or_default()
}

fn number<T: FromStr>(scalar: Option<Scalar>) -> Option<T> {
    spelling(scalar).parse().ok()
}

/// An id's bytes. One that is neither hex nor base64 gives a length that no id has.
fn id(scalar: Option<Scalar>) -> Vec<u8> {
    let text = spelling(scalar);
    const_hex::decode(text).or_else(|_| STANDARD.decode(text.replace("\\/", "/"))).unwrap_or_else(|_| vec![0])
}

/// A string, or none if it is not valid Unicode.
struct Text<'a>(Option<Cow<'a, str>>);

impl Text<'_> {
    fn or_empty(text: Option<&Self>) -> &str {
        text.map_or("", |Text(text)| text.as_deref().unwrap_or("\u{fffd}"))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, since a truncated string may end in half a character.
        deserializer.deserialize_bytes(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
        Ok(Text(str::from_utf8(bytes).ok().map(Cow::Borrowed)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
        Ok(Text(str::from_utf8(bytes).ok().map(|text| Cow::Owned(text.to_owned()))))
    }
}
