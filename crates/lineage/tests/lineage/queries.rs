//! Queries, in the syntax that dialects share.

use glassbox_lineage::Dialect::{BigQuery, Generic, MySql, Postgres, Snowflake, Sqlite};

use crate::shop::{DIALECTS, check};

#[test]
fn every_clause_counts() {
    check(
        &DIALECTS,
        &[
            ("SELECT name FROM customers WHERE email = 'x'", "customers(name email)"),
            (
                "SELECT sum(total) FROM orders GROUP BY status HAVING max(id) > 1 ORDER BY min(note)",
                "orders(id total status note)",
            ),
            ("SELECT CASE WHEN tier IN (1, id) THEN CAST(name AS CHAR) END FROM customers", "customers(id name tier)"),
            ("SELECT rank() OVER (PARTITION BY status ORDER BY total) FROM orders", "orders(total status)"),
        ],
    );
    check(
        &[Postgres, MySql, Sqlite, BigQuery, Generic],
        &[
            ("SELECT sum(total) OVER w FROM orders WINDOW w AS (ORDER BY id)", "orders(id total)"),
            ("SELECT 1 FROM orders LIMIT (SELECT max(qty) FROM items)", "items(qty) orders()"),
        ],
    );
}

#[test]
fn joins_read_their_keys_on_both_sides() {
    check(
        &DIALECTS,
        &[
            (
                "SELECT o.total, sku FROM orders o JOIN items i ON i.order_id = o.id",
                "items(order_id sku) orders(id total)",
            ),
            ("SELECT qty FROM items LEFT JOIN products USING (sku)", "items(sku qty) products(sku)"),
            ("SELECT amount FROM refunds NATURAL JOIN items", "items*(order_id) refunds*(order_id amount)"),
            ("SELECT a.name FROM customers a, customers b WHERE a.id = b.tier", "customers(id name tier)"),
            (
                "SELECT qty FROM refunds JOIN (items JOIN products USING (sku)) USING (order_id)",
                "items(order_id sku qty) products(sku) refunds(order_id)",
            ),
            ("SELECT shop.orders.id, orders.note FROM shop.orders", "shop.orders(id note)"),
        ],
    );
}

#[test]
fn a_star_reads_every_column_and_a_count_reads_none() {
    check(
        &DIALECTS,
        &[
            ("SELECT * FROM items", "items*(order_id sku qty)"),
            ("SELECT i.* FROM items i, orders", "items*(order_id sku qty) orders()"),
            ("SELECT count(*) FROM orders", "orders()"),
            ("SELECT s.qty FROM (SELECT * FROM items) s", "items*(order_id sku qty)"),
        ],
    );
}

#[test]
fn an_alias_is_not_a_column() {
    check(
        &DIALECTS,
        &[
            ("SELECT price - cost AS margin FROM products ORDER BY margin", "products(price cost)"),
            ("SELECT lower(name) AS n FROM products GROUP BY n", "products(name)"),
            ("SELECT price AS cost FROM products ORDER BY cost", "products(price)"),
            ("SELECT price AS cost FROM products WHERE cost > 1", "products(price cost)"),
            ("SELECT price AS cost FROM products ORDER BY cost + 1", "products(price cost)"),
            ("SELECT customers.id FROM orders customers", "orders(id)"),
        ],
    );
}

#[test]
fn a_subquery_sees_outward_until_a_name_is_hidden() {
    check(
        &DIALECTS,
        &[
            ("SELECT name FROM customers WHERE tier IN (SELECT id FROM orders)", "customers(name tier) orders(id)"),
            (
                "SELECT 1 FROM customers WHERE EXISTS (SELECT 1 FROM orders WHERE note = email)",
                "customers(email) orders(note)",
            ),
            ("SELECT (SELECT t.id FROM orders t) FROM customers t", "customers() orders(id)"),
            ("SELECT (SELECT x FROM (SELECT name AS x) s) FROM customers", "customers(name)"),
            ("SELECT (SELECT name FROM (SELECT sku FROM products) s) FROM customers", "customers(name) products(sku)"),
        ],
    );
    check(
        &[Postgres, MySql, Snowflake, Generic],
        &[(
            "SELECT s.qty FROM orders, LATERAL (SELECT qty FROM items WHERE order_id = id) s",
            "items(order_id qty) orders(id)",
        )],
    );
}

#[test]
fn a_source_that_a_clause_cannot_see_hides_nothing() {
    check(
        &[Postgres, MySql],
        &[
            (
                "SELECT (SELECT 1 FROM products, items JOIN refunds ON reason = name) FROM customers",
                "customers(name) items() products(name) refunds(reason)",
            ),
            ("SELECT (SELECT 1 FROM products, (SELECT name) s) FROM customers", "customers(name) products()"),
        ],
    );
}

#[test]
fn a_cte_is_not_a_table() {
    check(
        &DIALECTS,
        &[
            (
                "WITH paid AS (SELECT total FROM orders WHERE status = 'paid') SELECT sum(total) FROM paid",
                "orders(total status)",
            ),
            ("WITH a (x) AS (SELECT qty FROM items), b AS (SELECT x FROM a) SELECT b.x FROM b", "items(qty)"),
            ("WITH orders AS (SELECT qty AS id FROM items) SELECT id FROM orders", "items(qty)"),
            ("WITH orders AS (SELECT 1) SELECT id FROM shop.orders", "shop.orders(id)"),
            ("SELECT id FROM (WITH orders AS (SELECT 1) SELECT * FROM orders) s, orders", "orders(id)"),
            (
                "WITH RECURSIVE r AS (SELECT id FROM orders UNION ALL SELECT c.tier FROM r JOIN customers c ON c.id = r.id) SELECT id FROM r",
                "customers(id tier) orders(id)",
            ),
        ],
    );
}

#[test]
fn a_cte_may_read_the_table_that_it_shadows() {
    check(
        &[Postgres, MySql, Snowflake, BigQuery, Generic],
        &[
            ("WITH orders AS (SELECT id FROM orders) SELECT id FROM orders", "orders(id)"),
            ("WITH a AS (SELECT qty FROM items), items AS (SELECT 1) SELECT qty FROM a", "items(qty)"),
        ],
    );
    check(
        &[Sqlite],
        &[("WITH r (n) AS (SELECT qty FROM items UNION SELECT n + 1 FROM r) SELECT n FROM r", "items(qty)")],
    );
}

#[test]
fn every_branch_of_a_set_operation_counts() {
    check(
        &DIALECTS,
        &[
            ("SELECT name FROM customers UNION ALL SELECT sku FROM items ORDER BY name", "customers(name) items(sku)"),
            (
                "SELECT id FROM (SELECT id FROM orders EXCEPT DISTINCT SELECT order_id FROM refunds) s",
                "orders(id) refunds(order_id)",
            ),
        ],
    );
}

#[test]
fn several_statements_add_up() {
    check(
        &DIALECTS,
        &[
            ("BEGIN; SELECT id FROM orders; SELECT note FROM orders; COMMIT;", "orders(id note)"),
            ("SELECT id FROM orders; nonsense", "Syntax"),
            ("SELECT id FROM orders END SELECT name FROM customers", "Syntax"),
        ],
    );
}

#[test]
fn housekeeping_reads_nothing() {
    check(
        &DIALECTS,
        &[
            ("BEGIN", ""),
            ("START TRANSACTION; SAVEPOINT a; ROLLBACK TO SAVEPOINT a; RELEASE SAVEPOINT a; COMMIT", ""),
            ("SET search_path TO shop, public", ""),
            ("PRAGMA journal_mode = WAL; PRAGMA table_info(orders)", ""),
            ("SHOW TABLES", ""),
            ("SELECT 1", ""),
            ("/* ping */", ""),
            ("SET x = (SELECT max(id) FROM orders)", "orders(id)"),
        ],
    );
}

#[test]
fn placeholders_are_values_in_every_dialect() {
    check(
        &DIALECTS,
        &[
            ("SELECT id FROM orders WHERE total=? AND note LIKE ?||? AND id>?-1 LIMIT ?", "orders(id total note)"),
            ("SELECT id FROM orders WHERE total=%s AND id %% 2 = %s LIMIT %s OFFSET %s", "orders(id total)"),
            ("SELECT %(a)s, id FROM orders WHERE total>=%(least_total)s", "orders(id total)"),
            ("SELECT id FROM orders WHERE total = :total AND status IN :statuses", "orders(id total status)"),
            (
                "SELECT id FROM orders WHERE status IN ? AND note IN %s AND total IN (?, ?)",
                "orders(id total status note)",
            ),
            ("SELECT id FROM orders WHERE note > DATE ?", "orders(id note)"),
            ("INSERT INTO refunds VALUES %s", "-> refunds"),
        ],
    );
    check(&[Postgres, Sqlite, Generic], &[("SELECT id FROM orders WHERE total = $1", "orders(id total)")]);
    check(&[MySql, Sqlite, BigQuery, Generic], &[("SELECT id FROM orders WHERE total = @total", "orders(id total)")]);
}
