//! A session: confine, then answer requests one at a time.
//!
//! An answer is sent only once its decision's processes and files are gone. If they cannot be removed,
//! the session ends without one, so the host always knows which request spoiled the container.

use std::{
    io::{self, BufRead, Write},
    path::PathBuf,
};

use glassbox_launcher::protocol::{Frame, Run};

use crate::{
    confinement, decision,
    scratch::{self, Scratch},
};

/// No message holds anything that a decision chose, not even a file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Confinement(#[from] confinement::Error),
    #[error(transparent)]
    Scratch(#[from] scratch::Error),
    #[error("lost control of a decision's processes: {0}")]
    Processes(io::Error),
    #[error("lost the host: {0}")]
    Host(io::Error),
}

pub fn serve(run: &Run, scratch: &[PathBuf]) -> Result<(), Error> {
    let confinement = confinement::enter()?;
    confinement::limit_processes(run.max_processes)?;
    let scratch = Scratch::claim(scratch)?;
    send(&Frame::Confined(confinement)).map_err(Error::Host)?;

    while let Some(request) = receive().map_err(Error::Host)? {
        let outcome = decision::decide(run, scratch.temporary_directory(), &request).map_err(Error::Processes)?;
        scratch.empty()?;
        send(&outcome.map_or_else(Frame::Failed, Frame::Output)).map_err(Error::Host)?;
    }
    Ok(())
}

fn receive() -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut line)?;
    Ok((!line.trim_ascii().is_empty()).then_some(line))
}

fn send(frame: &Frame) -> io::Result<()> {
    let mut line = serde_json::to_vec(frame)?;
    line.push(b'\n');
    let mut host = io::stdout().lock();
    host.write_all(&line)?;
    host.flush()
}
