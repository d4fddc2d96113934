//! OpenAPI v3 writes. The batch routes always upsert and are asynchronous by default; the
//! single-aspect routes create and are synchronous by default.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{Method, StatusCode};
use serde_json::Value;

use super::failure::Failure;
use super::openapi::{AspectView, EntityView, Item, envelope};
use super::request::{Batches, Params};
use crate::Catalog;
use crate::rules::{AspectType, Change, Effect, Envelope, Mode, Proposal, Refusal, Urn};

type Answer<T> = Result<(StatusCode, Json<T>), Failure>;

pub async fn batch(
    State(catalog): State<Catalog>,
    Path(type_name): Path<String>,
    method: Method,
    params: Params,
    body: Bytes,
) -> Answer<Vec<EntityView>> {
    let deferred = params.flag("async", true);
    let proposals = proposals(&method, &type_name, serde_json::from_slice(&body)?)?;
    Ok((status(deferred), Json(echo(catalog.submit(proposals, deferred)?, &params))))
}

/// One transaction for each entity type, so a failure leaves the earlier types written.
pub async fn generic(
    State(catalog): State<Catalog>,
    method: Method,
    params: Params,
    body: Bytes,
) -> Answer<BTreeMap<String, Vec<EntityView>>> {
    let deferred = params.flag("async", true);
    let Batches(batches) = serde_json::from_slice(&body)?;
    let mut answer = BTreeMap::new();
    for (type_name, batch) in batches {
        let changes = catalog.submit(proposals(&method, &type_name, batch)?, deferred)?;
        answer.insert(type_name, echo(changes, &params));
    }
    Ok((status(deferred), Json(answer)))
}

fn proposals(method: &Method, type_name: &str, batch: Value) -> Result<Vec<Proposal>, Refusal> {
    let mut proposals = Vec::new();
    for Item { urn, aspects } in Item::parse_batch(type_name, batch)? {
        for (aspect, envelope) in aspects {
            proposals.push(if method == Method::PATCH {
                Proposal::patch(urn.clone(), aspect, envelope)?
            } else {
                Proposal::put(urn.clone(), aspect, Mode::Upsert, envelope)?
            });
        }
    }
    Ok(proposals)
}

pub async fn aspect(
    State(catalog): State<Catalog>,
    Path((type_name, urn, name)): Path<(String, String, String)>,
    method: Method,
    params: Params,
    body: Bytes,
) -> Answer<EntityView> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let aspect = known_aspect(&urn, &name)?;
    let body = serde_json::from_slice(&body)?;
    let proposal = if method == Method::PATCH {
        Proposal::patch(urn.clone(), aspect, Envelope { value: body, ..Envelope::default() })?
    } else {
        Proposal::put(urn.clone(), aspect, mode(&params), envelope(body)?)?
    };
    let deferred = params.flag("async", false);
    let written = echo(catalog.submit(vec![proposal], deferred)?, &params).pop();
    Ok((status(deferred), Json(written.unwrap_or(EntityView { urn, aspects: Vec::new() }))))
}

fn mode(params: &Params) -> Mode {
    if params.flag("createIfEntityNotExists", false) {
        Mode::CreateEntity
    } else if params.flag("createIfNotExists", true) {
        Mode::Create
    } else {
        Mode::Upsert
    }
}

/// Deletes the entity for good, or only the aspects named.
pub async fn delete_entity(
    State(catalog): State<Catalog>,
    Path((type_name, urn)): Path<(String, String)>,
    params: Params,
) -> Result<(), Failure> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let names = params.list("aspects");
    let aspects = names.iter().map(|name| known_aspect(&urn, name));
    let mut aspects = aspects.collect::<Result<Vec<_>, _>>()?;
    if aspects.is_empty() {
        aspects.push(urn.entity_type().key());
    }
    let proposals = aspects.into_iter().map(|aspect| Proposal::delete(urn.clone(), aspect));
    catalog.store.write(proposals.collect())?;
    Ok(())
}

pub async fn delete_aspect(
    State(catalog): State<Catalog>,
    Path((type_name, urn, name)): Path<(String, String, String)>,
) -> Result<(), Failure> {
    let urn = Urn::parse_as(&type_name, &urn)?;
    let aspect = known_aspect(&urn, &name)?;
    catalog.store.write(vec![Proposal::delete(urn, aspect)])?;
    Ok(())
}

fn known_aspect(urn: &Urn, name: &str) -> Result<&'static AspectType, Refusal> {
    urn.entity_type().aspect(name).ok_or_else(|| Refusal::Malformed(format!("unknown aspect {name}")))
}

fn status(deferred: bool) -> StatusCode {
    if deferred { StatusCode::ACCEPTED } else { StatusCode::OK }
}

/// What a write reports: the aspects that got a new value, the server's own among them, and in no
/// particular order.
fn echo(changes: Vec<Change>, params: &Params) -> Vec<EntityView> {
    let with_metadata = params.flag("systemMetadata", false);
    let mut entities: HashMap<Urn, Vec<_>> = HashMap::new();
    for Change { urn, aspect, effect } in changes {
        if let Effect::Written(revision) = effect {
            let aspects = entities.entry(urn).or_default();
            // A batch can hold several points of one timeseries, and an object only one.
            aspects.retain(|&(earlier, _)| earlier != aspect);
            aspects.push((aspect, AspectView::new(&revision, with_metadata)));
        }
    }
    entities.into_iter().map(|(urn, aspects)| EntityView { urn, aspects }).collect()
}
