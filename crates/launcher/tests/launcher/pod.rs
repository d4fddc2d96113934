//! The commands that set up a pod and keep it alive.

use std::{
    fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{BUILT, Sandbox, eventually};

#[test]
fn install_can_be_repeated() {
    let sandbox = Sandbox::new();
    assert!(Command::new(BUILT).arg("install").arg(sandbox.path("launcher")).status().unwrap().success());
    assert!(fs::read(sandbox.path("launcher")).unwrap() == fs::read(BUILT).unwrap());
}

#[test]
fn idle_ends_when_its_time_is_up() {
    let sandbox = Sandbox::new();
    let started = Instant::now();
    assert!(sandbox.unprivileged(sandbox.path("launcher")).args(["idle", "1"]).status().unwrap().success());
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn idle_is_confined_reaps_and_ends_on_sigterm() {
    let sandbox = Sandbox::new();
    let script = "sleep 1 & echo $! > pid; mv pid orphan; exec ./launcher idle 120";
    let mut idle = sandbox.unprivileged("sh").args(["-c", script]).spawn().unwrap();

    eventually(|| sandbox.path("orphan").exists());
    let orphan = format!("/proc/{}", fs::read_to_string(sandbox.path("orphan")).unwrap().trim());
    eventually(|| !Path::new(&orphan).exists());
    let status = fs::read_to_string(format!("/proc/{}/status", idle.id())).unwrap();
    assert!(status.contains("Seccomp:\t2") && status.contains("NoNewPrivs:\t1"), "{status}");

    let signalled = Instant::now();
    kill_process(Pid::from_child(&idle), Signal::TERM).unwrap();
    assert!(idle.wait().unwrap().success());
    assert!(signalled.elapsed() < Duration::from_secs(30));
}
