//! The HTTP interfaces. Each turns requests into proposals and stored revisions into its own
//! layout; none decides what a write does.

mod failure;
mod openapi;
mod openapi_read;
mod openapi_write;
mod relationships;
mod request;
mod restli_read;
mod restli_write;
mod service;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

use self::failure::Failure;
pub use self::service::Traffic;
use crate::Catalog;
use crate::background::Busy;
use crate::rules::{Change, Proposal, incidents};

/// DataHub's SDK splits its requests at 15 MiB.
const MAX_BODY_BYTES: usize = 16 << 20;

pub fn router(catalog: &Catalog) -> Router {
    let authenticate = from_fn_with_state(catalog.clone(), service::authenticate);
    let datahub = Router::new()
        .nest("/openapi/v3/entity", openapi())
        .route("/openapi/relationships/v1/", get(relationships::related))
        .merge(restli())
        .route_layer(authenticate.clone())
        .route("/schema-registry/api/subjects", get(service::subjects))
        .route("/config", get(service::config))
        .route("/schema-registry/api/schemas/ids/{id}", get(service::schema))
        .route_layer(from_fn_with_state(catalog.clone(), service::count));
    // These are not counted, so that watching the catalog does not move its figures.
    let own = Router::new()
        .route("/embedded/entities", get(openapi_read::list))
        .route_layer(authenticate)
        .route("/healthz", get(service::health))
        .route("/readyz", get(service::health))
        .route("/metrics", get(service::metrics));
    datahub.merge(own).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).with_state(catalog.clone())
}

fn openapi() -> Router<Catalog> {
    use {openapi_read as read, openapi_write as write};
    Router::new()
        .route("/generic", post(write::generic).patch(write::generic))
        .route("/generic/batchGet", post(read::generic))
        .route("/{type}", post(write::batch).patch(write::batch))
        .route("/{type}/batchGet", post(read::batch))
        .route("/{type}/{urn}", get(read::entity).head(read::exists).delete(write::delete_entity))
        .route(
            "/{type}/{urn}/{aspect}",
            get(read::aspect).post(write::aspect).patch(write::aspect).delete(write::delete_aspect),
        )
}

fn restli() -> Router<Catalog> {
    Router::new()
        .route("/aspects", post(restli_write::ingest))
        .route("/aspects/{urn}", get(restli_read::aspect))
        .route("/entities", post(restli_write::delete))
        .route("/entitiesV2", get(restli_read::batch))
        .route("/entitiesV2/{urn}", get(restli_read::entity))
}

impl Catalog {
    /// Writes the proposals now and returns what changed, or else queues them and returns nothing.
    fn submit(&self, proposals: Vec<Proposal>, deferred: bool) -> Result<Vec<Change>, Failure> {
        if deferred {
            self.background.defer(proposals).map_err(|Busy| Failure::Throttled)?;
            return Ok(Vec::new());
        }
        let changes = self.store.write(proposals)?;
        if changes.iter().any(|change| change.aspect.name == incidents::TRIGGER) {
            self.background.wake_hook();
        }
        Ok(changes)
    }
}
