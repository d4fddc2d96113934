//! Where replays run, and the conversation with the launcher there.
//!
//! Raw values pass through a sandbox's two streams and nowhere else. Nothing read from them is logged.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use futures::StreamExt as _;
use glassbox_launcher::protocol::{Failure, Frame, Run};
use glassbox_replay::{ApprovalId, Isolation, Program};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LinesCodec};

/// The user and group that every replay runs as, whatever its image says. It is not the
/// user of GlassBox's own servers, because the ceiling on processes counts by user.
pub const REPLAY_USER: u32 = 65533;

/// The size of a replay's only writable directory.
pub const SCRATCH_MIB: u32 = 64;

/// What the launcher is allowed beyond a decision's own time, and for starting.
const MARGIN: Duration = Duration::from_secs(15);

/// One sandbox's part in the run of a plan.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    /// The approval.
    pub approval: ApprovalId,
    /// Which of the plan's sandboxes it is.
    pub lane: usize,
    /// What it runs.
    pub program: &'a Program,
    /// The most decisions that it will be asked for.
    pub decisions: usize,
}

/// The labels by which containers are found.
pub type Labels = BTreeMap<&'static str, String>;

/// Why there is no sandbox.
#[derive(Debug, thiserror::Error)]
pub enum ExecutorError {
    /// There may be one later.
    #[error("{0}")]
    Unavailable(String),
    /// The host would run something other than what was approved.
    #[error("the sandbox is not the one that was asked for: {0}")]
    Altered(String),
}

/// Something that can confine an image.
pub trait Executor: Send + Sync {
    /// Starts the launcher in a fresh container of the job's image.
    fn start(&self, job: Job<'_>) -> impl Future<Output = Result<Sandbox, ExecutorError>> + Send;

    /// Removes every container that has these labels, whichever process started it.
    fn remove(&self, labels: &Labels) -> impl Future<Output = Result<(), ExecutorError>> + Send;
}

/// A running launcher.
pub struct Sandbox {
    /// The kind of container.
    pub runtime: &'static str,
    /// What the host calls the image.
    pub observed_image_id: String,
    /// The launcher's standard input.
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    /// Its standard output.
    pub output: Pin<Box<dyn AsyncRead + Send>>,
    /// Whatever must be kept for the streams to stay open.
    pub connection: Box<dyn Send>,
}

/// A launcher that has confined itself.
pub(crate) struct Session {
    pub isolation: Isolation,
    input: Pin<Box<dyn AsyncWrite + Send>>,
    frames: Frames,
    _connection: Box<dyn Send>,
}

type Frames = FramedRead<Pin<Box<dyn AsyncRead + Send>>, LinesCodec>;

impl Job<'_> {
    /// The labels of an approval's containers, or of those in one lane. They are short enough for Kubernetes.
    pub fn labels(approval: ApprovalId, lane: Option<usize>) -> Labels {
        let lane = lane.map(|lane| ("glassbox.dev/lane", lane.to_string()));
        [("glassbox.dev/approval", format!("{:.32}", approval.0))].into_iter().chain(lane).collect()
    }

    /// The labels of this job's container.
    pub fn own_labels(&self) -> Labels {
        Self::labels(self.approval, Some(self.lane))
    }

    /// The launcher's arguments.
    pub fn arguments(&self) -> Vec<String> {
        let limits = self.program.limits;
        let run = Run {
            timeout_seconds: limits.timeout_seconds,
            max_output_bytes: limits.output_bytes,
            max_processes: limits.processes,
            command: self.program.command.clone(),
        };
        run.arguments()
    }
}

impl Session {
    /// Waits for the launcher's word that it is confined. No value is sent before that.
    pub async fn open(sandbox: Sandbox, program: &Program) -> Result<Self, ExecutorError> {
        let Sandbox { runtime, observed_image_id, input, output, connection } = sandbox;
        let mut frames =
            FramedRead::new(output, LinesCodec::new_with_max_length(program.limits.output_bytes as usize + 1024));
        let Ok(Some(Frame::Confined(confinement))) = timeout(MARGIN, next(&mut frames)).await else {
            return Err(ExecutorError::Unavailable(
                "the launcher did not start, or could not confine itself".to_owned(),
            ));
        };
        let (architecture, uid, image) = (confinement.architecture, confinement.uid, program.image.clone());
        let isolation = Isolation { runtime, image, observed_image_id, architecture, uid, limits: program.limits };
        Ok(Self { isolation, input, frames, _connection: connection })
    }

    /// Has the agent decide once. None means that the sandbox is lost, and must not be used again.
    pub async fn decide(&mut self, request: &Value) -> Option<Result<Value, Failure>> {
        let patience = Duration::from_secs(self.isolation.limits.timeout_seconds.into()) + MARGIN;
        let exchange = async {
            self.input.write_all(format!("{request}\n").as_bytes()).await.ok()?;
            self.input.flush().await.ok()?;
            next(&mut self.frames).await
        };
        match timeout(patience, exchange).await.ok()?? {
            Frame::Output(text) => {
                Some(glassbox_dbom::json::parse(text.get().as_bytes()).or(Err(Failure::OutputNotJson)))
            }
            Frame::Failed(failure) => Some(Err(failure)),
            Frame::Confined(_) => None,
        }
    }
}

async fn next(frames: &mut Frames) -> Option<Frame> {
    serde_json::from_str(&frames.next().await?.ok()?).ok()
}
