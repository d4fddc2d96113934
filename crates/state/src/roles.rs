//! What each part of GlassBox may do in PostgreSQL.

use std::collections::HashMap;

use crate::sql::sql;
use crate::{Error, Store};

/// A part that can have a database role of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It stages spans, registers receipts, and assesses them against known changes. It can settle nothing.
    Receiver,
    /// It records changes, approvals, releases and recoveries. It can stage nothing.
    Operator,
    /// It reads.
    Forensics,
}

const NONE: &str = "";
const READ: &str = "SELECT";
const ADD: &str = "SELECT, INSERT";
const EDIT: &str = "SELECT, INSERT, UPDATE";
const ALL: &str = "SELECT, INSERT, UPDATE, DELETE";

/// Every table and view, with what the receiver, the operator and forensics may do to it.
const GRANTS: &[(&[&str], [&str; 3])] = &[
    (&["_sqlx_migrations", "installation", "verdicts"], [READ, READ, READ]),
    (&["fragments", "traces"], [ALL, READ, READ]),
    (&["fragment_keys"], ["SELECT, INSERT, DELETE", READ, READ]),
    (&["expired_traces"], [EDIT, READ, READ]),
    (&["intake", "leadership"], [READ, "SELECT, UPDATE", READ]),
    (&["refusals"], [ADD, READ, READ]),
    (&["receipts", "findings", "audit"], [ADD, ADD, READ]),
    (&["runs", "dependencies", "uses", "standings", "shares", "activity"], [EDIT, EDIT, READ]),
    (&["quarantines", "obligations"], [EDIT, EDIT, READ]),
    (&["retags"], [ADD, "SELECT, INSERT, DELETE", READ]),
    // A span that comes after its run was replayed opens a campaign on the successor.
    (&["campaigns"], [ADD, ADD, READ]),
    (&["targets", "assets"], [ADD, EDIT, READ]),
    (&["endings", "reports", "withdrawals", "released", "supersessions"], [READ, ADD, READ]),
    (&["missed_events", "releases", "plans", "bundles", "approvals", "approval_ends", "replays"], [NONE, ADD, READ]),
];

impl Store {
    /// Gives an existing PostgreSQL role, by its `name`, exactly what `role` needs of GlassBox's tables.
    pub async fn grant(&self, role: Role, name: &str) -> Result<(), Error> {
        let mut session = self.pool.barrier().await?;
        let found = sql("SELECT quote_ident($1), relnamespace::regnamespace::text FROM pg_class
                         WHERE oid = 'installation'::regclass AND NOT pg_has_role($1::text::name, relowner, 'MEMBER')")
        .bind(name)
        .first::<(String, String)>(&mut session)
        .await?;
        let (grantee, schema) = found.ok_or_else(|| Error::RoleOwnsTables(name.to_owned()))?;
        let tables =
            sql("SELECT relname::text FROM pg_class WHERE relkind IN ('r', 'v') AND (relnamespace, relowner) =
                              (SELECT relnamespace, relowner FROM pg_class WHERE oid = 'installation'::regclass)")
            .all::<(String,)>(&mut session)
            .await?;
        let stated: HashMap<_, _> = GRANTS
            .iter()
            .flat_map(|(tables, rights)| tables.iter().map(|table| (*table, rights[role as usize])))
            .collect();
        let mut statements = vec![format!("GRANT USAGE ON SCHEMA {schema} TO {grantee}")];
        for (table,) in tables {
            let Some(&rights) = stated.get(table.as_str()) else { return Err(Error::NoStatedGrant(table)) };
            statements.push(format!("REVOKE ALL ON {table} FROM {grantee}"));
            statements.extend((rights != NONE).then(|| format!("GRANT {rights} ON {table} TO {grantee}")));
        }
        for statement in statements {
            sql(statement).run(&mut session).await?;
        }
        session.commit().await
    }
}
