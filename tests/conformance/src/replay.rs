//! Diffs and comparison policies. Plans and their artifacts have formats of our own, and diffs hold no digests.

use glassbox_dbom::Name;
use glassbox_replay::{Comparison, Policy};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input {
    source_output: Value,
    replay_output: Value,
    semantic_policy: Option<Value>,
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    if case.kind.as_deref() != Some("diff") {
        return Ok(Verdict::NotCovered(format!("the earlier format of a {}", case.kind.clone().unwrap_or_default())));
    }
    let Input { source_output, replay_output, semantic_policy } = case.input()?;
    let policy = semantic_policy.as_ref().map(|file| Policy::parse(file.to_string().as_bytes())).transpose();
    let Some(expected) = case.expected.get("diff") else {
        anyhow::ensure!(policy.is_err(), "the policy should be refused");
        return Ok(Verdict::Passed);
    };
    let kind = semantic_policy.as_ref().and_then(|file| file["output_kind"].as_str()).unwrap_or("any");
    let shown_keys = keys(&source_output).into_iter().chain(keys(&replay_output)).collect();
    let comparison = Comparison { policy: policy?.unwrap_or_default(), shown_keys };
    let (diff, semantic) = (comparison.diff(&Name::new(kind), &source_output, &replay_output), &expected["semantic"]);

    let list = |value: &Value| value.as_array().cloned().unwrap_or_default().into_iter();
    let members = |it: Value| ["path", "kind", "before_type", "after_type"].map(|name| (name, it[name].clone()));
    let changes: Value = list(&expected["structural_changes"]).map(|it| Value::from_iter(members(it))).collect();
    let ruling = |it: Value| (it["rule_id"].as_str().unwrap_or_default().to_owned(), it["reason_code"].clone());
    same("changes", &json!(diff.differences), &changes)?;
    same("rulings", &json!(diff.rulings), &list(&semantic["evaluations"]).map(ruling).collect())?;
    same("policy", &json!(diff.policy), &semantic["policy_id"])?;
    same("count", &json!(diff.count), &semantic["structural_change_count"])?;
    same("excused", &json!(diff.excused), &semantic["matched_change_count"])?;
    same("equivalence", &diff.is_equivalent(), &(semantic["result"] == "EQUIVALENT"))?;
    Ok(Verdict::Passed)
}

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => members.keys().cloned().chain(members.values().flat_map(keys)).collect(),
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}
