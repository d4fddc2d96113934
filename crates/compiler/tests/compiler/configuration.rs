//! The configuration file.

use glassbox_compiler::{Config, assemble};
use glassbox_dbom::receipt::{Effect, EvidenceRole, EvidenceState};
use glassbox_dbom::{Claims, Unproven};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{agent, pinned_agent, pinned_tool, query, span, tool};

use crate::outcome::{Outcome, calls, compile, complete, lacks, reads, staged};

const MANUAL: &str = include_str!("../../../../docs/configuration.md");

#[test]
fn the_manuals_example_is_valid_however_it_is_saved() {
    let example = MANUAL.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let parse = |text: &str| format!("{:?}", Config::parse(text.as_bytes()).unwrap());
    for saved in [format!("\u{feff}{example}"), example.replace('\n', "\r\n"), example.replace('\n', "  \n")] {
        assert_eq!(parse(&saved), parse(example));
    }
}

#[test]
fn an_empty_file_or_section_declares_nothing() {
    for text in ["", "# later\n", "---\n", "databases:\nagents:\nmodels:\n", "agents:\n  support:\n    tools:\n"] {
        assert!(Config::parse(text.as_bytes()).is_ok(), "{text}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let read = |members: &str| format!("agents: {{a: {{reads: [{{urn: '{}', {members}}}]}}}}", shop::dataset("orders"));
    for (text, cause) in [
        ("databses: []", "databses"),
        ("agents: {a: {tools: {t: {effect: readonly}}}}", "READ_ONLY"),
        ("agents: {a: {lifetime: 30}}", "with its unit"),
        ("agents: {a: {}, a: {}}", "duplicate"),
        ("agents: {a: {span: x}, b: {span: x}}", "`span` is the same"),
        ("agents: {a: {reads: [{urn: orders}]}}", "URN"),
        (&read("complete: true"), "must list its `fields`"),
        ("databases: [{platform: sqlite}]", "databases[0]: `match`"),
        ("databases: [{match: {db.system: sqlite}}]", "`platform` is missing"),
        ("databases: [{match: {db.system: sqlite}, platform: sqlite, env: prod}]", "upper case"),
        ("databases: [{match: {db.system: sqlite}, platform: 'a,b'}]", "without `,`"),
    ] {
        let message = Config::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn the_first_database_that_matches_under_any_spelling_counts() {
    let config = "databases:
      - {match: {db.system: sqlite, server.port: 7000}, ignore: true}
      - {match: {db.system.name: sqlite, db.name: main}, platform: sqlite, prefix: shop}";
    let spans = [
        agent(1, "support"),
        query(2, "SELECT total FROM orders").with("db.namespace", "main").under(1),
        query(3, "SELECT price FROM products").with("db.name", "main").with("net.peer.port", 7000).under(1),
    ];
    let payload = Outcome(assemble(&staged(&spans, &Config::parse(config.as_bytes()).unwrap()))).of("support");
    assert_eq!((reads(&payload), complete(&payload)), (vec!["orders.total".to_owned()], vec!["orders".to_owned()]));
}

#[test]
fn declared_reads_stand_in_for_those_that_no_span_shows() {
    let config = format!(
        "agents:
  support:
    lifetime: 2h
    reads: [{{urn: 'urn:li:glossaryTerm:refundable', role: POLICY}}]
    tools:
      add: {{reads: []}}
      fetch: {{reads: [{{urn: '{}', fields: [tier], complete: true}}]}}",
        shop::dataset("customers")
    );
    let payload = compile(&[agent(1, "support"), tool(2, "add").under(1), tool(3, "fetch").under(1)], &config);
    let payload = payload.of("support");

    assert_eq!(reads(&payload), ["customers.tier", "urn:li:glossaryTerm:refundable"]);
    let kinds: Vec<_> = payload.evidence.iter().map(|read| (read.state, read.role)).collect();
    assert_eq!(kinds, [EvidenceRole::Policy, EvidenceRole::Input].map(|role| (EvidenceState::Declared, role)));
    assert!(!lacks(&payload, Unproven::UnresolvedDependency));
    assert_eq!((complete(&payload), Claims::of(&payload).lifetime_seconds), (vec!["customers".to_owned()], Some(7200)));
}

#[test]
fn a_declared_effect_fills_in_and_never_overrides() {
    let config = "agents: {support: {tools: {look: {effect: READ_ONLY}, refund: {effect: READ_ONLY}}}}";
    let spans = [
        pinned_agent(1, "support"),
        tool(2, "look").under(1),
        tool(3, "undeclared").under(1),
        pinned_tool(4, "refund", "IRREVERSIBLE").under(1),
    ];
    let outcome = compile(&spans, config);
    let effects: Vec<_> = outcome.of("support").actions.iter().map(|action| action.effect).collect();

    assert_eq!(effects, [Effect::ReadOnly, Effect::UnknownEffect, Effect::Irreversible]);
    assert!(outcome.advice("support").contains("set agents.support.tools.undeclared.effect"));
}

#[test]
fn any_span_can_be_named_as_an_agents() {
    let outcome = compile(&[span(1, "POST /price"), tool(2, "look").under(1)], "agents: {pricer: {span: POST /price}}");
    assert_eq!(calls(&outcome.of("pricer")), ["look"]);
}
