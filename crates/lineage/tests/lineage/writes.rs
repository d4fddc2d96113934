//! Statements that write, and what they read on the way.

use glassbox_lineage::Dialect::{BigQuery, Generic, MySql, Postgres, Snowflake, Sqlite};

use crate::shop::{DIALECTS, check};

#[test]
fn an_insert_reads_its_source_and_not_its_target() {
    check(
        &DIALECTS,
        &[
            (
                "INSERT INTO refunds (order_id, amount, reason) SELECT id, total, ? FROM orders WHERE id = ?",
                "orders(id total) -> refunds",
            ),
            (
                "INSERT INTO refunds (amount) VALUES (1), ((SELECT max(cost) FROM products))",
                "products(cost) -> refunds",
            ),
            ("INSERT INTO audit VALUES (DEFAULT, 1)", "-> audit"),
            ("CREATE TABLE copy AS SELECT sku FROM items", "items(sku) -> copy"),
            ("TRUNCATE TABLE refunds", "-> refunds"),
        ],
    );
}

#[test]
fn a_change_reads_what_it_tests_and_not_what_it_sets() {
    check(
        &DIALECTS,
        &[
            ("UPDATE orders SET status = note WHERE id = 1", "orders(id note) -> orders"),
            ("DELETE FROM orders WHERE id IN (SELECT order_id FROM refunds)", "orders(id) refunds(order_id) -> orders"),
        ],
    );
    check(
        &[Postgres, Sqlite, Snowflake, BigQuery, Generic],
        &[(
            "UPDATE orders AS o SET total = r.amount FROM refunds r WHERE r.order_id = o.id",
            "orders(id) refunds(order_id amount) -> orders",
        )],
    );
    check(
        &[Postgres, Snowflake],
        &[("DELETE FROM orders USING refunds WHERE order_id = id", "orders(id) refunds(order_id) -> orders")],
    );
    check(
        &[MySql],
        &[(
            "UPDATE orders o JOIN refunds r ON r.order_id = o.id SET o.total = r.amount",
            "orders(id) refunds(order_id amount) -> orders -> refunds",
        )],
    );
}

#[test]
fn returning_reads_the_target() {
    check(
        &[Postgres, Sqlite],
        &[
            ("INSERT INTO refunds (amount) VALUES (1) RETURNING order_id", "refunds(order_id) -> refunds"),
            ("UPDATE items SET qty = 0 RETURNING *", "items*(order_id sku qty) -> items"),
            ("DELETE FROM orders RETURNING total", "orders(total) -> orders"),
            ("WITH orders AS (SELECT 1) UPDATE orders SET note = status", "orders(status) -> orders"),
        ],
    );
    check(
        &[Postgres],
        &[(
            "WITH gone AS (DELETE FROM orders RETURNING id) INSERT INTO refunds SELECT id FROM gone",
            "orders(id) -> orders -> refunds",
        )],
    );
}

#[test]
fn an_upsert_reads_the_row_that_it_meets() {
    check(
        &[Postgres, Sqlite],
        &[(
            "INSERT INTO products VALUES (1) ON CONFLICT (sku) DO UPDATE SET price = excluded.price + products.cost",
            "products(sku cost) -> products",
        )],
    );
    check(
        &[MySql],
        &[
            (
                "INSERT INTO products VALUES (1) AS new ON DUPLICATE KEY UPDATE price = new.price + cost",
                "products(cost) -> products",
            ),
            (
                "INSERT INTO products SELECT sku FROM items ON DUPLICATE KEY UPDATE price = qty",
                "items(sku qty) products() -> products",
            ),
        ],
    );
}

#[test]
fn a_merge_reads_both_sides() {
    check(
        &[Postgres, Snowflake, BigQuery, Generic],
        &[(
            "MERGE INTO orders o USING refunds r ON o.id = r.order_id WHEN MATCHED AND status = 'a' THEN UPDATE SET note = reason WHEN NOT MATCHED THEN INSERT (total) VALUES (amount)",
            "orders(id status) refunds(order_id amount reason) -> orders",
        )],
    );
    check(
        &[BigQuery],
        &[(
            "MERGE refunds USING items ON FALSE WHEN NOT MATCHED THEN INSERT ROW",
            "items*(order_id sku qty) refunds*(order_id amount reason) -> refunds",
        )],
    );
}
