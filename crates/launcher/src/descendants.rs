//! Ends everything that a decision started.
//!
//! The launcher is a subreaper, so an orphan becomes its child however it detached itself. Killing the
//! children, generation after generation, therefore reaches every descendant. Nothing is reaped until
//! all are dead, for two reasons: an unreaped process keeps its id, so no signal can reach a stranger,
//! and it keeps its place under the process limit, so a fork bomb cannot refill the places.

use std::{collections::HashSet, fs, io};

use rustix::{
    io::{Errno, retry_on_intr},
    process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions},
};

/// Kills and reaps `child`, which must not have been reaped, and every other descendant.
pub fn destroy(child: Pid) -> io::Result<()> {
    kill(&[child])?;
    process::waitpid(Some(child), WaitOptions::empty())?;
    // Most decisions leave nothing, and need no search.
    if reap()? {
        return Ok(());
    }
    let mut dead = HashSet::new();
    loop {
        let generation: Vec<Pid> = children()?.into_iter().filter(|&pid| dead.insert(pid)).collect();
        if generation.is_empty() {
            return if reap()? { Ok(()) } else { Err(io::Error::other("a descendant is hidden from /proc")) };
        }
        kill(&generation)?;
    }
}

/// Collects the children that have ended, and tells whether the kernel says that none is left.
pub fn reap() -> io::Result<bool> {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return Ok(false),
            Err(Errno::CHILD) => return Ok(true),
            Err(errno) => return Err(errno.into()),
        }
    }
}

/// Returns once all have died, and so have handed their own children to the launcher.
fn kill(children: &[Pid]) -> io::Result<()> {
    for &child in children {
        process::kill_process(child, Signal::KILL)?;
    }
    for &child in children {
        retry_on_intr(|| process::waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT))?;
    }
    Ok(())
}

fn children() -> io::Result<Vec<Pid>> {
    let launcher = process::getpid();
    let mut children = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let entry = entry?;
        let Some(pid) = entry.file_name().to_str().and_then(parse_pid) else { continue };
        // Other processes come and go during the search; the launcher's children cannot go.
        if fs::read(entry.path().join("stat")).is_ok_and(|stat| parent(&stat) == Some(launcher)) {
            children.push(pid);
        }
    }
    Ok(children)
}

/// Reads `pid (name) state parent ...`, in which a process chooses the bytes of its own name.
fn parent(stat: &[u8]) -> Option<Pid> {
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    parse_pid(str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?)
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_cannot_hide_its_parent_behind_its_name() {
        assert_eq!(parent(b"7 (\xff) S 1 \n) S 42 7 7 0"), Pid::from_raw(42));
    }
}
