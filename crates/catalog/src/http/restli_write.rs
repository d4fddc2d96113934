//! Rest.li writes, which are synchronous by default and report nothing about single proposals.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Failure, RestliFailure};
use super::request::Params;
use crate::Catalog;
use crate::rules::{Envelope, Headers, Mode, Proposal, Refusal, SystemMetadata, Urn};

#[derive(Deserialize)]
struct Single {
    proposal: ChangeProposal,
    r#async: Option<String>,
}

#[derive(Deserialize)]
struct Batch {
    proposals: Vec<ChangeProposal>,
    r#async: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChangeProposal {
    entity_type: String,
    entity_urn: String,
    change_type: ChangeType,
    aspect_name: Option<String>,
    aspect: Option<GenericAspect>,
    system_metadata: Option<SystemMetadata>,
    headers: Option<Headers>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ChangeType {
    Upsert,
    Create,
    CreateEntity,
    Patch,
    Delete,
}

#[derive(Deserialize)]
struct GenericAspect {
    value: ByteString,
}

/// Pegasus writes bytes as a string with one character for each. So text that is not escaped is
/// mangled up to U+00FF, and refused beyond.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct ByteString(Vec<u8>);

impl TryFrom<String> for ByteString {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes: Result<_, _> = text.chars().map(u8::try_from).collect();
        bytes.map(Self).map_err(|_| "aspect.value is not a string of bytes")
    }
}

impl ChangeProposal {
    fn check(self) -> Result<Proposal, Refusal> {
        let urn = Urn::parse_as(&self.entity_type, &self.entity_urn)?;
        let entity_type = urn.entity_type();
        let name = self.aspect_name.as_deref().unwrap_or(entity_type.key().name);
        let aspect = entity_type.aspect(name);
        let aspect = aspect.ok_or_else(|| Refusal::Malformed(format!("unknown aspect {name}")))?;
        let bytes = self.aspect.map(|aspect| aspect.value.0).unwrap_or_default();
        let envelope = || match serde_json::from_str(&String::from_utf8_lossy(&bytes)) {
            Ok(value) => Ok(Envelope { value, system_metadata: self.system_metadata, headers: self.headers }),
            Err(error) => Err(Refusal::Invalid(format!("{} is not JSON: {error}", aspect.name))),
        };
        match self.change_type {
            ChangeType::Upsert => Proposal::put(urn, aspect, Mode::Upsert, envelope()?),
            ChangeType::Create => Proposal::put(urn, aspect, Mode::Create, envelope()?),
            ChangeType::CreateEntity => Proposal::put(urn, aspect, Mode::CreateEntity, envelope()?),
            ChangeType::Patch => Proposal::patch(urn, aspect, envelope()?),
            ChangeType::Delete => Ok(Proposal::delete(urn, aspect)),
        }
    }
}

pub async fn ingest(State(catalog): State<Catalog>, params: Params, body: Bytes) -> Result<Json<Value>, RestliFailure> {
    let (proposals, deferred, answer) = match params.get("action").as_deref() {
        Some("ingestProposal") => {
            let Single { proposal, r#async } = serde_json::from_slice(&body)?;
            let urn = proposal.entity_urn.clone();
            (vec![proposal.check()?], r#async, urn)
        }
        Some("ingestProposalBatch") => {
            let Batch { proposals, r#async } = serde_json::from_slice(&body)?;
            (drop_malformed(proposals)?, r#async, "success".to_owned())
        }
        _ => return Err(Failure::NotFound.into()),
    };
    catalog.submit(proposals, deferred.is_some_and(|flag| flag.eq_ignore_ascii_case("true")))?;
    Ok(Json(json!({"value": answer})))
}

/// DataHub only logs a proposal that it cannot understand, and still reports success.
fn drop_malformed(proposals: Vec<ChangeProposal>) -> Result<Vec<Proposal>, Refusal> {
    let kept = proposals.into_iter().filter_map(|proposal| match proposal.check() {
        Err(Refusal::Malformed(_)) => {
            tracing::warn!("dropped a malformed proposal");
            None
        }
        checked => Some(checked),
    });
    kept.collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Deletion {
    urn: Urn,
}

/// Deletes an entity for good. A request to delete less than that is refused, not widened.
pub async fn delete(State(catalog): State<Catalog>, params: Params, body: Bytes) -> Result<Json<Value>, RestliFailure> {
    if params.get("action").as_deref() != Some("delete") {
        return Err(Failure::NotFound.into());
    }
    let Deletion { urn } = serde_json::from_slice(&body)?;
    let rows: usize = catalog.store.read(|stored| {
        let versioned = stored.aspects(&urn).filter(|aspect| !aspect.timeseries);
        versioned.map(|aspect| stored.history(&urn, aspect).len()).sum()
    });
    catalog.store.write(vec![Proposal::delete(urn.clone(), urn.entity_type().key())])?;
    Ok(Json(json!({"value": {"urn": urn, "rows": rows, "timeseriesRows": 0}})))
}
