//! The real program, run on the host as an unprivileged user, against commands that misbehave.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers fail the test that called them")]

mod confinement;
mod fixture;
mod framing;
mod isolation;
mod pod;
