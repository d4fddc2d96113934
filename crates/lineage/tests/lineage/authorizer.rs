//! Lineage against the reads that SQLite's authorizer reports while it prepares the same statement.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, channel};

use glassbox_lineage::{Dialect, Lineage, Statement, Table};
use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use sqlparser::keywords::ALL_KEYWORDS;

use crate::generator::Generator;
use crate::shop::{TABLES, catalog};

const STATEMENTS: usize = 5000;

/// Pairs of table and column.
type Columns = BTreeSet<(String, String)>;

struct Sqlite {
    connection: Connection,
    reads: Receiver<(String, String)>,
}

impl Sqlite {
    fn new(tables: &[(&str, &[&str])]) -> Self {
        let mut connection = Connection::open_in_memory().unwrap();
        for (name, columns) in tables {
            connection.execute(&format!("CREATE TABLE {name} ([{}])", columns.join("], [")), []).unwrap();
        }
        let (sender, reads) = channel();
        let record = move |context: AuthContext| {
            if let AuthAction::Read { table_name, column_name } = context.action
                && !column_name.is_empty()
            {
                sender.send((table_name.to_owned(), column_name.to_owned())).unwrap();
            }
            Authorization::Allow
        };
        connection.authorizer(Some(record)).unwrap();
        Self { connection, reads }
    }

    /// What `sql` reads, if SQLite accepts it.
    fn reads(&self, sql: &str) -> Option<Columns> {
        let accepted = self.connection.prepare(sql).is_ok();
        Some(self.reads.try_iter().collect()).filter(|_| accepted)
    }
}

fn columns(lineage: &Lineage) -> Columns {
    let reads = lineage.reads.iter();
    reads
        .flat_map(|read| read.columns.iter().map(|column| (read.table.spellings().remove(0), column.clone())))
        .collect()
}

#[derive(Debug, Default)]
struct Score {
    /// Columns that SQLite reported.
    expected: usize,
    /// Columns that the lineage listed.
    listed: usize,
    /// Columns that both did.
    agreed: usize,
    /// Statements without a gap.
    resolved: usize,
}

/// Scores generated statements, and fails on any column that is missed without a word.
fn score(implicit_joins: bool) -> Score {
    let sqlite = Sqlite::new(&TABLES);
    let statements = (0..).map(|seed| Generator::new(seed, implicit_joins).statement());
    let mut score = Score::default();
    for (expected, sql) in statements.filter_map(|sql| Some((sqlite.reads(&sql)?, sql))).take(STATEMENTS) {
        let lineage =
            Statement::parse(&sql, Dialect::Sqlite).unwrap_or_else(|error| panic!("{error}: {sql}")).resolve(catalog);
        let listed = columns(&lineage);
        for (table, column) in expected.difference(&listed) {
            let admitted = lineage.reads.iter().any(|read| !read.complete && read.table.parts()[0].matches(table));
            assert!(admitted, "{table}.{column} is missed in {sql}");
        }
        score.expected += expected.len();
        score.listed += listed.len();
        score.agreed += expected.intersection(&listed).count();
        score.resolved += usize::from(lineage.is_resolved());
    }
    println!("SQLite {}, implicit joins {implicit_joins}: {score:?}", rusqlite::version());
    score
}

#[test]
fn generated_statements_list_what_sqlite_reads_and_little_else() {
    let score = score(false);
    assert!(score.agreed * 1000 >= score.expected * 999, "recall: {score:?}");
    assert!(score.agreed * 100 >= score.listed * 98, "precision: {score:?}");
    assert!(score.resolved * 100 >= STATEMENTS * 90, "{score:?}");
}

/// The authorizer does not report the keys of these joins, so it cannot judge precision.
#[test]
fn generated_statements_with_implicit_joins_list_what_sqlite_reads() {
    let score = score(true);
    assert!(score.agreed * 1000 >= score.expected * 999, "recall: {score:?}");
}

#[test]
fn a_column_named_like_a_keyword_is_never_missed_silently() {
    let names: Vec<_> = ALL_KEYWORDS.iter().copied().filter(|name| !name.contains('-')).collect();
    let shapes = [
        "SELECT # FROM t",
        "SELECT # - 1 FROM t",
        "SELECT 1, # x FROM t",
        "SELECT # 'x' FROM t",
        "SELECT max(#) FROM t",
        "SELECT 1 FROM t WHERE # = 1",
        "SELECT 1 FROM t GROUP BY #",
        "SELECT 1 FROM t ORDER BY #",
    ];
    let mut missed = Vec::new();
    for name in names {
        let sqlite = Sqlite::new(&[("t", &[name])]);
        for sql in shapes.map(|shape| shape.replace('#', name)) {
            if let (Some(expected), Ok(statement)) = (sqlite.reads(&sql), Statement::parse(&sql, Dialect::Sqlite)) {
                let lineage = statement.resolve(|_| Some(Table::new([name])));
                if lineage.is_resolved() && !expected.is_subset(&columns(&lineage)) {
                    missed.push(sql);
                }
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}
