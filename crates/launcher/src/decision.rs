//! One decision: a fresh process that is given a request and prints a value.
//!
//! The process is trusted with nothing. It never holds the launcher's own input or output, and the
//! launcher never blocks on it: a single `poll` watches both pipes and its exit, under one deadline.
//! The decision ends when the process does, even if something that it started still holds the pipes.

use std::{
    io::{self, ErrorKind, Read, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    path::Path,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use glassbox_launcher::protocol::{Failure, NO_RECORDED_ANSWER, Run};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{ioctl_fionbio, retry_on_intr},
    process::{Pid, PidfdFlags, WaitId, WaitIdOptions, pidfd_open, waitid},
};
use serde_json::value::RawValue;

use crate::{descendants, json};

/// Runs the command on `request` and leaves none of its processes behind.
///
/// The inner result is the decision's outcome; the outer error is the launcher's own.
pub fn decide(run: &Run, tmpdir: Option<&Path>, request: &[u8]) -> io::Result<Result<Box<RawValue>, Failure>> {
    let Some(mut child) = start(&run.command, tmpdir) else { return Ok(Err(Failure::NotStarted)) };
    let printed = attend(&mut child, request, run);
    descendants::destroy(Pid::from_child(&child))?;
    Ok(printed?.and_then(|printed| json::one_line(&printed).ok_or(Failure::OutputNotJson)))
}

fn start(command: &[String], tmpdir: Option<&Path>) -> Option<Child> {
    let (program, arguments) = command.split_first()?;
    Command::new(program)
        .args(arguments)
        .envs(tmpdir.map(|path| ("TMPDIR", path)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        // Error messages quote raw values.
        .stderr(Stdio::null())
        // A script that ends with `kill 0` must not take the launcher with it.
        .process_group(0)
        .spawn()
        .ok()
}

/// Feeds the child and collects what it prints, until it exits or passes a limit. Does not reap it.
fn attend(child: &mut Child, request: &[u8], run: &Run) -> io::Result<Result<Vec<u8>, Failure>> {
    let deadline = Instant::now() + Duration::from_secs(run.timeout_seconds.into());
    let process = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let mut pipes = Pipes::take(child, request)?;
    loop {
        // Asked before reading, so that the last read sees all that the child printed.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let exit = waitid(WaitId::PidFd(process.as_fd()), options)?;
        pipes.feed();
        pipes.collect(u64::from(run.max_output_bytes) + 1)?;
        if pipes.printed.len() > run.max_output_bytes as usize {
            return Ok(Err(Failure::OutputTooLarge));
        }
        if let Some(exit) = exit {
            return Ok(match exit.exit_status() {
                Some(0) => Ok(pipes.printed),
                Some(NO_RECORDED_ANSWER) => Err(Failure::NoRecordedAnswer),
                _ => Err(Failure::Crashed),
            });
        }
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return Ok(Err(Failure::TimedOut));
        };

        let timeout = Timespec::try_from(left).map_err(io::Error::other)?;
        let mut watched = vec![PollFd::new(&process, PollFlags::IN)];
        watched.extend(pipes.stdin.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        watched.extend(pipes.stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        retry_on_intr(|| poll(&mut watched, Some(&timeout)))?;
    }
}

/// The launcher's ends of the child's pipes. Neither blocks, and each is dropped when it is finished with.
struct Pipes<'a> {
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    unsent: &'a [u8],
    printed: Vec<u8>,
}

impl<'a> Pipes<'a> {
    fn take(child: &mut Child, request: &'a [u8]) -> io::Result<Self> {
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("the child starts with both pipes");
        ioctl_fionbio(&stdin, true)?;
        ioctl_fionbio(&stdout, true)?;
        Ok(Self { stdin: Some(stdin), stdout: Some(stdout), unsent: request, printed: Vec::new() })
    }

    fn feed(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        match stdin.write(self.unsent) {
            Ok(sent) if sent < self.unsent.len() => self.unsent = &self.unsent[sent..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // All is sent, or the child has closed its end, which it may.
            _ => self.stdin = None,
        }
    }

    /// Reads what is there, to at most `limit` bytes in all.
    fn collect(&mut self, limit: u64) -> io::Result<()> {
        let Some(stdout) = &mut self.stdout else { return Ok(()) };
        match stdout.take(limit - self.printed.len() as u64).read_to_end(&mut self.printed) {
            Ok(_) => self.stdout = None,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
