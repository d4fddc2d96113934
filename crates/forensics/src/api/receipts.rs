//! The routes of a decision.

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use glassbox_dbom::ReceiptId;

use super::{Answer, Path, Query};
use crate::{Dependencies, Error, Explanation, FindingView, Forensics, Link, Page, Paging, Publication};
use crate::{Search, Status, Summary, Verification};

/// The receipts that match every filter that is given
#[utoipa::path(
    get, path = "/api/v1/receipts", tag = "receipts",
    params(Search), responses((status = OK, body = Page<Summary>))
)]
pub async fn list_receipts(State(forensics): State<Forensics>, Query(search): Query<Search>) -> Answer<Page<Summary>> {
    forensics.receipts(search).await.map(Json)
}

/// A signed receipt, byte for byte
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Object))
)]
pub async fn get_receipt(
    State(forensics): State<Forensics>,
    Path(id): Path<ReceiptId>,
) -> Result<impl IntoResponse, Error> {
    Ok(([(CONTENT_TYPE, "application/json")], forensics.receipt_bytes(id).await?))
}

/// Whether a decision still stands, and why
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/status", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Status))
)]
pub async fn get_status(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Status> {
    forensics.status(id).await.map(Json)
}

/// What each campaign found
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/findings", tag = "receipts",
    params(("id" = String, Path), Paging), responses((status = OK, body = Page<FindingView>))
)]
pub async fn list_findings(
    State(forensics): State<Forensics>,
    Path(id): Path<ReceiptId>,
    Query(paging): Query<Paging>,
) -> Answer<Page<FindingView>> {
    forensics.findings(id, paging).await.map(Json)
}

/// What a decision rested on
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/dependencies", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Dependencies))
)]
pub async fn get_dependencies(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Dependencies> {
    forensics.dependencies(id).await.map(Json)
}

/// What DataHub is known to show of a receipt
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/publication", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Publication))
)]
pub async fn get_publication(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Publication> {
    forensics.publication(id).await.map(Json)
}

/// A fresh check of the stored receipt and its signers
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/verification", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Verification))
)]
pub async fn get_verification(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Verification> {
    forensics.verification(id).await.map(Json)
}

/// The line of succession, from the first receipt to the one to act on
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/chain", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Vec<Link>))
)]
pub async fn get_chain(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Vec<Link>> {
    forensics.chain(id).await.map(Json)
}

/// A decision's whole story
#[utoipa::path(
    get, path = "/api/v1/receipts/{id}/explanation", tag = "receipts",
    params(("id" = String, Path)), responses((status = OK, body = Explanation))
)]
pub async fn get_explanation(State(forensics): State<Forensics>, Path(id): Path<ReceiptId>) -> Answer<Explanation> {
    forensics.explain(id).await.map(Json)
}
