//! Paging. A cursor names the last row that was seen, so a late page costs what the first does.

use std::fmt::Display;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Error;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

/// One page of a list, newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// The page.
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null after the last.
    pub next: Option<String>,
}

/// Which page is wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most to list, 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    /// The first `limit` items.
    pub fn first(limit: usize) -> Self {
        Self { limit: Some(limit), cursor: None }
    }

    /// The cursor and the limit.
    pub(crate) fn checked<C: FromStr>(&self) -> Result<(Option<C>, usize), Error> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::Invalid(format!("limit must be 1 to {MAX_LIMIT}")));
        }
        let cursor = self.cursor.as_deref().map(str::parse).transpose();
        Ok((cursor.map_err(|_| Error::Invalid("cursor must be the `next` of an earlier page".to_owned()))?, limit))
    }
}

impl<T> Page<T> {
    /// The page in `rows`, each with its cursor. One row more than `limit` shows that another page follows.
    pub(crate) fn of(rows: impl IntoIterator<Item = (impl Display, T)>, limit: usize) -> Self {
        let mut rows = rows.into_iter();
        let (cursors, items): (Vec<_>, _) = rows.by_ref().take(limit).unzip();
        Self { items, next: rows.next().and(cursors.last()).map(ToString::to_string) }
    }
}
