//! The file in which an operator gives corrected values. It holds raw values, so no message quotes it.

use std::collections::HashMap;

use glassbox_dbom::json::{self, JsonError};
use serde_json::{Map, Value};

const SHAPE: &str = r#"{"run": "price-1001", "values": {"amount": "19.99"}}"#;

/// Corrected values by run, and within a run by field or evidence id.
#[derive(Default)]
pub struct Corrections(HashMap<String, Map<String, Value>>);

/// Why a file of corrections cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CorrectionsError {
    #[error("not valid JSON: {0}")]
    Json(#[from] JsonError),
    #[error("expected an array of entries such as {SHAPE}")]
    NotAnArray,
    #[error("entry {0} must have a run id in quotes, an object of values, and nothing else, such as {SHAPE}")]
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
        let mut runs = HashMap::new();
        for (mut entry, number) in entries.into_iter().zip(1..) {
            let members = entry.as_object_mut().filter(|members| members.len() == 2);
            let parts = members.and_then(|members| members.remove("run").zip(members.remove("values")));
            let Some((Value::String(run), Value::Object(values))) = parts else {
                return Err(CorrectionsError::Entry(number));
            };
            if runs.insert(run, values).is_some() {
                return Err(CorrectionsError::RepeatedRun(number));
            }
        }
        Ok(Self(runs))
    }

    /// Takes out the values for one run.
    pub fn take(&mut self, run_id: &str) -> Option<Map<String, Value>> {
        self.0.remove(run_id)
    }

    /// How many entries have not been taken.
    pub fn unused(&self) -> usize {
        self.0.len()
    }
}
