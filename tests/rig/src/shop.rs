//! A small shop: its tables, its configuration, and its agents' traffic in any order.

use glassbox_compiler::{Catalog, Config};
use glassbox_dbom::Urn;
use proptest::prelude::{Just, Strategy, any, prop};
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::Site;
use crate::spans::{MARKER, TestSpan, agent, chat, pinned_agent, pinned_tool, query, span, tool};

/// Each table, with its columns.
pub const TABLES: [(&str, &[&str]); 5] = [
    ("customers", &["id", "name", "email", "tier"]),
    ("orders", &["id", "customer_id", "total", "status", "note"]),
    ("order_items", &["order_id", "sku", "qty"]),
    ("products", &["sku", "name", "price", "cost"]),
    ("refunds", &["order_id", "amount", "reason"]),
];

/// Declares the database, and nothing else.
pub const DATABASES: &str = "databases: [{match: {db.system: sqlite}, platform: sqlite, prefix: shop, env: PROD}]\n";

/// The URN of a table.
pub fn dataset(table: &str) -> Urn {
    format!("urn:li:dataset:(urn:li:dataPlatform:sqlite,shop.{table},PROD)").parse().expect("a table's name fits a URN")
}

/// The configuration of [`DATABASES`] and `more`.
pub fn config(more: &str) -> Config {
    Config::parse(format!("{DATABASES}{more}").as_bytes()).expect("the configuration is valid")
}

/// What a catalog that holds the tables says.
pub fn catalog() -> Catalog {
    TABLES.iter().map(|(table, columns)| (dataset(table), columns.iter().map(|&name| name.into()).collect())).collect()
}

/// A site whose catalog holds the tables.
pub async fn site() -> anyhow::Result<Site> {
    let site = Site::start().await?;
    for (table, columns) in TABLES {
        site.ingest(dataset(table), columns).await?;
    }
    Ok(site)
}

/// Six runs in two traces, with each way in which a span can find its run. The first trace is long.
pub fn traffic() -> Vec<TestSpan> {
    let task = |id, name| span(id, name).with("traceloop.span.kind", "task").with("traceloop.entity.name", name);
    let mut spans = vec![
        span(1, "POST /chat").server().under(9_999),
        agent(2, "support").under(1),
        chat(3, "small").under(2),
        span(4, "step").under(2),
        tool(5, "run_sql").under(4),
        query(6, &format!("SELECT name FROM customers WHERE email = '{MARKER}' -- {MARKER}")).under(5),
        tool(7, "ask_pricing").under(2),
        agent(8, "pricing").under(7),
        task(9, "pricing").under(7),
        tool(10, "run_sql").under(9),
        query(11, &format!("SELECT price, \"{MARKER}\" FROM products")).under(10),
        agent(12, "report").under(1),
        tool(13, "browse").under(12).failed(),
        query(14, &format!("SELECT FROM WHERE '{MARKER}")).under(12),
        agent(15, "auditor").under(1),
    ];
    spans.extend((100..230).map(|id| span(id, "cache").under(15)));
    let runtime = [
        pinned_agent(1, "checkout").counting(2, 1).reading("dataset", dataset("orders").as_str()),
        pinned_tool(2, "charge", "IRREVERSIBLE").under(3).with("glassbox.run.id", "run-1"),
        tool(3, "charge").under(1),
        pinned_agent(4, "fraud").under(5).counting(0, 0).with("glassbox.parent_run.id", "run-1"),
        pinned_tool(5, "screen", "READ_ONLY").under(1).reading("dataset", dataset("ledger").as_str()),
    ];
    spans.extend(runtime.map(|span| span.in_trace(2)));
    spans
}

/// Ways to deliver `spans`: in any order, in any number of requests, and some of them again in later ones.
pub fn deliveries(spans: Vec<TestSpan>) -> impl Strategy<Value = Vec<Vec<TestSpan>>> {
    let requests = (1..24_usize, prop::collection::vec(any::<(Index, Option<Index>)>(), spans.len()));
    (Just(spans).prop_shuffle(), requests).prop_map(|(spans, (count, places))| {
        let mut requests = vec![Vec::new(); count];
        for (span, (first, again)) in spans.into_iter().zip(places) {
            let first = first.index(count);
            for request in again.map(|it| it.index(count)).filter(|it| *it != first).into_iter().chain([first]) {
                requests[request].push(span.clone());
            }
        }
        requests
    })
}

/// A runner that tries the same cases each time.
pub fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(2026);
    TestRunner::new(proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() })
}
