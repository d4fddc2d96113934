//! Database spans, and the names that a catalog has for their tables.

use glassbox_dbom::{Name, Urn};
use glassbox_lineage::{Dialect, Statement, TableName};

use crate::Span;
use crate::attributes::{Attributes, name};
use crate::config::Database;
use crate::fact::Query;

const SYSTEM: &[&str] = &["db.system.name", "db.system"];
const TEXT: &[&str] = &["db.query.text", "db.statement"];

/// The spellings that one attribute has had, newest first.
const SYNONYMS: &[&[&str]] = &[
    SYSTEM,
    &["db.namespace", "db.name"],
    &["db.collection.name", "db.sql.table"],
    &["server.address", "net.peer.name"],
    &["server.port", "net.peer.port"],
];

/// The last words in the names of spans that have no SQL because they ran none.
const HOUSEKEEPING: &[&str] = &["connect", "acquire", "begin", "commit", "rollback", "close", "ping"];

/// Whether a span has `value` under any spelling of `key`.
pub(crate) fn has(attributes: Attributes, key: &str, value: &str) -> bool {
    let alone = [key];
    let keys = SYNONYMS.iter().copied().find(|keys| keys.contains(&key)).unwrap_or(&alone);
    keys.iter().any(|key| attributes.spelling(key).is_some_and(|given| given == value))
}

/// The call that a span records, if it is a database's. The SQL text ends here.
pub(crate) fn query(span: &Span) -> Option<Query> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| Attributes(&span.attributes).peek(key));
    let (system, text) = (first(SYSTEM), first(TEXT));
    let last_word = span.name.rsplit(['.', ' ']).next().unwrap_or_default();
    if text.is_none() && (system.is_none() || HOUSEKEEPING.iter().any(|word| word.eq_ignore_ascii_case(last_word))) {
        return None;
    }
    Some(Query {
        time: span.start,
        system: system.and_then(name).unwrap_or_else(|| Name::new("unknown")),
        failed: span.failed,
        statement: Statement::parse(text.unwrap_or_default(), Dialect::of_system(system.unwrap_or_default())),
    })
}

impl Database {
    /// The URNs that the catalog may have for a table, likeliest first.
    pub(crate) fn datasets(&self, query: &Query, table: &TableName) -> Vec<Urn> {
        let Some(platform) = &self.platform else { return Vec::new() };
        let env = self.env.as_ref().map_or("PROD", |env| env.as_str());
        let prefix: Vec<_> = self.prefix.iter().flat_map(|prefix| prefix.as_str().split('.')).collect();
        let dialect = Dialect::of_system(query.system.as_str());
        let levels = if matches!(dialect, Dialect::MySql | Dialect::Sqlite) { 2 } else { 3 };

        let mut urns = Vec::new();
        for spelling in table.spellings() {
            // SQLite's `main` is the database that the prefix stands for.
            let spelling = spelling.strip_prefix("main.").filter(|_| dialect == Dialect::Sqlite).unwrap_or(&spelling);
            // A qualified name needs less of the prefix: what makes a full name, or else what it does not replace.
            let parts = spelling.split('.').count();
            for whole in [levels.max(prefix.len() + 1), prefix.len() + 1] {
                let kept = prefix.iter().take(whole.saturating_sub(parts));
                let name = kept.copied().chain([spelling]).collect::<Vec<_>>().join(".");
                let urn = format!("urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})").parse().ok();
                urns.extend(urn.filter(|urn| !urns.contains(urn)));
            }
        }
        urns
    }
}
