//! URNs: `urn:li:<type>:<component>`, or `urn:li:<type>:(<component>,…)` for a compound key.
//!
//! Any URN that parses can be read. Writing is stricter, as under DataHub's
//! `STRICT_URN_VALIDATION_ENABLED`. URNs are compared byte for byte.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{EntityType, Refusal, model};

const PREFIX: &str = "urn:li:";
const MAX_ENCODED_BYTES: usize = 512;
/// Real URNs nest three deep. The bound keeps the checks' recursion off the end of the stack.
const MAX_NESTING: usize = 8;

/// A URN of a known entity type, with as many components as that type's key has members.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Urn {
    text: Arc<str>,
    entity_type: &'static EntityType,
}

impl Urn {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let (type_name, _) = text
            .strip_prefix(PREFIX)
            .and_then(|rest| rest.split_once(':'))
            .ok_or_else(|| invalid(text, "it must start with urn:li:<type>:"))?;
        let urn = Self { text: text.into(), entity_type: EntityType::named(type_name)? };
        let components = urn.components();
        if components.len() != urn.entity_type.members.len() || components.contains(&"") {
            return Err(invalid(text, "its components do not match its type's key"));
        }
        Ok(urn)
    }

    /// Parses a URN that the request says is of the type `type_name`.
    pub fn parse_as(type_name: &str, text: &str) -> Result<Self, Refusal> {
        let urn = Self::parse(text)?;
        if urn.entity_type.name != type_name {
            return Err(invalid(text, &format!("it is not of type {type_name}")));
        }
        Ok(urn)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn entity_type(&self) -> &'static EntityType {
        self.entity_type
    }

    /// The value of the key aspect, which only spells the URN out.
    pub fn key(&self) -> Value {
        self.entity_type.members.iter().copied().zip(self.components()).collect()
    }

    pub fn check_writable(&self) -> Result<(), Refusal> {
        let text = self.as_str();
        if text.trim() != text || text.contains('␟') {
            return Err(invalid(text, "it has outer whitespace or a unit separator"));
        }
        if self.entity_type.name != "schemaField" && encoded_length(text) > MAX_ENCODED_BYTES {
            return Err(invalid(text, "it is longer than 512 bytes when URL encoded"));
        }
        self.check_components(MAX_NESTING)
    }

    fn check_components(&self, nesting_left: usize) -> Result<(), Refusal> {
        for (&member, component) in self.entity_type.members.iter().zip(self.components()) {
            if nesting_left > 0 && self.is_compound() && component.starts_with(PREFIX) {
                Self::parse(component)?.check_components(nesting_left - 1)?;
            } else if component.contains(['(', ')']) {
                return Err(invalid(&self.text, "a component contains parentheses"));
            } else if member == "origin" && !model::is_environment(component) {
                return Err(invalid(&self.text, "its environment is unknown"));
            }
        }
        Ok(())
    }

    fn is_compound(&self) -> bool {
        self.entity_type.members.len() > 1
    }

    fn components(&self) -> Vec<&str> {
        let id = &self.text[PREFIX.len() + self.entity_type.name.len() + 1..];
        match id.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(tuple) if self.is_compound() => split_outside_parentheses(tuple),
            _ => vec![id],
        }
    }
}

fn split_outside_parentheses(tuple: &str) -> Vec<&str> {
    let mut depth = 0_i64;
    let at_outer_comma = |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    };
    tuple.split(at_outer_comma).collect()
}

fn encoded_length(text: &str) -> usize {
    let unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes().map(|byte| if unreserved(byte) { 1 } else { 3 }).sum()
}

fn invalid(text: &str, reason: &str) -> Refusal {
    Refusal::Malformed(format!("invalid URN {text}: {reason}"))
}

impl TryFrom<String> for Urn {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        Self::parse(&text)
    }
}

impl Serialize for Urn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl PartialEq for Urn {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Urn {}

impl Hash for Urn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}
