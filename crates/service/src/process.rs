//! The life of a process: logs, a runtime, signals and an exit status.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{logs, pulse};

/// How long a worker with nothing to do waits before it looks again.
const IDLE: Duration = Duration::from_millis(200);

/// How long a worker waits after a failure.
const SETBACK: Duration = Duration::from_secs(2);

/// How long work in flight may take to finish, once the process is asked to stop.
const GRACE: Duration = Duration::from_secs(20);

/// Runs a program. Its token is cancelled by SIGTERM or SIGINT, and an error exits with status 2.
pub fn run<F: Future<Output = anyhow::Result<ExitCode>>>(program: impl FnOnce(CancellationToken) -> F) -> ExitCode {
    glassbox_datahub::install_tls();
    let outcome = logs::start().and_then(|()| pulse::configure()).and_then(|()| {
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(until_stopped(program));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        logs::fatal(&error);
        ExitCode::from(2)
    })
}

async fn until_stopped<F: Future<Output = anyhow::Result<ExitCode>>>(
    program: impl FnOnce(CancellationToken) -> F,
) -> anyhow::Result<ExitCode> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let program = program(stop.clone());
    let signals = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        stop.cancel();
        tokio::select! { () = tokio::time::sleep(GRACE) => {}, _ = interrupt.recv() => {} }
    };
    tokio::select! {
        outcome = program => outcome,
        () = signals => anyhow::bail!("stopped before the work in flight had finished"),
    }
}

/// Runs `step` until `stop`: at once while it finds work, and after a pause when it does not, or fails.
/// A step that has begun is allowed to finish.
pub async fn repeat<F: Future<Output = Result<bool, E>>, E: Display>(
    worker: &'static str,
    stop: &CancellationToken,
    mut step: impl FnMut() -> F,
) {
    while !stop.is_cancelled() {
        let pause = match step().await {
            Ok(true) => continue,
            Ok(false) => IDLE,
            Err(error) => {
                tracing::warn!(worker, "{error}; will try again");
                metrics::counter!("glassbox_worker_failures_total", "worker" => worker).increment(1);
                SETBACK
            }
        };
        stop.run_until_cancelled(tokio::time::sleep(pause)).await;
    }
}
