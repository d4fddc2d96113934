//! What surrounds the entity routes: the token, the counters, and the server's account of itself.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use crate::Catalog;
use crate::changelog::avro;

/// Requests to DataHub's routes since this catalog started, whatever their outcome. They are kept
/// apart from the process's metrics, since a process can hold several catalogs.
#[derive(Default)]
pub struct Traffic {
    requests: AtomicUsize,
    writes: AtomicUsize,
}

pub async fn count(State(catalog): State<Catalog>, request: Request, next: Next) -> Response {
    catalog.traffic.requests.fetch_add(1, Relaxed);
    if !request.method().is_safe() && !request.uri().path().ends_with("/batchGet") {
        catalog.traffic.writes.fetch_add(1, Relaxed);
    }
    next.run(request).await
}

pub async fn authenticate(State(catalog): State<Catalog>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION);
    let offered = header.and_then(|header| header.as_bytes().strip_prefix(b"Bearer "));
    let admitted = catalog
        .token
        .as_ref()
        .is_none_or(|token| offered.is_some_and(|offered| offered.ct_eq(token.as_bytes()).into()));
    if !admitted {
        let body = json!({"status": 401, "message": "Unauthorized to perform this action."});
        return (StatusCode::UNAUTHORIZED, Json(body)).into_response();
    }
    next.run(request).await
}

pub async fn health() -> &'static str {
    "ok\n"
}

pub async fn metrics(State(catalog): State<Catalog>) -> impl IntoResponse {
    let counter =
        |name: &str, help: &str, value: usize| format!("# HELP {name} {help}\n# TYPE {name} counter\n{name} {value}\n");
    let Traffic { requests, writes } = &*catalog.traffic;
    let counters = [
        counter("catalog_requests_total", "Requests to DataHub's routes.", requests.load(Relaxed)),
        counter("catalog_write_requests_total", "Those that asked to write.", writes.load(Relaxed)),
        counter("catalog_events_total", "Events in the change log.", catalog.store.event_count()),
    ];
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], counters.concat())
}

pub async fn subjects() -> Json<Vec<String>> {
    Json([crate::VERSIONED_TOPIC, crate::TIMESERIES_TOPIC].map(|topic| format!("{topic}-value")).into())
}

pub async fn config() -> Json<Value> {
    Json(json!({
        "noCode": "true",
        "patchCapable": true,
        "datasetUrnNameCasing": false,
        "statefulIngestionCapable": false,
        "versions": {"acryldata/datahub": {"version": "v1.6.0"}},
        "datahub": {"serverEnv": "core", "serverType": "glassbox-embedded"},
        "telemetry": {"enabledCli": false, "enabledIngestion": false},
    }))
}

pub async fn schema(Path(id): Path<u32>) -> Response {
    let Some(schema) = avro::schema(id) else {
        let body = json!({"error_code": 40403, "message": "Schema not found"});
        return (StatusCode::NOT_FOUND, Json(body)).into_response();
    };
    Json(json!({"schema": schema})).into_response()
}
