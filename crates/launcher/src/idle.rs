//! The first process of a pod, which keeps it alive while the host runs a session beside it.

use std::io;

use nix::{
    sys::signal::{SigSet, Signal},
    unistd::alarm,
};

use crate::descendants;

/// Reaps orphans until `SIGTERM` arrives or `seconds` have passed.
pub fn wait(seconds: u32) -> io::Result<()> {
    // The kernel discards a signal for the first process of a namespace unless it is handled or blocked.
    let signals = SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGALRM]);
    signals.thread_block()?;
    alarm::set(seconds);
    loop {
        descendants::reap()?;
        if signals.wait()? != Signal::SIGCHLD {
            return Ok(());
        }
    }
}
