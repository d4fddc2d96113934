//! From SQL to URNs, and what is recorded when that fails.

use glassbox_compiler::{Catalog, Config, assemble};
use glassbox_dbom::receipt::{CaptureMethod, Effect, EvidenceState};
use glassbox_dbom::{Claims, Unproven, Urn};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{MARKER, TestSpan, agent, pinned_agent, query, span, tool};

use crate::outcome::{Outcome, compile, complete, lacks, reads, staged};

/// A run whose one tool reads `products.price`, and does `more`.
fn beside_a_known_read(more: TestSpan, config: &str) -> Outcome {
    let known = query(3, "SELECT price FROM products").under(2);
    compile(&[agent(1, "support"), tool(2, "look").under(1), known, more], config)
}

#[test]
fn an_executed_query_is_an_observed_read_of_each_column() {
    let sql = "SELECT o.total FROM orders o JOIN customers c ON c.id = o.customer_id";
    let payload = beside_a_known_read(query(4, sql).under(2), "").of("support");

    assert_eq!(reads(&payload), ["customers.id", "orders.customer_id", "orders.total", "products.price"]);
    assert_eq!(complete(&payload), ["customers", "orders", "products"]);
    for read in &payload.evidence {
        assert_eq!((read.state, read.provenance.capture_method), (EvidenceState::Observed, CaptureMethod::OtelSpan));
    }
}

#[test]
fn a_wildcard_leaves_only_its_own_table_incomplete() {
    let payload = beside_a_known_read(query(4, "SELECT * FROM refunds").under(2), "").of("support");
    assert_eq!(reads(&payload), ["products.price", "refunds.amount", "refunds.order_id", "refunds.reason"]);
    assert_eq!(complete(&payload), ["products"]);
}

#[test]
fn a_read_that_cannot_be_seen_is_unresolved_and_its_advice_names_the_setting() {
    let retrieval = span(4, "search").with("gen_ai.operation.name", "retrieval");
    for (hidden, fix) in [
        (query(4, &format!("SELECT total FROM orders WHERE note = '{MARKER}")), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (query(4, "").without("db.statement"), "db.query.text"),
        (query(4, "SELECT total FROM orders").with("db.system", "mysql"), "{match: {db.system: mysql}"),
        (query(4, &format!("SELECT \"{MARKER}\" FROM orders")), "ingest the table's schema again"),
        (tool(4, "browse"), "agents.support.tools.browse.reads"),
        (retrieval, "agents.support.reads"),
    ] {
        let outcome = beside_a_known_read(hidden.under(1), "");
        let payload = outcome.of("support");
        assert!(lacks(&payload, Unproven::UnresolvedDependency), "{fix}");
        assert_eq!(complete(&payload), [""; 0]);
        assert!(outcome.advice("support").contains(fix), "{}", outcome.advice("support"));
    }
}

#[test]
fn a_statement_that_is_cut_where_it_still_parses_is_unresolved() {
    let sql = "SELECT total FROM orders WHERE status = status AND id = 1";
    let cut_alike = agent(1, "support").with("gen_ai.input.messages", "x".repeat(sql.len()));
    let unresolved = |run: TestSpan, limit: &str| {
        let config = Config::parse(shop::DATABASES.replace("env: PROD", limit).as_bytes()).unwrap();
        let payload = Outcome(assemble(&staged(&[run, query(2, sql).under(1)], &config))).of("support");
        lacks(&payload, Unproven::UnresolvedDependency)
    };
    assert!(!unresolved(agent(1, "support"), "env: PROD"));
    assert!(unresolved(agent(1, "support"), &format!("statement_limit: {}", sql.len())));
    assert!(unresolved(cut_alike.clone(), "env: PROD"));
    assert!(!unresolved(cut_alike, "statement_limit: 4096"));
}

#[test]
fn housekeeping_and_failed_statements_read_nothing() {
    let connect = span(4, "pg.connect").with("db.system", "postgresql");
    for harmless in [query(4, "BEGIN"), connect, query(4, "SELECT discount FROM orders").failed()] {
        let payload = beside_a_known_read(harmless.under(2), "").of("support");
        assert_eq!((reads(&payload).len(), complete(&payload)), (1, vec!["products".to_owned()]));
    }
}

#[test]
fn a_tool_that_is_declared_read_only_and_writes_has_an_unknown_effect() {
    let write = query(4, "INSERT INTO refunds (order_id, amount) SELECT id, total FROM orders").under(2);
    let payload = beside_a_known_read(write, "agents: {support: {tools: {look: {effect: READ_ONLY}}}}").of("support");

    assert_eq!(payload.actions[0].effect, Effect::UnknownEffect);
    assert_eq!(Claims::of(&payload).written_urns, [shop::dataset("refunds")].into());
    assert_eq!(reads(&payload), ["orders.id", "orders.total", "products.price"]);
}

#[test]
fn an_asset_that_the_catalog_lacks_is_kept_as_claimed_and_unverified() {
    let ledger = shop::dataset("ledger");
    for spans in [
        vec![pinned_agent(1, "support").reading("dataset", ledger.as_str())],
        vec![agent(1, "support"), query(2, "SELECT balance FROM ledger").under(1)],
    ] {
        let payload = compile(&spans, "").of("support");
        assert_eq!(reads(&payload), ["ledger"]);
        assert_eq!(Claims::of(&payload).unverified_urns, [ledger.clone()].into());
    }
}

#[test]
fn a_table_takes_as_much_of_the_prefix_as_its_name_lacks() {
    for (system, prefix, table, dataset) in [
        ("postgresql", "shop.public", "Orders", "shop.public.orders"),
        ("postgresql", "shop.public", "sales.orders", "shop.sales.orders"),
        ("postgresql", "shop.public", "\"Orders\"", "shop.public.Orders"),
        ("mysql", "shop", "`archive`.`orders`", "archive.orders"),
        ("sqlite", "shop", "main.orders", "shop.orders"),
        ("snowflake", "shop.public", "DW.SALES.ORDERS", "dw.sales.orders"),
        ("bigquery", "acme.shop", "`acme-eu.sales.orders`", "acme-eu.sales.orders"),
    ] {
        let config = format!("databases: [{{match: {{db.system: {system}}}, platform: it, prefix: {prefix}}}]");
        let sql = query(2, &format!("SELECT total FROM {table}")).with("db.system", system).under(1);
        let assembly = assemble(&staged(&[agent(1, "support"), sql], &Config::parse(config.as_bytes()).unwrap()));
        let urn: Urn = format!("urn:li:dataset:(urn:li:dataPlatform:it,{dataset},PROD)").parse().unwrap();

        assert!(assembly.runs[0].datasets().any(|asked| asked == urn), "{table}");
        let payload = assembly.runs[0].compile(&Catalog::from_iter([(urn.clone(), vec!["total".to_owned()])]));
        assert_eq!(payload.evidence[0].schema_field_urn, Some(urn.field("total").to_string()), "{table}");
    }
}
