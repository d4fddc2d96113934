//! `/api/v1`.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use glassbox_dbom::{Name, ReceiptId, TraceId, Urn};
use glassbox_service::Guard;
use glassbox_state::{Filter, Store};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::{Listing, Status};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

/// The API's routes.
pub fn router(store: Store, guard: Guard) -> Router {
    Router::new()
        .route("/api/v1/receipts", get(list))
        .route("/api/v1/receipts/{id}", get(receipt))
        .route("/api/v1/receipts/{id}/status", get(status))
        .route_layer(middleware::from_fn_with_state(guard, authenticate))
        .with_state(store)
}

/// A misspelt filter is refused, since ignoring it would list the wrong decisions.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    trace_id: Option<TraceId>,
    run_id: Option<Name>,
    agent: Option<Name>,
    urn: Option<Urn>,
    state: Option<glassbox_materiality::State>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    #[serde(default)]
    all: bool,
    limit: Option<usize>,
    cursor: Option<i64>,
}

struct Problem(StatusCode, String);

async fn authenticate(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    if guard.admits(request.headers()) {
        return next.run(request).await;
    }
    let problem = Problem(StatusCode::UNAUTHORIZED, "send the API's token as `Authorization: Bearer …`".to_owned());
    ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}

async fn list(
    State(store): State<Store>,
    search: Result<Query<Search>, QueryRejection>,
) -> Result<Json<Listing>, Problem> {
    let Query(search) = search.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
    let limit = search.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Problem::bad_request(format!("limit must be 1 to {MAX_PAGE}")));
    }
    if search.run_id.iter().chain(&search.agent).any(|name| name.as_str().contains('\0')) {
        return Err(Problem::bad_request("a name cannot hold NUL".to_owned()));
    }
    let Search { trace_id, run_id, agent, urn: asset, state, since: ended_from, until: ended_before, .. } = search;
    let filter = Filter { trace_id, run_id, agent, asset, state, ended_from, ended_before, with_corrected: search.all };
    Ok(Json(store.search(&filter, search.cursor, limit).await?.into()))
}

async fn receipt(State(store): State<Store>, id: Result<Path<ReceiptId>, PathRejection>) -> Result<Response, Problem> {
    let Path(id) = id?;
    let body = store.receipt_bytes(&[id]).await?.remove(&id).ok_or_else(Problem::unknown_receipt)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

async fn status(
    State(store): State<Store>,
    id: Result<Path<ReceiptId>, PathRejection>,
) -> Result<Json<Status>, Problem> {
    let Path(id) = id?;
    Ok(Json(store.decisions(&[id]).await?.remove(&id).ok_or_else(Problem::unknown_receipt)?.into()))
}

impl Problem {
    fn bad_request(message: String) -> Self {
        Self(StatusCode::BAD_REQUEST, message)
    }

    fn unknown_receipt() -> Self {
        Self(StatusCode::NOT_FOUND, "no receipt has this id".to_owned())
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

impl From<glassbox_state::Error> for Problem {
    fn from(error: glassbox_state::Error) -> Self {
        tracing::warn!("{error}");
        Self(StatusCode::SERVICE_UNAVAILABLE, "the database did not answer; the server's log says why".to_owned())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let code = self.0.canonical_reason().unwrap_or_default().replace(' ', "");
        (self.0, Json(json!({"error": {"code": code, "message": self.1}}))).into_response()
    }
}
