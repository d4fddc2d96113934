//! What a replay's request can answer, and whether the agent kept to it.
//!
//! An agent may swallow an error and go on, so going off the script is remembered, and spoils the replay.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use glassbox_dbom::{Callee, Digest, FieldPath, Urn, value_preimage};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

use crate::Error;

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub(crate) enum Question {
    Call { kind: Callee, name: String, arguments: Digest },
    Read { asset: Option<Urn>, field: Option<FieldPath> },
}

/// One entry of a request.
#[derive(Deserialize)]
pub(crate) struct Line {
    #[serde(flatten)]
    question: Question,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default, alias = "result", deserialize_with = "even_null")]
    value: Option<Value>,
    #[serde(default)]
    corrected: bool,
}

#[derive(Default)]
pub(crate) struct Script {
    /// Equal questions are answered in order, each answer once.
    answers: Mutex<HashMap<Question, VecDeque<Answer>>>,
    strayed: AtomicBool,
    output: Mutex<Option<Value>>,
}

/// An answer that the agent has asked for. It must take it, or arrive at the same.
pub(crate) struct Cue<'a> {
    script: &'a Script,
    answer: Value,
    heeded: AtomicBool,
}

impl Script {
    pub fn new(lines: impl IntoIterator<Item = Line>) -> Self {
        let script = Self::default();
        for Line { question, answer } in lines {
            lock(&script.answers).entry(question).or_default().push_back(answer);
        }
        script
    }

    pub fn cue(&self, question: &Question) -> Result<Cue<'_>, Error> {
        let answer = lock(&self.answers).get_mut(question).and_then(|answers| answers.pop_front()?.value);
        self.strayed.fetch_or(answer.is_none(), Relaxed);
        Ok(Cue { script: self, answer: answer.ok_or(Error::NoRecordedAnswer)?, heeded: false.into() })
    }

    pub fn conclude(&self, output: Value) {
        // With two runs, which of them is the decision cannot be told.
        self.strayed.fetch_or(lock(&self.output).replace(output).is_some(), Relaxed);
    }

    /// The run's output, if it has one. A correction that was never asked for may have been got round.
    pub fn outcome(&self) -> Result<Option<Value>, Error> {
        let output = lock(&self.output).take();
        let unused = lock(&self.answers).values().flatten().any(|answer| answer.corrected);
        if self.strayed.load(Relaxed) || (unused && output.is_some()) {
            Err(Error::NoRecordedAnswer)
        } else {
            Ok(output)
        }
    }
}

impl Cue<'_> {
    pub fn take<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let answer = decode(&self.answer)?;
        self.heeded.store(true, Relaxed);
        Ok(answer)
    }

    pub fn confirm(&self, value: &Value) -> Result<(), Error> {
        let same = value_preimage(value) == value_preimage(&self.answer);
        self.heeded.store(same, Relaxed);
        same.then_some(()).ok_or(Error::NoRecordedAnswer)
    }
}

impl Drop for Cue<'_> {
    fn drop(&mut self) {
        self.script.strayed.fetch_or(!*self.heeded.get_mut(), Relaxed);
    }
}

pub(crate) fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    T::deserialize(value).map_err(|_| Error::WrongType(std::any::type_name::<T>()))
}

/// `null` is an answer too.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

// Both hold raw values.

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}

impl fmt::Debug for Cue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cue").finish_non_exhaustive()
    }
}
