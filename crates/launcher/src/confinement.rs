//! The restrictions that the launcher puts on itself, and so on all that it starts.
//!
//! None needs a privilege, and none can be lifted by a descendant. If any one cannot be put in place,
//! nothing runs.

use std::{fs, io, os::fd::RawFd, thread};

use glassbox_launcher::protocol::Confinement;
use rustix::{
    process::{self, DumpableBehavior, Resource, Rlimit},
    thread::{CapabilitySet, CapabilitySets},
};

use crate::filter;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("refusing to run as root")]
    Root,
    #[error("/proc does not show this process, so descendants could not be found")]
    ForeignProc,
    #[error("cannot {0}: {1}")]
    Denied(&'static str, io::Error),
    #[error("cannot install the system call filter: {0}")]
    Filter(#[from] seccompiler::Error),
}

/// Confines the calling process, which must have a single thread.
pub fn enter() -> Result<Confinement, Error> {
    // An undumpable process cannot be traced, and its /proc entries belong to root. That keeps the
    // launcher's pipes to the host, and the requests in its memory, from processes of the same user.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(cannot("become untraceable"))?;
    if process::getuid().is_root() || process::geteuid().is_root() {
        return Err(Error::Root);
    }
    let pid = process::getpid();
    if !fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == pid.as_raw_pid().to_string().as_str()) {
        return Err(Error::ForeignProc);
    }
    close_inherited_descriptors().map_err(|error| Error::Denied("close inherited descriptors", error))?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
        .map_err(cannot("drop capabilities"))?;
    rustix::thread::set_no_new_privs(true).map_err(cannot("give up new privileges"))?;
    // One byte is too small for a core file and, unlike zero, also stops a dump piped to the node's crash handler.
    lower(Resource::Core, 1).map_err(cannot("turn off core dumps"))?;
    process::set_child_subreaper(Some(pid)).map_err(cannot("adopt orphans"))?;
    filter::install()?;
    Ok(Confinement { architecture: std::env::consts::ARCH.to_owned(), uid: process::getuid().as_raw() })
}

/// A descriptor that the launcher's parent left open, a socket perhaps, would pass on to every decision.
fn close_inherited_descriptors() -> io::Result<()> {
    let names: Vec<_> =
        fs::read_dir("/proc/self/fd")?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    let descriptors = names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok());
    for descriptor in descriptors.filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // Linux frees the descriptor even when it reports an error, and the listing's own is closed already.
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}

/// Leaves room for `room` more processes and threads.
///
/// The kernel counts them for each user across the whole node, other containers included, so a plain
/// limit could be spent before the first request. The limit is therefore set that far above the present
/// count. It always stops a fork bomb. It is exact only while the user's other processes hold steady:
/// give each container a user of its own, or a cgroup limit too, where that matters.
pub fn limit_processes(room: u32) -> Result<(), Error> {
    let limit = tasks_of_this_user().and_then(|count| lower(Resource::Nproc, count + u64::from(room)));
    limit.map_err(cannot("limit processes"))
}

/// A container cannot see the count, but can bisect for the lowest limit that lets a thread start.
fn tasks_of_this_user() -> rustix::io::Result<u64> {
    const PID_MAX_LIMIT: u64 = 1 << 22;
    let maximum = process::getrlimit(Resource::Nproc).maximum;
    let (mut refused, mut allowed) = (0, maximum.unwrap_or(u64::MAX).min(PID_MAX_LIMIT));
    while allowed - refused > 1 {
        let trial = refused.midpoint(allowed);
        process::setrlimit(Resource::Nproc, Rlimit { current: Some(trial), maximum })?;
        if thread::Builder::new().spawn(|| ()).is_ok_and(|thread| thread.join().is_ok()) {
            allowed = trial;
        } else {
            refused = trial;
        }
    }
    Ok(refused)
}

/// Sets the hard limit too, so that no descendant can raise it again.
fn lower(resource: Resource, limit: u64) -> rustix::io::Result<()> {
    let limit = Some(process::getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    process::setrlimit(resource, Rlimit { current: limit, maximum: limit })
}

fn cannot(step: &'static str) -> impl Fn(rustix::io::Errno) -> Error {
    move |errno| Error::Denied(step, errno.into())
}
