//! The one graph query that is served: which datasets are made from this one.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::request::Params;
use crate::Catalog;

/// DataHub's default page.
const PAGE: usize = 200;

pub async fn related(
    State(catalog): State<Catalog>,
    params: Params,
) -> Result<Json<Value>, (StatusCode, &'static str)> {
    let is = |name, value| params.get(name).is_some_and(|given| given == value);
    let upstream = params.get("urn").filter(|_| is("direction", "INCOMING") && is("relationshipTypes", "DownstreamOf"));
    let upstream =
        upstream.ok_or((StatusCode::NOT_IMPLEMENTED, "only INCOMING DownstreamOf relationships are served"))?;
    let start = params.get("start").and_then(|start| start.parse().ok()).unwrap_or(0);

    let mut downstream: Vec<_> = catalog.store.read(|stored| {
        let made_from_it = |urn: &_| {
            let lineage = stored.aspects(urn).find(|aspect| aspect.name == "upstreamLineage");
            let lineage = lineage.and_then(|aspect| stored.latest(urn, aspect)).map(|revision| revision.value.parse());
            let upstreams = lineage.as_ref().and_then(|lineage| lineage["upstreams"].as_array());
            upstreams.is_some_and(|upstreams| upstreams.iter().any(|edge| edge["dataset"] == *upstream))
        };
        stored.urns().filter(|urn| made_from_it(urn)).map(|urn| urn.as_str().to_owned()).collect()
    });
    downstream.sort_unstable();
    let page =
        downstream.iter().skip(start).take(PAGE).map(|urn| json!({"urn": urn, "relationshipType": "DownstreamOf"}));
    let entities: Vec<_> = page.collect();
    Ok(Json(json!({"start": start, "count": entities.len(), "total": downstream.len(), "entities": entities})))
}
