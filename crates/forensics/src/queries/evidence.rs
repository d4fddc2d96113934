//! What a decision rested on, and what the catalog shows of it.

use std::collections::BTreeSet;

use glassbox_datahub::receipt_urn;
use glassbox_dbom::receipt::{EvidenceRole, EvidenceState};
use glassbox_dbom::{Claims, FieldPath, Name, Receipt, ReceiptId, Urn};
use glassbox_materiality::{Influence, Read};
use glassbox_state::{Duty, Work};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Forensics};

/// Everything that a decision rested on.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Dependencies {
    pub assets: Vec<Dependency>,
    /// The evidence that names no asset, or whose state is unknown.
    #[schema(value_type = Vec<String>)]
    pub unresolved_evidence_ids: BTreeSet<Name>,
}

/// What a decision read of one asset. Agents, models, tools and other decisions are assets too.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Dependency {
    #[schema(value_type = String)]
    pub urn: Urn,
    /// Whether the reads name every field that was read.
    pub field_lineage_complete: bool,
    pub reads: Vec<ReadView>,
}

/// One read.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Read)]
pub struct ReadView {
    #[schema(value_type = String)]
    pub evidence_id: Name,
    #[schema(value_type = Option<String>)]
    pub field: Option<FieldPath>,
    /// `OBSERVED`, `DECLARED`, `INFERRED` or `UNKNOWN`.
    #[schema(value_type = String)]
    pub state: EvidenceState,
    #[schema(value_type = String)]
    pub role: EvidenceRole,
    pub observed_at: Option<Timestamp>,
}

/// What the catalog is known to show of a receipt.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Publication {
    #[schema(value_type = String)]
    pub document_urn: Urn,
    pub document: Writeback,
    /// When a direct read last showed the Document as it should be.
    pub sealed_at: Option<Timestamp>,
    /// How many times its publication has been taken up since then.
    pub attempts: u64,
    /// Why the last attempt failed, while it is being retried.
    pub last_error: Option<String>,
    /// The Document's quarantine tag.
    pub tag: Writeback,
}

/// Where a write to the catalog stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Writeback {
    NotRequired,
    Pending,
    Verified,
}

impl Forensics {
    /// What a decision rested on.
    pub async fn dependencies(&self, id: ReceiptId) -> Result<Dependencies, Error> {
        Ok((&influence(&self.receipt(id).await?)).into())
    }

    /// Whether a receipt has been published, and read back.
    pub async fn publication(&self, id: ReceiptId) -> Result<Publication, Error> {
        // It is owed in the transaction that stores the receipt.
        let work = self.store.work(Duty::Receipt, id.0).await?.ok_or(Error::Unknown("receipt"))?;
        Ok(Publication {
            document_urn: receipt_urn(id),
            document: Writeback::of(Some(&work)),
            sealed_at: work.sealed_at,
            attempts: work.attempts,
            last_error: work.last_error,
            tag: Writeback::of(self.store.work(Duty::Tag, id.0).await?.as_ref()),
        })
    }
}

pub(crate) fn influence(receipt: &Receipt) -> Influence {
    Influence::of(receipt.payload(), &Claims::of(receipt.payload()))
}

impl Writeback {
    pub(crate) fn of(work: Option<&Work>) -> Self {
        work.map_or(Self::NotRequired, |work| if work.open { Self::Pending } else { Self::Verified })
    }
}

impl Dependency {
    /// The fields that were read, each once.
    pub fn fields(&self) -> BTreeSet<&str> {
        self.reads.iter().filter_map(|read| Some(read.field.as_ref()?.as_str())).collect()
    }
}

impl From<&Influence> for Dependencies {
    fn from(influence: &Influence) -> Self {
        let view = |read: &Read| ReadView {
            evidence_id: read.id.clone(),
            field: read.field.clone(),
            state: read.state,
            role: read.role,
            observed_at: read.at,
        };
        let assets = influence.assets.iter().map(|(urn, reliance)| Dependency {
            urn: urn.clone(),
            field_lineage_complete: reliance.complete,
            reads: reliance.reads.iter().map(view).collect(),
        });
        Self { assets: assets.collect(), unresolved_evidence_ids: influence.unresolved.clone() }
    }
}
