//! Reading the attributes that a convention uses: strictly, or with [`Attributes::peek`] as they come.
//! All others cost nothing.

use std::borrow::Cow;
use std::str::FromStr;

use glassbox_dbom::{Invalid, Name};
use serde_json::Number;
use strum::VariantNames;

use crate::{Attribute, Defect};

const MAX_NAME_BYTES: usize = 512;

/// A name, if `text` is fit to be stored, indexed and shown.
pub(crate) fn name(text: &str) -> Option<Name> {
    (text.len() <= MAX_NAME_BYTES && !text.contains(char::is_control)).then(|| text.parse().ok()).flatten()
}

#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a>(pub &'a [(&'a str, Attribute<'a>)]);

/// An attribute that may be absent.
pub(crate) struct Found<T> {
    key: &'static str,
    value: Result<Option<T>, Defect>,
}

impl<T> Found<T> {
    pub fn optional(self) -> Result<Option<T>, Defect> {
        self.value
    }

    pub fn required(self) -> Result<T, Defect> {
        self.value?.ok_or(Defect::MissingAttribute(self.key.into()))
    }
}

impl<'a> Attributes<'a> {
    /// The first text under `key`, for telling what a span is.
    pub fn peek(self, key: &str) -> Option<&'a str> {
        self.0.iter().find_map(|(name, value)| match value {
            Attribute::Text(text) if *name == key => Some(*text),
            _ => None,
        })
    }

    pub fn any_starts_with(self, prefix: &str) -> bool {
        self.0.iter().any(|(name, _)| name.starts_with(prefix))
    }

    /// The first value under `key` as text, if it is text or an integer.
    pub fn spelling(self, key: &str) -> Option<Cow<'a, str>> {
        self.0.iter().filter(|(name, _)| *name == key).find_map(|(_, value)| match value {
            Attribute::Text(text) => Some(Cow::Borrowed(*text)),
            Attribute::Integer(number) => Some(number.to_string().into()),
            _ => None,
        })
    }

    /// The length of the longest text that an SDK may have cut, in characters. A digest is as long as it is.
    pub fn longest(self) -> usize {
        let length = |value: &Attribute| if let Attribute::Text(text) = value { text.chars().count() } else { 0 };
        self.0
            .iter()
            .filter(|(key, _)| !key.ends_with("digest"))
            .map(|(_, value)| length(value))
            .max()
            .unwrap_or_default()
    }

    pub fn name(self, key: &'static str) -> Found<Name> {
        self.text(key, |text| {
            name(text).ok_or_else(|| format!("1 to {MAX_NAME_BYTES} bytes of text, without control characters").into())
        })
    }

    /// A digest, URN or id.
    pub fn checked<T: FromStr<Err = Invalid>>(self, key: &'static str) -> Found<T> {
        self.text(key, |text| text.parse().map_err(|Invalid(expected)| expected.into()))
    }

    /// One of a fixed set of codes.
    pub fn code<T: FromStr + VariantNames>(self, key: &'static str) -> Found<T> {
        self.text(key, |text| text.parse().map_err(|_| format!("one of {}", T::VARIANTS.join(", ")).into()))
    }

    pub fn count(self, key: &'static str) -> Found<usize> {
        self.find(key, |value| match value {
            Attribute::Integer(count) => count.try_into().map_err(|_| "zero or more".into()),
            _ => Err("an integer".into()),
        })
    }

    pub fn number(self, key: &'static str) -> Found<Number> {
        self.find(key, |value| match value {
            Attribute::Integer(number) => Ok(number.into()),
            Attribute::Double(number) => Number::from_f64(number).ok_or("finite".into()),
            _ => Err("a number".into()),
        })
    }

    pub fn text<T>(self, key: &'static str, read: impl Fn(&'a str) -> Result<T, Cow<'static, str>>) -> Found<T> {
        self.find(key, |value| match value {
            Attribute::Text(text) => read(text),
            _ => Err("text".into()),
        })
    }

    fn find<T>(self, key: &'static str, read: impl Fn(Attribute<'a>) -> Result<T, Cow<'static, str>>) -> Found<T> {
        let mut values = self.0.iter().filter(|(name, _)| *name == key).map(|(_, value)| *value);
        let value = match (values.next(), values.next()) {
            (_, Some(_)) => Err(Defect::RepeatedAttribute(key.into())),
            (value, None) => {
                value.map(read).transpose().map_err(|expected| Defect::MalformedAttribute { key: key.into(), expected })
            }
        };
        Found { key, value }
    }
}
