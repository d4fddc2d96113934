//! Confines a replay inside its container.
//!
//! The container gives the outer wall: a user other than root, a read-only file system, no
//! capabilities, and ceilings on memory and CPU. The launcher adds what a container cannot promise:
//! no network whatever the cluster's policy enforces ([`confinement`]), results that the replayed code
//! cannot forge ([`decision`]), and nothing carried from one decision to the next ([`descendants`],
//! [`scratch`]).
//!
//! The replayed code runs as the same user, so it can kill the launcher. That ends the session
//! without an answer; it can never produce one.

mod arguments;
mod confinement;
mod decision;
mod descendants;
mod filter;
mod idle;
mod json;
mod scratch;
mod session;

use std::{env, fs, io, os::unix::fs::PermissionsExt, path::Path, process::ExitCode};

use arguments::{Invocation, USAGE};

fn main() -> ExitCode {
    let arguments: Result<Vec<String>, _> = env::args_os().skip(1).map(std::ffi::OsString::into_string).collect();
    let Some(invocation) = arguments.ok().and_then(|arguments| Invocation::parse(&arguments)) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match perform(invocation) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("glassbox-launcher: {error}");
            ExitCode::FAILURE
        }
    }
}

fn perform(invocation: Invocation) -> Result<(), Box<dyn std::error::Error>> {
    match invocation {
        Invocation::Install(path) => {
            install(&path).map_err(|error| format!("cannot install: {error}"))?;
        }
        Invocation::Idle { seconds } => {
            confinement::enter()?;
            idle::wait(seconds)?;
        }
        Invocation::Run { run, scratch } => session::serve(&run, &scratch)?,
    }
    Ok(())
}

/// Copies this program by way of a rename, so that a restarted init container can do it again.
fn install(path: &Path) -> io::Result<()> {
    let partial = path.with_added_extension("partial");
    fs::copy("/proc/self/exe", &partial)?;
    fs::set_permissions(&partial, fs::Permissions::from_mode(0o755))?;
    fs::rename(partial, path)
}
