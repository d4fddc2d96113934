//! A launcher with scratch space of its own, so that no test touches the host's `/tmp` or `/dev/shm`.

use std::{
    fs::{self, Permissions},
    io::{BufRead, BufReader, Write},
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Output, Stdio},
    thread,
    time::Duration,
};

use glassbox_launcher::protocol::{Confinement, Failure, Frame, Run};
use rustix::process::getuid;
use tempfile::TempDir;

pub const BUILT: &str = env!("CARGO_BIN_EXE_glassbox-launcher");

/// The system's programs only: those of the user who runs the tests may be closed to others.
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The user that the launcher runs as: `nobody` when the tests run as root.
pub fn uid() -> u32 {
    if getuid().is_root() { 65534 } else { getuid().as_raw() }
}

/// A session in which each request is a line of shell.
pub fn shell() -> Run {
    run(&["sh", "-c", r#"read -r line; eval "$line""#])
}

/// A session in which each request is a line of Python. One that is denied prints `"EPERM"` or the like.
pub fn python() -> Run {
    let script = "
import ctypes, errno, json, os, resource, socket
def syscall(*arguments):
    if ctypes.CDLL(None, use_errno=True).syscall(*arguments) < 0:
        raise OSError(ctypes.get_errno(), '')
try:
    print(json.dumps(eval(input()), default=repr))
except OSError as error:
    print(json.dumps(errno.errorcode[error.errno]))
";
    run(&["python3", "-c", script])
}

pub fn run(command: &[&str]) -> Run {
    let command = command.iter().map(ToString::to_string).collect();
    // Tests run side by side as one user, and so share the room for processes.
    Run { timeout_seconds: 60, max_output_bytes: 1 << 20, max_processes: 512, command }
}

pub fn eventually(condition: impl Fn() -> bool) {
    let came_true = (0..3000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        condition()
    });
    assert!(came_true, "still false after 30 seconds");
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::set_permissions(sandbox.0.path(), Permissions::from_mode(0o777)).unwrap();
        // The build directory may be closed to other users.
        assert!(Command::new(BUILT).arg("install").arg(sandbox.path("launcher")).status().unwrap().success());
        fs::create_dir(sandbox.path("tmp")).unwrap();
        fs::write(sandbox.path("termination-log"), "").unwrap();
        for name in ["tmp", "termination-log"] {
            chown(sandbox.path(name), Some(uid()), None).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn unprivileged(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env_clear().env("PATH", PATH);
        if getuid().is_root() {
            command.uid(uid()).gid(uid());
        }
        command
    }

    pub fn launcher(&self, run: &Run) -> Command {
        let scratch = ["tmp", "absent", "termination-log"].map(|name| self.path(name));
        let mut command = self.unprivileged(self.path("launcher"));
        command.args(run.arguments_with_scratch(&scratch.each_ref().map(|path| path.to_str().unwrap())));
        command
    }
}

pub struct Session {
    pub confinement: Confinement,
    pub sandbox: Sandbox,
    launcher: Child,
    frames: BufReader<ChildStdout>,
}

impl Session {
    pub fn start(run: &Run) -> Self {
        Self::start_with(run, |_| {})
    }

    pub fn start_with(run: &Run, adjust: impl FnOnce(&mut Command)) -> Self {
        let sandbox = Sandbox::new();
        let mut command = sandbox.launcher(run);
        adjust(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut launcher = command.spawn().unwrap();
        let mut frames = BufReader::new(launcher.stdout.take().unwrap());
        let Some(Frame::Confined(confinement)) = next(&mut frames) else {
            panic!("not confined: {:?}", launcher.wait_with_output());
        };
        Self { confinement, sandbox, launcher, frames }
    }

    pub fn send(&mut self, request: &str) -> Option<Frame> {
        writeln!(self.launcher.stdin.as_ref().unwrap(), "{request}").unwrap();
        next(&mut self.frames)
    }

    pub fn ask(&mut self, request: &str) -> Result<String, Failure> {
        match self.send(request) {
            Some(Frame::Output(output)) => Ok(output.get().to_owned()),
            Some(Frame::Failed(failure)) => Err(failure),
            other => panic!("expected an answer, got {other:?}"),
        }
    }

    /// Closes the launcher's input, and checks that it sends nothing more.
    pub fn end(mut self) -> Output {
        drop(self.launcher.stdin.take());
        assert!(next(&mut self.frames).is_none());
        self.launcher.wait_with_output().unwrap()
    }
}

fn next(frames: &mut impl BufRead) -> Option<Frame> {
    frames.lines().next().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}
