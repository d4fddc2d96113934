//! The routes of campaigns, recoveries and the installation as a whole.

use axum::Json;
use axum::extract::State;
use glassbox_materiality::CampaignId;
use glassbox_replay::ApprovalId;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, Path, Query};
use crate::{AuditEntry, AuditSearch, CampaignDetail, CampaignSearch, CampaignSummary, Forensics, Match, Overview};
use crate::{Page, Paging, Period, Recovery, RecoverySearch, Replay, Trust};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Lately {
    #[serde(default)]
    period: Period,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Sought {
    /// An id or its first four digits or more, a run, a trace, a resource's name, an agent, or a part of a URN.
    q: String,
}

/// The changes that have hit something
#[utoipa::path(
    get, path = "/api/v1/campaigns", tag = "campaigns",
    params(CampaignSearch), responses((status = OK, body = Page<CampaignSummary>))
)]
pub async fn list_campaigns(
    State(forensics): State<Forensics>,
    Query(search): Query<CampaignSearch>,
) -> Answer<Page<CampaignSummary>> {
    forensics.campaigns(search).await.map(Json)
}

/// A change, and its reach by agent and reason
#[utoipa::path(
    get, path = "/api/v1/campaigns/{id}", tag = "campaigns",
    params(("id" = String, Path)), responses((status = OK, body = CampaignDetail))
)]
pub async fn get_campaign(State(forensics): State<Forensics>, Path(id): Path<CampaignId>) -> Answer<CampaignDetail> {
    forensics.campaign(id).await.map(Json)
}

/// The approvals that were found to count
#[utoipa::path(
    get, path = "/api/v1/recoveries", tag = "recoveries",
    params(RecoverySearch), responses((status = OK, body = Page<Recovery>))
)]
pub async fn list_recoveries(
    State(forensics): State<Forensics>,
    Query(search): Query<RecoverySearch>,
) -> Answer<Page<Recovery>> {
    forensics.recoveries(search).await.map(Json)
}

/// One approval, and how far its replays have come
#[utoipa::path(
    get, path = "/api/v1/recoveries/{id}", tag = "recoveries",
    params(("id" = String, Path)), responses((status = OK, body = Recovery))
)]
pub async fn get_recovery(State(forensics): State<Forensics>, Path(id): Path<ApprovalId>) -> Answer<Recovery> {
    forensics.recovery(id).await.map(Json)
}

/// The decisions that a recovery has made again
#[utoipa::path(
    get, path = "/api/v1/recoveries/{id}/replays", tag = "recoveries",
    params(("id" = String, Path), Paging), responses((status = OK, body = Page<Replay>))
)]
pub async fn list_replays(
    State(forensics): State<Forensics>,
    Path(id): Path<ApprovalId>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Replay>> {
    forensics.replays(id, paging).await.map(Json)
}

/// What was done, latest first
#[utoipa::path(
    get, path = "/api/v1/audit", tag = "installation",
    params(AuditSearch), responses((status = OK, body = Page<AuditEntry>))
)]
pub async fn list_audit(
    State(forensics): State<Forensics>,
    Query(search): Query<AuditSearch>,
) -> Answer<Page<AuditEntry>> {
    forensics.audit(search).await.map(Json)
}

/// What is held now, and what has happened lately
#[utoipa::path(
    get, path = "/api/v1/overview", tag = "installation",
    params(Lately), responses((status = OK, body = Overview))
)]
pub async fn get_overview(State(forensics): State<Forensics>, Query(lately): Query<Lately>) -> Answer<Overview> {
    forensics.overview(lately.period, Timestamp::now()).await.map(Json)
}

/// The keys that may sign receipts and approve replays
#[utoipa::path(get, path = "/api/v1/trust", tag = "installation", responses((status = OK, body = Trust)))]
pub async fn get_trust(State(forensics): State<Forensics>) -> Json<Trust> {
    Json(forensics.trust())
}

/// Whatever some text names
#[utoipa::path(
    get, path = "/api/v1/lookup", tag = "installation",
    params(Sought), responses((status = OK, body = Vec<Match>))
)]
pub async fn look_up(State(forensics): State<Forensics>, Query(sought): Query<Sought>) -> Answer<Vec<Match>> {
    forensics.lookup(&sought.q).await.map(Json)
}
