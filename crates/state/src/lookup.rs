//! Finding a record from a part of its name.

use std::str::FromStr;

use glassbox_dbom::{Digest, Invalid, Urn};

use crate::sql::sql;
use crate::{Error, Store};

/// The kinds of record whose ids are digests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named for its record")]
pub enum Record {
    Receipt,
    Campaign,
    Approval,
}

/// The start of a digest, as the range of all that begin so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Prefix(Digest, Digest);

impl FromStr for Prefix {
    type Err = Invalid;

    fn from_str(hex: &str) -> Result<Self, Invalid> {
        let range = format!("{hex:0<64}").parse().ok().zip(format!("{hex:f<64}").parse().ok());
        range
            .filter(|_| hex.len() >= 4)
            .map(|(low, high)| Self(low, high))
            .ok_or(Invalid("4 to 64 lowercase hex digits"))
    }
}

impl Store {
    /// Up to `limit` of the records whose digests begin with `prefix`.
    pub async fn beginning_with(&self, record: Record, prefix: Prefix, limit: usize) -> Result<Vec<Digest>, Error> {
        let table = match record {
            Record::Receipt => "receipts",
            Record::Campaign => "campaigns",
            Record::Approval => "approvals",
        };
        let statement = sql(format!("SELECT id FROM {table} WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3"));
        let rows = statement.bind(prefix.0).bind(prefix.1).bind(limit).all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// Up to `limit` of the assets that decisions rely on whose URNs hold `text`, in any case. The shortest come first.
    pub async fn assets_named(&self, text: &str, limit: usize) -> Result<Vec<Urn>, Error> {
        let statement = sql("SELECT urn FROM assets WHERE replace(lower(urn), lower($1), '') <> lower(urn)
                             ORDER BY length(urn), urn LIMIT $2");
        let rows = statement.bind(text).bind(limit).all(&mut self.pool.reader().await?).await?;
        Ok(rows.into_iter().map(|(urn,)| urn).collect())
    }
}
