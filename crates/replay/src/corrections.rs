//! The file in which an operator says what to do about each run. It holds raw values, so no message quotes it.

use std::collections::{HashMap, HashSet};

use glassbox_dbom::Name;
use glassbox_dbom::json::{self, JsonError};
use serde_json::{Map, Value};

const SHAPES: &str =
    r#"{"run": "price-1001", "values": {"read_amount": "19.99"}} or {"run": "price-1001", "adopt": "price-2001"}"#;

/// Remedies, by run.
#[derive(Default)]
pub struct Corrections(HashMap<String, Remedy>);

/// How one decision is to be recovered.
pub enum Remedy {
    /// By running its agent again.
    Replay(Supplied),
    /// By the fresh run with this id.
    Adopt(Name),
}

/// The raw values that an operator gives for one replay.
pub struct Supplied {
    /// Corrected values, each under a field, a tool, a model or a label.
    pub values: Map<String, Value>,
    /// The names of values that are vouched to be right as they were recorded.
    pub keep: Vec<String>,
    /// The run's input, where the application did not keep it.
    pub input: Option<Value>,
    /// Likewise any other values that the run was given, in any order.
    pub originals: Vec<Value>,
}

/// Why a file of corrections cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CorrectionsError {
    #[error("not valid JSON: {0}")]
    Json(#[from] JsonError),
    #[error("expected an array of entries such as {SHAPES}")]
    NotAnArray,
    #[error(
        "entry {0} must be like {SHAPES}; beside values it may have only input, and arrays of originals and of other names to keep"
    )]
    Entry(usize),
    #[error("entry {0} names a run that an earlier entry names")]
    RepeatedRun(usize),
}

impl Corrections {
    /// Reads the file.
    pub fn parse(text: &[u8]) -> Result<Self, CorrectionsError> {
        let Value::Array(entries) = json::parse(text)? else {
            return Err(CorrectionsError::NotAnArray);
        };
        let (mut runs, mut adopted) = (HashMap::new(), HashSet::new());
        for (entry, number) in entries.into_iter().zip(1..) {
            let (run, remedy) = read(entry).ok_or(CorrectionsError::Entry(number))?;
            let adopted_twice = matches!(&remedy, Remedy::Adopt(fresh) if !adopted.insert(fresh.clone()));
            if runs.insert(run, remedy).is_some() || adopted_twice {
                return Err(CorrectionsError::RepeatedRun(number));
            }
        }
        Ok(Self(runs))
    }

    /// Takes out the remedy for one run.
    pub fn take(&mut self, run_id: &str) -> Option<Remedy> {
        self.0.remove(run_id)
    }

    /// How many entries have not been taken.
    pub fn unused(&self) -> usize {
        self.0.len()
    }
}

fn read(entry: Value) -> Option<(String, Remedy)> {
    let Value::Object(mut members) = entry else { return None };
    let Value::String(run) = members.remove("run")? else { return None };
    let remedy = match (members.remove("values"), members.remove("adopt")) {
        (Some(Value::Object(values)), None) => {
            let mut list = |name| members.remove(name).unwrap_or(Value::Array(Vec::new()));
            let keep: Vec<String> = serde_json::from_value(list("keep")).ok()?;
            let originals = serde_json::from_value(list("originals")).ok()?;
            let distinct = keep.iter().all(|name| !values.contains_key(name));
            distinct.then(|| Remedy::Replay(Supplied { values, keep, input: members.remove("input"), originals }))?
        }
        (None, Some(Value::String(fresh))) => Remedy::Adopt(fresh.parse().ok()?),
        _ => return None,
    };
    members.is_empty().then_some((run, remedy))
}
