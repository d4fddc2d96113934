//! What is peculiar to each dialect.

use glassbox_lineage::Dialect::{self, BigQuery, Generic, MySql, Postgres, Snowflake, Sqlite};
use glassbox_lineage::Statement;

use crate::shop::check;

#[test]
fn a_system_names_its_dialect() {
    let systems = ["postgresql", "mariadb", "sqlite", "Snowflake", "bigquery", "oracle.db"];
    assert_eq!(systems.map(Dialect::of_system), [Postgres, MySql, Sqlite, Snowflake, BigQuery, Generic]);
}

#[test]
fn spellings_follow_the_rules_of_case() {
    let cases: [(Dialect, &str, &[&str]); 6] = [
        (Postgres, "Shop.Orders", &["shop.orders"]),
        (Postgres, r#"Shop."Orders""#, &["shop.Orders", "shop.orders"]),
        (Snowflake, "Shop.Orders", &["shop.orders", "SHOP.ORDERS"]),
        (MySql, "`Orders`", &["Orders", "orders"]),
        (Sqlite, "[Orders]", &["Orders", "orders", "ORDERS"]),
        (BigQuery, "`my-project.Shop.orders`", &["my-project.Shop.orders", "my-project.shop.orders"]),
    ];
    for (dialect, name, expected) in cases {
        let statement = Statement::parse(&format!("SELECT 1 FROM {name}"), dialect).unwrap();
        assert_eq!(statement.tables().next().unwrap().spellings(), expected, "{name}");
    }
}

#[test]
fn postgres_queries_resolve() {
    check(
        &[Postgres],
        &[
            ("SELECT DISTINCT ON (status) total::text FROM Orders FOR UPDATE", "orders(total status)"),
            (
                "SELECT count(*) FILTER (WHERE total > 1), string_agg(note, ',' ORDER BY id) FROM orders",
                "orders(id total note)",
            ),
            (
                "SELECT note ->> 'a' FROM orders WHERE status ? 'k' AND total ?| ARRAY['a'] AND id = ANY($1)",
                "orders(id total status note)",
            ),
            ("SELECT pg_catalog.make_interval(days => qty) FROM items", "items(qty)"),
            ("SELECT x FROM orders, unnest(note) AS u (x)", "orders(note)"),
            (
                "SELECT (address).city, e.tags[id].label FROM events e",
                "events(id address address.city address.zip tags tags.label)",
            ),
            (r#"SELECT "createdAt", "Unit Price" FROM "Accounts""#, "Accounts(createdAt Unit Price)"),
            ("SELECT a FROM items AS i (a)", "items*(order_id sku qty)"),
        ],
    );
}

#[test]
fn a_table_alone_is_its_whole_row() {
    check(
        &[Postgres, BigQuery, Generic],
        &[
            ("SELECT to_json(i) FROM items i", "items*(order_id sku qty)"),
            ("SELECT (SELECT count(i.*) FROM orders) FROM items i", "items*(order_id sku qty) orders()"),
        ],
    );
    check(&[Postgres], &[("SELECT qty FROM items qty", "items(qty)")]);
}

#[test]
fn a_name_in_another_case_hides_nothing() {
    check(
        &[Postgres],
        &[
            (r#"SELECT (SELECT name FROM "Accounts") FROM customers"#, "Accounts(Name) customers(name)"),
            (r#"WITH "Orders" AS (SELECT 1 AS id) SELECT id FROM orders"#, "orders(id)"),
            (r#"SELECT price AS "Cost" FROM products ORDER BY cost"#, "products(price cost)"),
        ],
    );
    check(&[MySql], &[("SELECT (SELECT T.id FROM orders t) FROM customers T", "customers(id) orders(id)")]);
}

#[test]
fn mysql_queries_resolve() {
    check(
        &[MySql],
        &[
            ("SELECT `Name` FROM `customers` USE INDEX (i) LIMIT 1, 2 # note", "customers(name)"),
            ("SELECT id FROM orders WHERE MATCH (note, status) AGAINST ('x')", "orders(id status note)"),
            ("SELECT timestampdiff(DAY, note, now() - INTERVAL ? HOUR) FROM orders", "orders(note)"),
            ("SELECT id /*!50000 , note */ FROM orders", "orders(id note)"),
            (r#"SELECT "note", "o"."id" FROM orders o"#, "orders(id note)"),
            ("SELECT @@version FROM DUAL", ""),
        ],
    );
}

#[test]
fn sqlite_queries_resolve() {
    check(
        &[Sqlite],
        &[
            (r#"SELECT [ID], "Note", `status` FROM main.orders"#, "main.orders(id status note)"),
            ("SELECT id FROM orders WHERE id IN refunds", "orders(id) refunds*(order_id amount reason)"),
            ("SELECT total * 2 AS twice FROM orders WHERE twice > ?1 AND id = $id", "orders(id total)"),
            ("BEGIN IMMEDIATE; REPLACE INTO refunds VALUES (1); END", "-> refunds"),
        ],
    );
}

#[test]
fn snowflake_queries_resolve() {
    check(
        &[Snowflake],
        &[
            (
                r#"SELECT NOTE:a.b[0]::string FROM DB.SHOP."ORDERS" QUALIFY row_number() OVER (ORDER BY id) = 1"#,
                "db.shop.orders(id note)",
            ),
            ("SELECT * EXCLUDE (sku) FROM items", "items*(order_id qty)"),
            ("SELECT n FROM (SELECT * RENAME qty AS n FROM items)", "items*(order_id sku qty)"),
            ("SELECT object_construct(*) FROM items", "items*(order_id sku qty)"),
            ("SELECT $2 FROM items", "items*(order_id sku qty)"),
            ("SELECT qty * 2 AS twice, twice + 1 FROM items", "items(qty)"),
            ("SELECT dateadd(month, 1, day) FROM events", "events(day)"),
        ],
    );
}

#[test]
fn bigquery_queries_resolve() {
    check(
        &[BigQuery],
        &[
            (r#"SELECT id FROM `my-project.shop.orders` WHERE note = "text""#, "my-project.shop.orders(id note)"),
            ("SELECT id FROM my-project.shop.orders", "my-project.shop.orders(id)"),
            ("SELECT * EXCEPT (sku, qty) FROM items WHERE qty > 1", "items*(order_id qty)"),
            ("SELECT * EXCEPT (sku) REPLACE (sku AS qty) FROM items", "items*(order_id sku qty)"),
            ("SELECT date_trunc(day, MONTH), SAFE.log(id) FROM events", "events(id day)"),
        ],
    );
}

#[test]
fn nested_fields_are_read_one_by_one() {
    check(
        &[BigQuery],
        &[
            ("SELECT address.city FROM events", "events(address.city)"),
            ("SELECT e.address.zip FROM events e", "events(address.zip)"),
            ("SELECT address.* FROM events", "events(address address.city address.zip)"),
            ("SELECT address.unlisted FROM events", "events(address address.city address.zip)"),
            ("SELECT s.address.city FROM (SELECT address FROM events) s", "events(address address.city address.zip)"),
            ("SELECT tags[OFFSET(0)].label FROM events", "events(tags tags.label)"),
            ("SELECT t.label, t, n FROM events, UNNEST(tags) t WITH OFFSET n", "events(tags tags.label)"),
            ("SELECT t.label FROM events e, e.tags t", "events(tags tags.label)"),
        ],
    );
}
