//! Rest.li reads, which see versioned aspects only.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::{Map, Value, json};

use super::failure::{Failure, RestliFailure};
use super::request::Params;
use crate::Catalog;
use crate::rules::{AspectType, AuditStamp, Urn};

pub async fn aspect(
    State(catalog): State<Catalog>,
    Path(urn): Path<String>,
    params: Params,
) -> Result<Json<Value>, RestliFailure> {
    let urn = Urn::parse(&urn)?;
    let aspect = params.get("aspect").and_then(|name| urn.entity_type().aspect(&name));
    let aspect = aspect.filter(|aspect| !aspect.timeseries).ok_or(Failure::NotFound)?;
    let version = params.version()?;
    let revision = catalog.store.read(|stored| stored.version(&urn, aspect, version).cloned());
    let revision = revision.ok_or(Failure::NotFound)?;
    Ok(Json(json!({"version": version, "aspect": {aspect.record: revision.value}})))
}

pub async fn entity(
    State(catalog): State<Catalog>,
    Path(urn): Path<String>,
    params: Params,
) -> Result<Json<Value>, RestliFailure> {
    Ok(Json(describe(&catalog, &Urn::parse(&urn)?, &params)))
}

pub async fn batch(State(catalog): State<Catalog>, params: Params) -> Result<Json<Value>, RestliFailure> {
    let mut results = Map::new();
    for id in params.list("ids") {
        results.insert(id.to_string(), describe(&catalog, &Urn::parse(&id)?, &params));
    }
    Ok(Json(json!({"results": results, "statuses": {}, "errors": {}})))
}

/// Answers for any URN: unless told not to, it makes up the key of an entity that does not exist.
fn describe(catalog: &Catalog, urn: &Urn, params: &Params) -> Value {
    let names = params.list("aspects");
    let wanted =
        |aspect: &&AspectType| !aspect.timeseries && (names.is_empty() || names.iter().any(|name| name == aspect.name));
    let revisions: Vec<_> = catalog.store.read(|stored| {
        let aspects = stored.aspects(urn).filter(wanted);
        aspects.filter_map(|aspect| Some((aspect, stored.latest(urn, aspect)?.clone()))).collect()
    });

    let mut aspects = Map::new();
    if params.flag("alwaysIncludeKeyAspect", true) {
        let key = urn.entity_type().key();
        aspects.insert(key.name.to_owned(), enveloped(key, &urn.key(), &AuditStamp::at(0)));
    }
    for (aspect, revision) in revisions {
        let created = AuditStamp::at(revision.modified);
        let mut described = enveloped(aspect, &revision.value.parse(), &created);
        described["systemMetadata"] = json!(revision.metadata);
        aspects.insert(aspect.name.to_owned(), described);
    }
    json!({"urn": urn, "entityName": urn.entity_type().name, "aspects": aspects})
}

/// The `version` here is DataHub's row number, which is 0 for the latest whatever its version.
fn enveloped(aspect: &AspectType, value: &Value, created: &AuditStamp) -> Value {
    json!({"name": aspect.name, "type": "VERSIONED", "version": 0, "value": value, "created": created})
}
