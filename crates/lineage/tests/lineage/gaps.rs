//! What cannot be proven is reported, with all that is still known.

use glassbox_lineage::Dialect::{BigQuery, Generic, MySql, Postgres, Snowflake, Sqlite};
use glassbox_lineage::Statement;

use crate::shop::{DIALECTS, catalog, check, lineage, notation};

#[test]
fn a_statement_marked_as_truncated_proves_nothing() {
    let statement = Statement::parse("SELECT 'é', name FROM customers", Sqlite).unwrap();
    assert_eq!(statement.characters(), 31);
    assert!(statement.resolve(catalog).is_resolved());
    assert_eq!(notation(&statement.truncated().resolve(catalog)), "customers(name)? !TRUNCATED");
}

#[test]
fn a_table_without_a_schema_is_told_from_one_that_is_missing() {
    let reads = lineage("SELECT 1 FROM schemaless, missing", Postgres).unwrap().reads;
    assert_eq!(
        reads.iter().map(|read| (read.known, read.complete)).collect::<Vec<_>>(),
        [(true, false), (false, false)]
    );
}

#[test]
fn an_unknown_table_is_still_reported() {
    check(
        &DIALECTS,
        &[
            ("SELECT * FROM produ", "produ*()? !UNKNOWN_TABLE"),
            ("SELECT o.id, m.x FROM orders o, missing m", "missing()? orders(id) !UNKNOWN_TABLE"),
            ("SELECT x FROM orders, missing", "missing()? orders()? !UNKNOWN_TABLE !UNKNOWN_COLUMN"),
            ("SELECT 1 FROM orders NATURAL JOIN missing", "missing*()? orders*()? !UNKNOWN_TABLE !UNKNOWN_COLUMN"),
        ],
    );
}

#[test]
fn an_unknown_column_casts_doubt_on_the_tables_that_could_have_it() {
    check(
        &DIALECTS,
        &[
            ("SELECT id, discount FROM customers", "customers(id)? !UNKNOWN_COLUMN"),
            ("SELECT discount AS discount FROM customers", "customers()? !UNKNOWN_COLUMN"),
            ("SELECT c.discount, o.id FROM customers c, orders o", "customers()? orders(id) !UNKNOWN_COLUMN"),
            ("SELECT 1 FROM items JOIN orders USING (sku)", "items(sku) orders()? !UNKNOWN_COLUMN"),
        ],
    );
    check(
        &[Sqlite, MySql],
        &[(r#"SELECT id FROM orders WHERE status = "paid""#, "orders(id status)? !UNKNOWN_COLUMN")],
    );
    check(
        &[Sqlite],
        &[
            ("SELECT rowid FROM orders", "orders()? !UNKNOWN_COLUMN"),
            (
                "SELECT (WITH c AS (SELECT id) SELECT (SELECT * FROM c) FROM orders) FROM customers",
                "customers(id)? orders()? !UNKNOWN_COLUMN",
            ),
        ],
    );
}

#[test]
fn a_call_that_could_read_anything_leaves_nothing_complete() {
    check(
        &DIALECTS,
        &[
            ("SELECT balance(id) FROM customers", "customers(id)? !OPAQUE_CALL"),
            ("SELECT mine.lower(name) FROM customers", "customers(name)? !OPAQUE_CALL"),
            ("SELECT r.x FROM customers, recent_orders(id) r", "customers(id)? !OPAQUE_CALL"),
            ("CALL refund(1)", "!OPAQUE_CALL"),
        ],
    );
    check(
        &[Postgres],
        &[
            ("SELECT query_to_xml('SELECT * FROM orders', true, true, '')", "!OPAQUE_CALL"),
            ("EXECUTE prepared(1)", "!OPAQUE_CALL"),
        ],
    );
    check(
        &[Snowflake],
        &[
            ("SELECT 1 FROM IDENTIFIER('orders')", "!OPAQUE_CALL"),
            ("SELECT f.value FROM orders, LATERAL FLATTEN(input => note) f", "orders(note)? !OPAQUE_CALL"),
        ],
    );
}

#[test]
fn syntax_that_is_not_modelled_leaves_nothing_complete() {
    check(
        &DIALECTS,
        &[
            ("DROP TABLE orders", "!UNSUPPORTED_SYNTAX"),
            ("USE archive; SELECT id FROM orders", "orders(id)? !UNSUPPORTED_SYNTAX"),
        ],
    );
    check(
        &[Postgres],
        &[
            ("DECLARE c CURSOR FOR SELECT id FROM orders", "orders(id)? !UNSUPPORTED_SYNTAX"),
            ("COPY orders TO STDOUT", "!UNSUPPORTED_SYNTAX"),
        ],
    );
    check(
        &[Snowflake, Generic],
        &[("SELECT 1 FROM items PIVOT (sum(qty) FOR sku IN ('a'))", "items(sku qty)? !UNSUPPORTED_SYNTAX")],
    );
    check(
        &[BigQuery],
        &[
            ("SELECT id FROM orders FOR SYSTEM_TIME AS OF ?", "orders(id)? !UNSUPPORTED_SYNTAX"),
            ("FROM items |> WHERE qty > 1", "items*(order_id sku qty)? !UNSUPPORTED_SYNTAX"),
        ],
    );
}

#[test]
fn text_that_is_no_statement_has_a_fixed_code() {
    check(
        &DIALECTS,
        &[
            (" ", "Empty"),
            ("?", "Syntax"),
            ("SELECT id FROM orders WHERE note = 'cut", "Syntax"),
            ("SELECT id FROM orders WHERE", "Syntax"),
            ("SELECT id FROM orders ...", "Syntax"),
        ],
    );
}
