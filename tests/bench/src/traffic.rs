//! The runs that are sent.

use glassbox_dbom::Urn;

use crate::spans::{Attributes, DIGEST, RUN, Span, TABLES};

pub const DATASETS: u32 = 100;

/// Every tenth run reads this one.
pub const POPULAR: u32 = 0;

/// The receiver's configuration, by which the tables in SQL are found.
pub const CONFIG: &str =
    "databases: [{match: {db.system: postgresql}, platform: postgres, prefix: shop.public, env: PROD}]";

pub fn dataset(number: u32) -> Urn {
    table(&format!("t{number:02}")).parse().expect("a URN")
}

pub fn table(name: &str) -> String {
    format!("urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.{name},PROD)")
}

/// The standard run has three tool calls. It has four field reads, over three of the datasets.
pub fn standard(tool_calls: u64) -> Vec<Span> {
    let run_id = format!("run-{RUN}");
    let tool = |id: u64| {
        let name = ["read_order", "read_customer", "read_rates"][usize::try_from(id % 3).unwrap_or_default()];
        let pairs = [
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", name),
            ("glassbox.run.id", &run_id),
            ("glassbox.action.effect", "READ_ONLY"),
            ("glassbox.action.status", "SUCCEEDED"),
            ("glassbox.action.input_digest", DIGEST),
            ("glassbox.action.output_digest", DIGEST),
        ];
        span(id, Some(1), &format!("execute_tool {name}"), &pairs)
    };
    let read = |(number, field): (usize, &str)| {
        let urn = table(&format!("t{}", TABLES[number]));
        attributes(&[
            ("glassbox.evidence.entity_type", "dataset"),
            ("glassbox.evidence.state", "OBSERVED"),
            ("glassbox.evidence.role", "INPUT"),
            ("glassbox.evidence.field_lineage", "COMPLETE"),
            ("glassbox.datahub.urn", &urn),
            ("glassbox.datahub.schema_field_urn", &format!("urn:li:schemaField:({urn},{field})")),
            ("glassbox.evidence.representation_digest", DIGEST),
        ])
    };
    let pairs = [
        ("gen_ai.operation.name", "invoke_agent"),
        ("gen_ai.agent.id", "pricer"),
        ("gen_ai.agent.version", "1.0"),
        ("gen_ai.workflow.name", "quote"),
        ("glassbox.run.id", &run_id),
        ("glassbox.run.status", "SUCCEEDED"),
        ("glassbox.output.digest", DIGEST),
    ];
    let evidence = [(0, "amount"), (0, "currency"), (1, "amount"), (2, "amount")].map(read).into();
    (2..2 + tool_calls).map(tool).chain([Span { evidence, ..span(1, None, "invoke_agent pricer", &pairs) }]).collect()
}

/// A framework's run: three model calls with their prompts, and two tools that each send `sql`.
pub fn framework(prompt_bytes: usize, sql: &str) -> Vec<Span> {
    let prompt = "Is \"it\" in stock?\n".repeat(prompt_bytes / 18);
    let chat =
        [("gen_ai.operation.name", "chat"), ("gen_ai.request.model", "small"), ("gen_ai.input.messages", &prompt)];
    let tool = [("gen_ai.operation.name", "execute_tool"), ("gen_ai.tool.name", "run_sql")];
    let query = [("db.system", "postgresql"), ("db.statement", sql)];
    let agent = [("gen_ai.operation.name", "invoke_agent"), ("gen_ai.agent.name", "support")];
    let turn = |id| {
        [
            span(id, Some(1), "chat", &chat),
            span(id + 1, Some(1), "run_sql", &tool),
            span(id + 2, Some(id + 1), "query", &query),
        ]
    };
    turn(2)
        .into_iter()
        .chain(turn(5))
        .chain([span(8, Some(1), "chat", &chat), span(1, None, "invoke_agent support", &agent)])
        .collect()
}

/// A web request's trace, with no agent in it.
pub fn unrelated(spans: u64) -> Vec<Span> {
    let pairs = [("http.request.method", "GET"), ("url.path", "/basket"), ("server.address", "shop.example.com")];
    (1..=spans).map(|id| span(id, (id > 1).then_some(1), "GET /basket", &pairs)).collect()
}

fn span(id: u64, parent: Option<u64>, name: &str, pairs: &[(&'static str, &str)]) -> Span {
    Span { id, parent, name: name.to_owned(), attributes: attributes(pairs), evidence: Vec::new() }
}

fn attributes(pairs: &[(&'static str, &str)]) -> Attributes {
    pairs.iter().map(|(key, value)| (*key, (*value).to_owned())).collect()
}
