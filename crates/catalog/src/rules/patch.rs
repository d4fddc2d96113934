//! DataHub's dialect of JSON Patch: `add` and `remove`, with array elements named by key.
//!
//! Given the keys `{"tags": ["attribution␟source", "tag"]}`, the path `/tags/<source>/<tag>` names
//! the element with those two values. `␟` reaches into a nested member, and a member that is absent
//! has the empty key. A removal may give only the first keys, or `*` for any.
//!
//! A generic patch brings its own keys. Any other needs the server to have a template for the
//! aspect. `add` creates missing parents, and removing what is absent succeeds.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{AspectType, AuditStamp, Refusal};

/// Keeps a patched value well within the depth to which JSON is parsed back.
const MAX_DEPTH: usize = 64;

/// For each keyed array of an aspect, the members that identify an element.
type Keys = BTreeMap<String, Vec<String>>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Patch {
    #[serde(rename = "patch")]
    operations: Vec<Operation>,
    #[serde(default)]
    array_primary_keys: Keys,
    #[serde(default, rename = "forceGenericPatch")]
    force_generic: bool,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Operation {
    Add { path: Path, value: Value },
    Remove { path: Path },
}

/// The unescaped steps of a JSON pointer.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Path {
    first: String,
    rest: Vec<String>,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(pointer: String) -> Result<Self, String> {
        let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
        match (steps.next().as_deref(), steps.next()) {
            (Some(""), Some(first)) => Ok(Self { first, rest: steps.collect() }),
            _ => Err(format!("the path {pointer} does not start with a slash")),
        }
    }
}

impl Patch {
    /// Reads either the full patch object or a bare list of operations.
    pub fn parse(body: Value) -> Result<Self, Refusal> {
        if body.is_array() {
            return Ok(Self { operations: serde_json::from_value(body)?, ..Self::default() });
        }
        Ok(serde_json::from_value(body)?)
    }

    pub fn is_generic(&self) -> bool {
        self.force_generic || !self.array_primary_keys.is_empty()
    }

    pub fn apply(self, aspect: &AspectType, stored: Option<Value>) -> Result<Value, Refusal> {
        let keys = if self.is_generic() { self.array_primary_keys } else { template(aspect)? };
        let mut record = stored.unwrap_or_else(|| blank(aspect));
        for array in keys.keys() {
            if record.get(array).is_none() {
                record[array] = json!([]);
            }
        }
        for operation in self.operations {
            let (Path { first, rest }, value) = match operation {
                Operation::Add { path, value } => (path, Some(value)),
                Operation::Remove { path } => (path, None),
            };
            let fits = rest.len() + value.as_ref().map_or(0, depth) < MAX_DEPTH;
            let edited = match (keys.get(&first), record.get_mut(&first)) {
                _ if !fits => None,
                (Some(keys), Some(Value::Array(items))) if !rest.is_empty() => edit_keyed(items, keys, &rest, value),
                _ => edit(&mut record, &first, &rest, value),
            };
            edited.ok_or_else(|| {
                let path = rest.join("/");
                Refusal::Invalid(format!("cannot patch {}/{first}/{path}", aspect.name))
            })?;
        }
        Ok(record)
    }
}

fn template(aspect: &AspectType) -> Result<Keys, Refusal> {
    let (array, keys): (&str, &[&str]) = match aspect.name {
        "datasetProperties" => ("tags", &[]),
        "globalTags" => ("tags", &["tag"]),
        "glossaryTerms" => ("terms", &["urn"]),
        "ownership" => ("owners", &["owner", "type"]),
        "upstreamLineage" => ("upstreams", &["dataset"]),
        name => return Err(Refusal::NoTemplate(name)),
    };
    Ok(Keys::from([(array.to_owned(), keys.iter().map(ToString::to_string).collect())]))
}

/// What a patch of an absent aspect starts from.
fn blank(aspect: &AspectType) -> Value {
    match aspect.name {
        // The stamp is required, and the SDK's patches leave it to the server.
        "glossaryTerms" => json!({"auditStamp": AuditStamp::at(0)}),
        _ => json!({}),
    }
}

/// Sets or, given no value, removes what `step` and `rest` name. `None` if the path cannot exist.
fn edit(parent: &mut Value, step: &str, rest: &[String], value: Option<Value>) -> Option<()> {
    if let Some((next, rest)) = rest.split_first() {
        let child = match parent {
            Value::Object(members) if value.is_some() => Some(members.entry(step).or_insert_with(|| json!({}))),
            Value::Object(members) => members.get_mut(step),
            Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            _ => None,
        };
        return match child {
            Some(child) => edit(child, next, rest, value),
            None => value.is_none().then_some(()),
        };
    }
    match (parent, value) {
        (Value::Object(members), Some(value)) => drop(members.insert(step.to_owned(), value)),
        (Value::Object(members), None) => drop(members.remove(step)),
        (Value::Array(items), Some(value)) if step == "-" => items.push(value),
        (Value::Array(items), value) => match (step.parse::<usize>().ok()?, value) {
            (index, Some(value)) if index <= items.len() => items.insert(index, value),
            (index, None) if index < items.len() => drop(items.remove(index)),
            (_, Some(_)) => return None,
            (_, None) => {}
        },
        _ => return None,
    }
    Some(())
}

/// As [`edit`], where the path starts with the keys of an element.
fn edit_keyed(items: &mut Vec<Value>, keys: &[String], path: &[String], value: Option<Value>) -> Option<()> {
    // With no keys the array holds strings, and each is its own key.
    let width = keys.len().max(1);
    let (wanted, rest) = path.split_at(width.min(path.len()));
    let removing = value.is_none();
    let named = |item: &Value| {
        let mut wanted = wanted.iter().enumerate();
        wanted.all(|(n, key)| (removing && key == "*") || key_of(item, keys.get(n)) == *key)
    };
    let found = items.iter().position(named);
    match (rest.split_first(), value, found) {
        (None, None, _) => items.retain(|item| !named(item)),
        (None, Some(_), _) if wanted.len() < width => return None,
        (None, Some(value), Some(index)) => items[index] = value,
        (None, Some(value), None) => items.push(value),
        (Some((step, rest)), value, Some(index)) => edit(&mut items[index], step, rest, value)?,
        (Some(_), None, None) => {}
        (Some((step, rest)), value, None) => {
            let mut item = json!({});
            edit(&mut item, step, rest, value)?;
            items.push(item);
        }
    }
    Some(())
}

fn key_of(item: &Value, member: Option<&String>) -> String {
    let steps = member.into_iter().flat_map(|member| member.split('␟'));
    match steps.fold(item, |value, step| &value[step]) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
