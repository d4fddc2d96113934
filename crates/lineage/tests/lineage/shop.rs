//! A small catalog, and a notation for lineage.
//!
//! `orders*(id total)? -> refunds !UNKNOWN_COLUMN` reads two columns of `orders`, by a wildcard (`*`)
//! and perhaps others (`?`), writes `refunds`, and has one gap.

use glassbox_lineage::{Dialect, Lineage, Read, Statement, Table, TableName};

pub const DIALECTS: [Dialect; 6] =
    [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite, Dialect::Snowflake, Dialect::BigQuery, Dialect::Generic];

pub const TABLES: [(&str, &[&str]); 5] = [
    ("customers", &["id", "name", "email", "tier"]),
    ("orders", &["id", "customer_id", "total", "status", "note"]),
    ("items", &["order_id", "sku", "qty"]),
    ("products", &["sku", "name", "price", "cost"]),
    ("refunds", &["order_id", "amount", "reason"]),
];

const UNUSUAL_TABLES: [(&str, &[&str]); 3] = [
    ("events", &["id", "day", "address", "address.city", "address.zip", "tags", "tags.label"]),
    ("Accounts", &["Name", "createdAt", "Unit Price"]),
    ("schemaless", &[]),
];

pub fn catalog(name: &TableName) -> Option<Table> {
    let tables = || TABLES.iter().chain(&UNUSUAL_TABLES);
    let find = |spelling: &String| tables().find(|(name, _)| spelling.rsplit('.').next() == Some(name));
    name.spellings().iter().find_map(find).map(|(_, columns)| Table::new(columns.iter().copied()))
}

/// The lineage of `sql`, by way of the stored form.
pub fn lineage(sql: &str, dialect: Dialect) -> Result<Lineage, glassbox_lineage::Unparsable> {
    let statement = Statement::parse(sql, dialect)?;
    let stored: Statement = serde_json::from_str(&serde_json::to_string(&statement).unwrap()).unwrap();
    assert_eq!(stored, statement);
    Ok(stored.resolve(catalog))
}

pub fn notation(lineage: &Lineage) -> String {
    let name = |table: &TableName| table.spellings().into_iter().next().unwrap_or_else(|| "<withheld>".to_owned());
    let read = |read: &Read| {
        let (wildcard, doubt) = (if read.wildcard { "*" } else { "" }, if read.complete { "" } else { "?" });
        format!("{}{wildcard}({}){doubt}", name(&read.table), read.columns.join(" "))
    };
    let mut parts: Vec<_> = lineage.reads.iter().map(read).collect();
    parts.sort();
    parts.extend(lineage.writes.iter().map(|table| format!("-> {}", name(table))));
    parts.extend(lineage.unresolved.iter().map(|gap| format!("!{gap}")));
    parts.join(" ")
}

/// Checks every case in every one of `dialects`, and reports all that fail.
#[track_caller]
pub fn check(dialects: &[Dialect], cases: &[(&str, &str)]) {
    let mut failures = Vec::new();
    for (sql, expected) in cases {
        for &dialect in dialects {
            let found = lineage(sql, dialect).map_or_else(|error| format!("{error:?}"), |lineage| notation(&lineage));
            if found != *expected {
                failures.push(format!("{dialect:?}: {sql}\n  expected {expected}\n  found    {found}"));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
