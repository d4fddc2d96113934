//! The seccomp filter: the system calls by which a replay could reach out, or leave something behind.
//!
//! It is a deny list, stacked on the container runtime's own allow list, because the replayed code may
//! be in any language. A denied call fails with `EPERM`; one made through another ABI, where the numbers
//! mean something else, kills the process.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

/// Newer than the `libc` crate, and the same on every architecture.
const SYS_SETXATTRAT: c_long = 463;

const NETWORK: &[c_long] = &[libc::SYS_socket, libc::SYS_connect, libc::SYS_bind, libc::SYS_listen];

/// A ring opens sockets without a system call that seccomp would see.
const IO_URING: &[c_long] = &[libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];

const OTHER_PROCESSES: &[c_long] =
    &[libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_pidfd_getfd];

/// Kernel objects that outlive a process and are not files in scratch space.
const LASTING_STATE: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
];

pub fn install() -> Result<(), seccompiler::Error> {
    seccompiler::apply_filter(&program()?)
}

fn program() -> Result<BpfProgram, BackendError> {
    let denied = [NETWORK, IO_URING, OTHER_PROCESSES, LASTING_STATE].concat();
    let mut rules: BTreeMap<_, _> = denied.into_iter().map(|call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_socketpair, addressable_pairs()?);
    let deny = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, deny, std::env::consts::ARCH.try_into()?)?;
    Ok([&KILL_X32[..], &BpfProgram::try_from(filter)?].concat())
}

/// Language runtimes need socket pairs, and a Unix stream pair reaches only its other end. Either end of
/// a datagram pair, which a raw one also is, can send to any address.
fn addressable_pairs() -> Result<Vec<SeccompRule>, BackendError> {
    const WITHOUT_FLAGS: SeccompCmpOp = SeccompCmpOp::MaskedEq(0xf);
    let (domain, kind) = (0, 1);
    [
        (domain, SeccompCmpOp::Ne, libc::AF_UNIX),
        (kind, WITHOUT_FLAGS, libc::SOCK_DGRAM),
        (kind, WITHOUT_FLAGS, libc::SOCK_RAW),
    ]
    .into_iter()
    .map(|(argument, comparison, value)| {
        let value = value.cast_unsigned().into();
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?])
    })
    .collect()
}

/// `seccompiler` checks the architecture, but x32 calls carry that of x86-64 and differ only by a high
/// bit in their number, which would take them past every rule.
const KILL_X32: [sock_filter; 3] = {
    const LOAD_WORD: u16 = 0x20;
    const JUMP_IF_AT_LEAST: u16 = 0x35;
    const RETURN: u16 = 0x06;
    const CALL_NUMBER_OFFSET: u32 = 0;
    const X32_BIT: u32 = 0x4000_0000;
    [
        sock_filter { code: LOAD_WORD, jt: 0, jf: 0, k: CALL_NUMBER_OFFSET },
        sock_filter { code: JUMP_IF_AT_LEAST, jt: 0, jf: 1, k: X32_BIT },
        sock_filter { code: RETURN, jt: 0, jf: 0, k: libc::SECCOMP_RET_KILL_PROCESS },
    ]
};
