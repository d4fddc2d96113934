//! Whether a value fits its aspect's schema.
//!
//! Every aspect must have its required top-level members and no `null`. The aspects that GlassBox
//! writes are checked in depth, against the shapes below. Unknown members are kept.

use serde_json::Value;

use self::Shape::{Boolean, Integer, List, Map, OneOf, Record, Reference, Text};
use super::{AspectType, Refusal, Urn};

enum Shape {
    Boolean,
    Integer,
    Text,
    OneOf(&'static [&'static str]),
    /// A URN of one of these types. The entity need not exist.
    Reference(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static Shape),
    /// Members by name. A name that ends in `?` is optional.
    Record(&'static [(&'static str, Shape)]),
}

const STAMP: Shape = Record(&[("time", Integer), ("actor", Text)]);

#[rustfmt::skip]
const ASSET: Shape = Reference(&[
    "dataset", "container", "dataJob", "dataFlow", "dashboard", "chart", "application", "mlModel",
    "mlModelGroup", "mlPrimaryKey", "mlFeature", "mlFeatureTable", "dataProduct", "domain",
    "glossaryTerm", "glossaryNode", "tag", "structuredProperty",
]);

const DOCUMENT_LINK: Shape = Record(&[("document", Reference(&["document"]))]);

const DOCUMENT_INFO: Shape = Record(&[
    ("title?", Text),
    ("source?", Record(&[("sourceType", OneOf(&["NATIVE", "EXTERNAL"]))])),
    ("status", Record(&[("state", OneOf(&["PUBLISHED", "UNPUBLISHED"]))])),
    ("contents", Record(&[("text", Text)])),
    ("created", STAMP),
    ("lastModified", STAMP),
    ("customProperties?", Map(&Text)),
    ("relatedAssets?", List(&Record(&[("asset", ASSET)]))),
    ("relatedDocuments?", List(&DOCUMENT_LINK)),
    ("parentDocument?", DOCUMENT_LINK),
]);

const INCIDENT_TYPE: Shape = OneOf(&["FRESHNESS", "VOLUME", "FIELD", "SQL", "DATA_SCHEMA", "OPERATIONAL", "CUSTOM"]);

const INCIDENT_STAGE: Shape = OneOf(&["TRIAGE", "INVESTIGATION", "WORK_IN_PROGRESS", "FIXED", "NO_ACTION_REQUIRED"]);

const INCIDENT_STATUS: Shape = Record(&[
    ("state", OneOf(&["ACTIVE", "RESOLVED"])),
    ("stage?", INCIDENT_STAGE),
    ("message?", Text),
    ("lastUpdated", STAMP),
]);

const INCIDENT_SUBJECT: Shape = Reference(&["dataset", "chart", "dashboard", "dataFlow", "dataJob", "schemaField"]);

const INCIDENT_INFO: Shape = Record(&[
    ("type", INCIDENT_TYPE),
    ("customType?", Text),
    ("title?", Text),
    ("description?", Text),
    ("entities", List(&INCIDENT_SUBJECT)),
    ("priority?", Integer),
    ("status", INCIDENT_STATUS),
    ("source?", Record(&[("type", OneOf(&["MANUAL", "ASSERTION_FAILURE"]))])),
    ("startedAt?", Integer),
    ("created", STAMP),
]);

const INCIDENT_DETAILS: Shape = List(&Record(&[
    ("urn", Reference(&["incident"])),
    ("type", Text),
    ("createdAt", Integer),
    ("resolvedAt?", Integer),
    ("priority?", Integer),
]));

fn shape_of(aspect: &AspectType) -> Shape {
    match aspect.name {
        "documentInfo" => DOCUMENT_INFO,
        "documentSettings" => Record(&[("showInGlobalContext?", Boolean)]),
        "globalTags" => Record(&[("tags", List(&Record(&[("tag", Reference(&["tag"]))])))]),
        "incidentInfo" => INCIDENT_INFO,
        "incidentsSummary" => {
            Record(&[("activeIncidentDetails?", INCIDENT_DETAILS), ("resolvedIncidentDetails?", INCIDENT_DETAILS)])
        }
        "status" => Record(&[("removed?", Boolean)]),
        "subTypes" => Record(&[("typeNames", List(&Text))]),
        // Its template here lacks column lineage, and must not turn that list into a map.
        "upstreamLineage" => Record(&[("fineGrainedLineages?", List(&Record(&[])))]),
        _ => Record(&[]),
    }
}

pub fn check(aspect: &AspectType, value: &Value) -> Result<(), Refusal> {
    let verdict = if let Some(name) = aspect.required.iter().find(|&&n| value.get(n).is_none()) {
        Err(format!("/{name} is required"))
    } else if holds_null(value) {
        Err(" holds a null".to_owned())
    } else {
        shape_of(aspect).check(value)
    };
    verdict.map_err(|fault| Refusal::Invalid(format!("{}{fault}", aspect.name)))
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(members) => members.values().any(holds_null),
        _ => value.is_null(),
    }
}

impl Shape {
    /// A fault reads `/path/to/member is …`, the path growing as the fault travels outward.
    fn check(&self, value: &Value) -> Result<(), String> {
        match (self, value) {
            (Boolean, Value::Bool(_)) | (Text, Value::String(_)) => Ok(()),
            (Integer, Value::Number(number)) if number.is_i64() => Ok(()),
            (OneOf(symbols), Value::String(symbol)) if symbols.contains(&&**symbol) => Ok(()),
            (OneOf(symbols), _) => Err(format!(" is not one of {}", symbols.join(", "))),
            (Reference(types), Value::String(text)) => match Urn::parse(text) {
                Ok(urn) if types.contains(&urn.entity_type().name) => Ok(()),
                _ => Err(format!(" is not a URN of type {}: {text}", types.join(", "))),
            },
            (List(shape), Value::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, item)| shape.check_at(index, item))
            }
            (Map(shape), Value::Object(entries)) => {
                entries.iter().try_for_each(|(key, entry)| shape.check_at(key, entry))
            }
            (Record(shapes), Value::Object(members)) => shapes.iter().try_for_each(|(label, shape)| {
                let name = label.trim_end_matches('?');
                match members.get(name) {
                    Some(member) => shape.check_at(name, member),
                    None if label.ends_with('?') => Ok(()),
                    None => Err(format!("/{name} is required")),
                }
            }),
            _ => Err(" is of the wrong type".to_owned()),
        }
    }

    fn check_at(&self, step: impl std::fmt::Display, value: &Value) -> Result<(), String> {
        self.check(value).map_err(|fault| format!("/{step}{fault}"))
    }
}
