//! The few things that GlassBox needs from the aspects that it reads.

use std::collections::BTreeSet;

use glassbox_dbom::{FieldPath, Urn, value_digest};
use glassbox_materiality::{ChangeKind, Column, Edge, Effect, Schema};
use serde_json::{Value, json};

use crate::Entity;

/// The aspect `name` of an entity, or null.
pub fn value<'a>(entity: Option<&'a Entity>, name: &str) -> &'a Value {
    entity.and_then(|entity| entity.get(name)).map_or(&Value::Null, |aspect| &aspect.value)
}

/// The other names of a table, from `siblings`.
pub fn siblings(aspect: &Value) -> impl Iterator<Item = Urn> {
    urns(&aspect["siblings"])
}

/// The datasets that one is made from, from `upstreamLineage`.
pub fn upstreams(aspect: &Value) -> impl Iterator<Item = Urn> {
    items(&aspect["upstreams"]).filter_map(|entry| urn(&entry["dataset"]))
}

/// The incidents that an asset lists as active, from `incidentsSummary`.
pub fn active_incidents(aspect: &Value) -> impl Iterator<Item = Urn> {
    items(&aspect["activeIncidentDetails"])
        .filter_map(|entry| urn(&entry["urn"]))
        .chain(urns(&aspect["activeIncidents"]))
}

/// How `downstream` is made from `upstream`, from its `upstreamLineage`.
pub fn edge(upstream: &Urn, downstream: &Urn, aspect: &Value) -> Edge {
    let fields_of = |dataset: &Urn, list| -> Vec<FieldPath> {
        urns(list).filter_map(|field| field.as_field()).filter(|(of, _)| of == dataset).map(|(_, path)| path).collect()
    };
    let mut pairs = Vec::new();
    let mut by_table = false;
    for entry in items(&aspect["fineGrainedLineages"]) {
        by_table |= urns(&entry["upstreams"]).any(|source| source == *upstream);
        let products = fields_of(downstream, &entry["downstreams"]);
        for source in fields_of(upstream, &entry["upstreams"]) {
            pairs.extend(products.iter().map(|product| (source.clone(), product.clone())));
        }
    }
    let fields = Some(pairs).filter(|pairs| !pairs.is_empty() && !by_table);
    Edge { upstream: upstream.clone(), downstream: downstream.clone(), fields }
}

/// What the failure of an assertion is a failure of, from `assertionInfo`: the whole table, unless it says.
pub fn asserted(aspect: &Value) -> BTreeSet<Effect> {
    let kind = if aspect["type"] == "FRESHNESS" { ChangeKind::FreshnessIncident } else { ChangeKind::AssertionFailed };
    let by_path = ["fieldValuesAssertion", "fieldMetricAssertion"]
        .map(|member| aspect["fieldAssertion"][member]["field"]["path"].as_str().and_then(FieldPath::new));
    let by_urn = urns(&aspect["datasetAssertion"]["fields"]).chain(urn(&aspect["customAssertion"]["field"]));
    let fields = by_path.into_iter().flatten().chain(by_urn.filter_map(|field| Some(field.as_field()?.1)));
    let effects: BTreeSet<_> = fields.map(|field| Effect::on_field(kind, field)).collect();
    if effects.is_empty() { [Effect::on_asset(kind)].into() } else { effects }
}

/// The structure in `schemaMetadata`, or what is wrong with it. No aspect means no fields.
pub(crate) fn schema(aspect: &Value) -> Result<Schema, &'static str> {
    let mut seen = BTreeSet::new();
    let mut columns = Vec::new();
    if !aspect.is_null() && !aspect["fields"].is_array() {
        return Err("the schema has no list of fields");
    }
    for field in items(&aspect["fields"]) {
        let spelling = field["fieldPath"].as_str().ok_or("a field has no path")?;
        if !seen.insert(spelling) {
            return Err("a field path is repeated");
        }
        // The root of a version 2 schema has annotations and no name.
        columns.extend(FieldPath::new(spelling).map(|path| Column {
            path,
            logical_type: field["type"].to_string(),
            native_type: field["nativeDataType"].as_str().unwrap_or_default().to_owned(),
            nullable: field["nullable"] == true,
            digest: value_digest(field),
        }));
    }
    Ok(columns.into_iter().collect())
}

/// An aspect without the members that cannot bear on a decision. Null if it is not one that is compared.
pub(crate) fn outline(name: &str, aspect: &Value) -> Value {
    match name {
        _ if aspect.is_null() => Value::Null,
        "schemaMetadata" => {
            let structure = |field: &Value| {
                let (path, native) = (&field["fieldPath"], &field["nativeDataType"]);
                json!({"fieldPath": path, "type": field["type"], "nativeDataType": native, "nullable": field["nullable"] == true})
            };
            let mut fields: Vec<_> = items(&aspect["fields"]).map(structure).collect();
            fields.sort_by(|a, b| a["fieldPath"].as_str().cmp(&b["fieldPath"].as_str()));
            json!({"fields": fields})
        }
        "status" => json!({"removed": aspect["removed"] == true}),
        "deprecation" => json!({"deprecated": aspect["deprecated"] == true}),
        "glossaryTermInfo" => json!({"definition": aspect["definition"]}),
        _ => json!({}),
    }
}

pub(crate) fn urn(value: &Value) -> Option<Urn> {
    value.as_str()?.parse().ok()
}

pub(crate) fn urns(list: &Value) -> impl Iterator<Item = Urn> {
    items(list).filter_map(urn)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
