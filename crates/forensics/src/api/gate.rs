//! The gate's routes. No cache may keep an answer, since a yes lapses.

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use glassbox_dbom::Name;
use serde::Deserialize;
use utoipa::IntoParams;

use super::Query;
use crate::{Error, Forensics, GateQuestion, GateRuling};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OneRun {
    #[param(value_type = String)]
    run_id: Name,
    /// How far behind the change log may be, 60 by default.
    #[param(minimum = 1, maximum = 3600)]
    max_lag_seconds: Option<u64>,
    /// Also demand proof that every span of the run arrived.
    require_whole: Option<bool>,
}

/// Whether a decision may still be acted on. Only `"answer": "YES"` is a yes, and not the status 200
#[utoipa::path(
    get, path = "/api/v1/gate", tag = "gate",
    params(OneRun), responses((status = OK, body = GateRuling))
)]
pub async fn gate_one(
    State(forensics): State<Forensics>,
    Query(it): Query<OneRun>,
) -> Result<impl IntoResponse, Error> {
    let (max_lag_seconds, require_whole) = (it.max_lag_seconds, it.require_whole.unwrap_or_default());
    answer(forensics, GateQuestion { run_ids: vec![it.run_id], max_lag_seconds, require_whole }).await
}

/// The same for many decisions. It changes nothing
#[utoipa::path(
    post, path = "/api/v1/gate", tag = "gate",
    request_body = GateQuestion, responses((status = OK, body = GateRuling))
)]
pub async fn gate_many(
    State(forensics): State<Forensics>,
    question: Result<Json<GateQuestion>, JsonRejection>,
) -> Result<impl IntoResponse, Error> {
    answer(forensics, question.map_err(|rejection| Error::Invalid(rejection.body_text()))?.0).await
}

async fn answer(forensics: Forensics, question: GateQuestion) -> Result<impl IntoResponse, Error> {
    Ok(([(CACHE_CONTROL, "no-store")], Json(forensics.gate(question).await?)))
}
