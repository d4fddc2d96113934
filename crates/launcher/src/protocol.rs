//! What the host and the launcher say to each other.
//!
//! The host starts the launcher with [`Run::arguments`] and reads one [`Frame::Confined`]. Then each
//! line that it writes is a request, answered in order by exactly one [`Frame::Output`] or
//! [`Frame::Failed`]. An empty line, or the end of input, ends the session.
//!
//! A launcher that exits without answering could not vouch for its container any longer. The host
//! must discard that container rather than start another session in it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Every place in a read-only container where one decision could leave something for the next.
/// Kubernetes adds the last, and copies what it holds into the pod's status.
const CONTAINER_SCRATCH: [&str; 4] = ["/tmp", "/dev/shm", "/dev/mqueue", "/dev/termination-log"];

/// The exit status by which a command says that it asked for something that its request cannot answer.
pub const NO_RECORDED_ANSWER: i32 = 69;

/// One line of JSON on the launcher's standard output.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// The launcher has confined itself and awaits requests. Always first, and sent once.
    Confined(Confinement),
    /// The value that the command printed, without insignificant white space.
    Output(Box<RawValue>),
    /// The command gave no usable value.
    Failed(Failure),
}

/// What the launcher saw of the place where it runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    /// The processor architecture, as Rust names it: `x86_64`, `aarch64`.
    pub architecture: String,
    /// The user that runs the command. Never 0.
    pub uid: u32,
}

/// Why a request has no output. These are fixed codes, because a command's own words may hold raw values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Failure {
    /// The command could not be started.
    #[error("NOT_STARTED")]
    NotStarted,
    /// It was killed by a signal, or exited with a status that has no other meaning.
    #[error("CRASHED")]
    Crashed,
    /// It exited with the status [`NO_RECORDED_ANSWER`].
    #[error("NO_RECORDED_ANSWER")]
    NoRecordedAnswer,
    /// It was still running when its time was up.
    #[error("TIMED_OUT")]
    TimedOut,
    /// It printed more than it may.
    #[error("OUTPUT_TOO_LARGE")]
    OutputTooLarge,
    /// What it printed is not exactly one JSON value.
    #[error("OUTPUT_NOT_JSON")]
    OutputNotJson,
}

/// A session: the command that answers each request, and its limits for each one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// How long the command may take, by the wall clock.
    pub timeout_seconds: u32,
    /// How much it may print, white space included.
    pub max_output_bytes: u32,
    /// How many processes and threads it may have at once.
    pub max_processes: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
}

impl Run {
    /// The launcher's arguments, after its own name, for use **inside a container**: they name
    /// `/tmp` and `/dev/shm` as scratch space, to be emptied after each request.
    pub fn arguments(&self) -> Vec<String> {
        self.arguments_with_scratch(&CONTAINER_SCRATCH)
    }

    /// Like [`Run::arguments`], with other scratch space. The first path becomes the command's `TMPDIR`.
    pub fn arguments_with_scratch(&self, scratch: &[&str]) -> Vec<String> {
        let mut arguments = vec![
            "run".to_owned(),
            format!("--timeout-seconds={}", self.timeout_seconds),
            format!("--max-output-bytes={}", self.max_output_bytes),
            format!("--max-processes={}", self.max_processes),
        ];
        arguments.extend(scratch.iter().map(|path| format!("--scratch={path}")));
        arguments.push("--".to_owned());
        arguments.extend_from_slice(&self.command);
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_spelled_alike_on_the_wire_and_in_messages() {
        use Failure::*;
        for failure in [NotStarted, Crashed, NoRecordedAnswer, TimedOut, OutputTooLarge, OutputNotJson] {
            let frame = serde_json::to_string(&Frame::Failed(failure)).unwrap();
            assert_eq!(frame, format!(r#"{{"failed":"{failure}"}}"#));
        }
    }
}
