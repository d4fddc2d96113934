//! DataHub: its client, what GlassBox writes to it, and its change log.
//!
//! DataHub may report success for a write that it dropped, and failure for one that it kept. So a
//! [`Projection`] counts as published only when a direct read shows it.

pub mod aspects;
pub mod changelog;
mod client;
mod documents;
mod flag;
mod http;
mod incident;
pub mod probe;
mod projection;
pub mod survey;
pub mod tag;

pub use client::{Aspect, Client, Entity, Error, MAX_ASPECTS_PER_REQUEST, Write, key_aspect};
pub use documents::{receipt_document, receipt_urn, supersession_document, supersession_urn};
pub use http::{Endpoint, http_client, install_tls};
pub use incident::{Incident, incident_urn};
pub use projection::Projection;
pub use reqwest::Url;
