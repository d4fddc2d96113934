//! The digests that stand for raw values. Python's own types are for the Python runtime to check.

use glassbox_dbom::json::{self, JsonError};
use glassbox_dbom::value_digest;
use serde::Deserialize;
use serde_json::json;

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

#[derive(Deserialize)]
struct Input {
    json_text: String,
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    if let Some(kind) = case.kind.as_deref().filter(|kind| *kind != "json") {
        return Ok(Verdict::NotCovered(format!("kind {kind}")));
    }
    let value = match json::parse(case.input::<Input>()?.json_text.as_bytes()) {
        Err(JsonError::LongInteger) => return Ok(Verdict::NotCovered("integers beyond 64 bits".to_owned())),
        parsed => parsed?,
    };
    same("digest", &json!(value_digest(&value)), &case.expected["digest"])?;
    Ok(Verdict::Passed)
}
