//! The web console: pages rendered on the server from the query layer's views, with no outside assets.
//!
//! maud escapes everything that is spliced into a page, and nothing here bypasses it, so names from telemetry stay
//! text. The content security policy allows no inline script or style besides. Every page works without script.

mod campaigns;
mod charts;
mod decision;
mod graph;
mod layout;
mod links;
mod overview;
mod parts;
mod recoveries;
mod search;
mod session;
mod trust;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::middleware::{from_fn_with_state, map_response_with_state};
use axum::routing::{MethodRouter, get, post};
use glassbox_service::Guard;

use self::layout::Screen;
use crate::{Error, Forensics};

/// How many rows a list shows at once.
const ROWS: usize = 50;

type Answer = Result<Screen, Error>;

pub fn router(forensics: Forensics, guard: Guard) -> Router {
    Router::new()
        .route("/", get(overview::page))
        .route("/search", get(search::anything))
        .route("/decisions", get(search::decisions))
        .route("/decisions/{digest}", get(decision::page))
        .route("/decisions/{digest}/receipt.json", get(decision::download))
        .route("/campaigns", get(campaigns::list))
        .route("/campaigns/{digest}", get(campaigns::page))
        .route("/recoveries", get(recoveries::list))
        .route("/recoveries/{digest}", get(recoveries::page))
        .route("/trust", get(trust::page))
        .route("/sign-out", post(session::sign_out))
        .route_layer(from_fn_with_state(guard, session::require))
        .route("/assets/console.css", asset("text/css", include_str!("assets/console.css")))
        .route("/assets/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/assets/mark.svg", asset("image/svg+xml", include_str!("assets/mark.svg")))
        .fallback(async || Screen::failure(StatusCode::NOT_FOUND, "there is no such page"))
        .layer(map_response_with_state(guard, layout::frame))
        // The one body that is read is a token, from a caller who is not yet known.
        .layer(DefaultBodyLimit::max(8 << 10))
        .with_state(forensics)
}

fn asset(kind: &'static str, body: &'static str) -> MethodRouter<Forensics> {
    get(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=300")], body))
}
