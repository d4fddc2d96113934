//! One decision, whose `total` was wrong, and the plan that replays it.

use glassbox_dbom::{Digest, Name, TrustPolicy, value_digest};
use glassbox_materiality::CampaignId;
use glassbox_replay::{
    Approval, Authorized, Bundle, Comparison, Denial, Image, Installation, Jurisdiction, Limits, Obstacle, Plan,
    Program, Statement,
};
use glassbox_test_support::{Decision, clock, policy, signer};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn decision() -> Decision {
    glassbox_test_support::decision("run-1")
        .sees("orders", "total", 10)
        .sees("products", "cost", 7)
        .calls("lookup")
        .claiming(|claims| claims.input_digest = Some(value_digest(&json!("run-1"))))
        .with(|payload| payload.output.digest = value_digest(&json!("approve")).into())
}

/// The bundle for a decision whose `matched` evidence a change hit. A value of "keep" keeps the recorded one.
pub fn bundle_of(decision: &Decision, matched: &[&str], values: &Value) -> Result<Bundle, Obstacle> {
    let matched = matched.iter().map(Name::new).collect();
    let digests = values
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (key.clone(), (value != "keep").then(|| value_digest(value))));
    Bundle::new(&decision.receipt(), &matched, &digests.collect(), Digest::UNKNOWN)
}

pub fn bundle() -> Bundle {
    bundle_of(&decision(), &["e0"], &json!({"total": 12, "cost": "keep"})).unwrap()
}

pub fn installation(digit: &str) -> Installation {
    digit.repeat(32).parse().unwrap()
}

pub fn image(content: &str) -> Image {
    format!("registry.example.com/pricing@sha256:{}", Digest::of(content)).parse().unwrap()
}

pub fn plan() -> Plan {
    Plan {
        installation: installation("a"),
        campaign: CampaignId(Digest::of("campaign")),
        agent: Name::new("pricer"),
        program: Some(Program {
            image: image("v1"),
            command: vec!["/agent".to_owned()],
            limits: Limits::default(),
            parallelism: 1,
        }),
        comparison: Comparison::default(),
        adoptions: Vec::new(),
        planned_at: clock("11:00"),
        bundles: vec![bundle().id()],
    }
}

/// Consent to the plan until 13:00.
pub fn approval(approvers: &[&str]) -> Approval {
    let statement = Statement::new(&plan(), "The totals were in cents.".to_owned(), clock("13:00"));
    let mut approval = Approval { statement, signatures: Vec::new() };
    for approver in approvers {
        approval.sign(&signer(approver));
    }
    approval
}

/// The verdict at noon, where `threshold` of Ada and Bo must sign.
pub fn authorize(approval: &Approval, threshold: usize) -> Result<Authorized, Denial> {
    judge(approval, Some(plan()), ("a", &policy(threshold, &["ada", "bo"])), "12:00")
}

/// The verdict of an installation that allows all of `registry.example.com`.
pub fn judge(
    approval: &Approval,
    plan: Option<Plan>,
    (here, approvers): (&str, &TrustPolicy),
    now: &str,
) -> Result<Authorized, Denial> {
    let repositories = &["registry.example.com".parse().unwrap()];
    approval.authorize(plan, Jurisdiction { installation: &installation(here), approvers, repositories }, clock(now))
}
