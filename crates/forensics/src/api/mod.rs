//! `/api/v1`. Each route is declared once, and both the router and the OpenAPI document come from that.

mod extract;
mod gate;
mod receipts;
mod records;

use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::extract::{Path, Query};
use crate::Forensics;
use crate::error::{Problem, problem};

type Answer<T> = Result<Json<T>, crate::Error>;

#[derive(OpenApi)]
#[openapi(
    info(title = "GlassBox", description = "Read-only questions about AI decisions and the changes that hit them."),
    components(schemas(Problem, crate::Period)),
    security(("token" = []))
)]
struct Document;

pub fn router(forensics: Forensics) -> Router {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(receipts::list_receipts))
        .routes(routes!(receipts::get_receipt))
        .routes(routes!(receipts::get_status))
        .routes(routes!(receipts::list_findings))
        .routes(routes!(receipts::get_dependencies))
        .routes(routes!(receipts::get_publication))
        .routes(routes!(receipts::get_verification))
        .routes(routes!(receipts::get_chain))
        .routes(routes!(receipts::get_explanation))
        .routes(routes!(gate::gate_one, gate::gate_many))
        .routes(routes!(records::list_campaigns))
        .routes(routes!(records::get_campaign))
        .routes(routes!(records::list_recoveries))
        .routes(routes!(records::get_recovery))
        .routes(routes!(records::list_replays))
        .routes(routes!(records::list_audit))
        .routes(routes!(records::get_overview))
        .routes(routes!(records::get_trust))
        .routes(routes!(records::look_up))
        .split_for_parts();
    let lost = async || problem(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them");
    router
        .route("/api/v1/openapi.json", get(Json(with_common_parts(document))))
        .route("/api/{*rest}", any(lost))
        .with_state(forensics)
}

/// Every route takes the same token, and fails in the same way.
fn with_common_parts(mut document: openapi::OpenApi) -> openapi::OpenApi {
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    let failure = Response::builder()
        .description("400 for a malformed request, 401 without the token, 404 for an unknown id, 503 in an outage")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for operation in document.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
        operation.responses.responses.insert("default".to_owned(), failure.clone().into());
    }
    document
}
