//! The audit trail.

use glassbox_state::AuditRecord;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Forensics, Page, Paging};

/// Which steps to list.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditSearch {
    /// The id of a campaign, an approval or a receipt.
    pub subject: Option<String>,
    /// The most to list, 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// One thing that was done.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub subject: String,
    pub event: String,
    /// Counts, codes and key ids.
    pub detail: String,
    pub recorded_at: Timestamp,
}

impl Forensics {
    /// What was done, latest first.
    pub async fn audit(&self, search: AuditSearch) -> Result<Page<AuditEntry>, Error> {
        let (after, limit) = Paging { limit: search.limit, cursor: search.cursor }.checked()?;
        search.subject.as_deref().map_or(Ok(()), Error::refuse_nul)?;
        let rows = self.store.audit_page(search.subject.as_deref(), after, limit + 1).await?;
        let entry = |(cursor, (subject, AuditRecord { event, detail, recorded_at }))| {
            (cursor, AuditEntry { subject, event, detail, recorded_at })
        };
        Ok(Page::of(rows.into_iter().map(entry), limit))
    }
}
