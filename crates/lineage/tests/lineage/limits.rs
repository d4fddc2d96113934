//! The largest statements are handled, and larger ones refused, quickly and on a small stack.

use std::thread;
use std::time::{Duration, Instant};

use glassbox_lineage::{
    Dialect, Lineage, MAX_BYTES, MAX_JOINS, MAX_NESTING, MAX_SOURCES, Statement, Table, Unparsable,
};

use crate::shop::DIALECTS;

/// Many times what an unoptimised build takes, and far less than quadratic work would.
const PATIENCE: Duration = Duration::from_secs(20);

/// Resolves `sql` against tables of 2,000 columns, on half the stack of a Tokio worker.
fn resolve(sql: &str, dialect: Dialect) -> Result<Lineage, Unparsable> {
    let wide = Table::new((0..2000).map(|column| format!("c{column}")));
    let work = || {
        let stored = serde_json::to_vec(&Statement::parse(sql, dialect)?).unwrap();
        Ok(serde_json::from_slice::<Statement>(&stored).unwrap().resolve(|_| Some(wide.clone())))
    };
    let started = Instant::now();
    let lineage =
        thread::scope(|scope| thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, work).unwrap().join());
    assert!(started.elapsed() < PATIENCE, "{dialect:?} took {:?} for {sql:.60}", started.elapsed());
    lineage.unwrap()
}

/// `start`, as many links as fit in the longest text, and `end`.
fn longest(start: &str, link: impl Fn(usize) -> String, end: &str) -> String {
    let mut sql = start.to_owned();
    for link in (0..).map(link) {
        if sql.len() + link.len() + end.len() > MAX_BYTES {
            break;
        }
        sql += &link;
    }
    sql + end
}

#[test]
fn chains_as_long_as_the_text_are_resolved() {
    let chains = [
        longest("SELECT 1 FROM t WHERE true", |n| format!(" OR c{}=1", n % 2000), ""),
        longest("SELECT 1", |n| format!(" UNION SELECT c{} FROM t", n % 2000), ""),
        longest("WITH a0 AS (SELECT * FROM t)", |n| format!(",a{} AS (SELECT *,1 x{n} FROM a{n})", n + 1), "SELECT 1"),
        longest("SELECT *,1", |_| "+1".to_owned(), " FROM t"),
        longest("SELECT *,1::int", |_| "[]".to_owned(), " FROM t"),
        longest("SELECT *", |_| ",*".to_owned(), " FROM t"),
    ];
    for sql in chains {
        let lineage = resolve(&sql, Dialect::Postgres).unwrap();
        assert_eq!((lineage.reads[0].columns.len(), lineage.is_resolved()), (2000, true), "{sql:.60}");
    }
}

#[test]
fn a_long_chain_that_ends_badly_is_dropped_safely() {
    for link in ["+1", " UNION SELECT 1", "::int"] {
        assert_eq!(
            resolve(&longest("SELECT 1", |_| link.to_owned(), " + FROM ("), Dialect::Postgres),
            Err(Unparsable::Syntax)
        );
    }
}

#[test]
fn nesting_is_resolved_below_the_limit_and_refused_above() {
    let shapes = [
        ("SELECT ", "(", "c1", ")", " FROM t"),
        ("SELECT ", "abs(", "c1", ")", " FROM t"),
        ("SELECT ", "CASE WHEN ", "c1", " THEN 1 END", " FROM t"),
        ("SELECT ", "(SELECT ", "c1", ")", " FROM t"),
        ("SELECT ", "1 IN (SELECT ", "c1", ")", " FROM t"),
        ("SELECT c1 FROM ", "(SELECT c1 FROM ", "t", ") s", ""),
        ("SELECT c1 FROM ", "(u CROSS JOIN ", "t", ")", ""),
        ("", "WITH a AS (", "SELECT c1 FROM t", ") SELECT 1", ""),
    ];
    for (start, open, middle, close, end) in shapes {
        let nested = |depth: usize| [start, &open.repeat(depth), middle, &close.repeat(depth), end].concat();
        for dialect in DIALECTS {
            assert_eq!(resolve(&nested(MAX_NESTING / 4), dialect).unwrap().reads[0].columns, ["c1"], "{open}");
            for depth in [MAX_NESTING + 1, 2000] {
                assert!(resolve(&nested(depth), dialect).is_err(), "{dialect:?} {open}");
            }
        }
    }
}

#[test]
fn depth_that_the_parser_does_not_count_is_refused() {
    let chains = [
        (Dialect::Postgres, longest("SELECT 1", |_| "::int".to_owned(), "")),
        (Dialect::Postgres, longest("SELECT 1", |_| " IS NULL".to_owned(), "")),
        (Dialect::Postgres, longest("SELECT 1 FROM t", |_| " JOIN t".to_owned(), "")),
        (Dialect::Snowflake, "SELECT 1 FROM t".to_owned() + &" JOIN t".repeat(MAX_JOINS)),
        (Dialect::Postgres, "SELECT 1 FROM t".to_owned() + &" JOIN t".repeat(MAX_JOINS)),
        (Dialect::Snowflake, longest("SELECT 1 FROM t MATCH_RECOGNIZE (PATTERN ", |_| "(".to_owned(), "")),
        (Dialect::Snowflake, longest("SELECT 1 FROM t", |_| " UNPIVOT (a FOR b IN (c))".to_owned(), "")),
    ];
    for (dialect, sql) in chains {
        assert_eq!(resolve(&sql, dialect), Err(Unparsable::TooComplex), "{sql:.60}");
    }
}

#[test]
fn no_repeated_fragment_overflows_the_stack() {
    let pattern = "SELECT 1 FROM t MATCH_RECOGNIZE (PATTERN (a";
    let repeats = [
        (pattern, "|a", ") DEFINE a AS 1)"),
        (pattern, "*", ") DEFINE a AS 1)"),
        ("SELECT ", "-+", "1"),
        ("SELECT ", "[", "1"),
        ("SELECT ", "{'a':", "1"),
        ("SELECT ", "INTERVAL ", "1"),
        ("SELECT ", "a->", "1"),
        ("SELECT a", ".a", ""),
        ("SELECT a", ":a", ""),
        ("SELECT a", "[1]", ""),
        ("SELECT a", ".f()", ""),
        ("SELECT 1::", "ARRAY<", "int"),
        ("SELECT 1", " |> JOIN t", ""),
        ("SELECT 1", " UNION SELECT 1 INTERSECT SELECT 1", ""),
        ("", "EXPLAIN ", "SELECT 1"),
        ("", "BEGIN ", "SELECT 1"),
    ];
    for (start, link, end) in repeats {
        let sql = longest(start, |_| link.to_owned(), end);
        for dialect in [Dialect::Postgres, Dialect::Snowflake, Dialect::Generic] {
            let reads_nothing_known =
                resolve(&sql, dialect).map_or(true, |lineage| lineage.reads.iter().all(|read| !read.complete));
            assert!(reads_nothing_known, "{dialect:?} {link}");
        }
    }
}

#[test]
fn length_and_joins_have_exact_limits() {
    let padded = |length: usize| "SELECT 1".to_owned() + &" ".repeat(length - 8);
    assert!(resolve(&padded(MAX_BYTES), Dialect::Sqlite).is_ok());
    assert_eq!(resolve(&padded(MAX_BYTES + 1), Dialect::Sqlite), Err(Unparsable::TooLong));

    let joined = |tables: usize| "SELECT 1 FROM t".to_owned() + &" NATURAL JOIN t".repeat(tables - 1);
    assert!(resolve(&joined(MAX_SOURCES), Dialect::Sqlite).is_ok());
    assert_eq!(resolve(&joined(MAX_SOURCES + 1), Dialect::Sqlite), Err(Unparsable::TooComplex));
}
