//! What a command cannot reach.

use std::{
    io::ErrorKind,
    net::TcpListener,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use glassbox_launcher::protocol::Run;
use rustix::process::getuid;

use crate::fixture::{BUILT, PATH, Sandbox, Session, python, shell, uid};

const DENIED: &str = r#""EPERM""#;

#[test]
fn a_listener_that_is_reachable_outside_is_not_reachable_inside() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect = format!("socket.create_connection(('127.0.0.1', {}))", listener.local_addr().unwrap().port());

    let mut session = Session::start(&python());
    assert_eq!(session.ask(&connect).unwrap(), DENIED);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let unconfined =
        session.sandbox.unprivileged("python3").arg("-c").arg(format!("import socket; {connect}")).status();
    assert!(unconfined.unwrap().success());
    listener.accept().unwrap();
}

#[test]
fn no_socket_that_takes_an_address_can_be_made() {
    let mut session = Session::start(&python());
    for request in [
        "socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)",
        "socket.socket(socket.AF_UNIX)",
        "socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)",
        "socket.socketpair(socket.AF_UNIX, socket.SOCK_RAW)",
        "socket.socketpair(socket.AF_INET)",
    ] {
        assert_eq!(session.ask(request).unwrap(), DENIED, "{request}");
    }
}

#[test]
fn an_event_loop_still_gets_its_socket_pair() {
    let request = "(lambda asyncio: asyncio.run(asyncio.to_thread(int, '7')))(__import__('asyncio'))";
    assert_eq!(Session::start(&python()).ask(request).unwrap(), "7");
}

#[test]
fn side_doors_are_shut() {
    let mut session = Session::start(&python());
    // Unfiltered, these arguments would do nothing and fail with another error, or succeed.
    for call in [
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
        libc::SYS_process_vm_readv,
        libc::SYS_pidfd_getfd,
        libc::SYS_shmget,
        libc::SYS_msgget,
        libc::SYS_semget,
        libc::SYS_mq_open,
        libc::SYS_add_key,
        libc::SYS_fsetxattr,
    ] {
        assert_eq!(session.ask(&format!("syscall({call}, -1, 0, 0, 0, 0, 0)")).unwrap(), DENIED, "call {call}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_call_through_the_x32_abi_is_fatal() {
    let request = format!("syscall(0x40000000 + {})", libc::SYS_getpid);
    assert_eq!(Session::start(&python()).ask(&request), Err(glassbox_launcher::protocol::Failure::Crashed));
}

#[test]
fn the_launchers_pipes_and_memory_are_closed_to_the_command() {
    let mut session = Session::start(&python());
    for (entry, mode) in [("fd/0", "r"), ("fd/1", "w"), ("mem", "r"), ("environ", "r")] {
        let request = format!("open(f'/proc/{{os.getppid()}}/{entry}', '{mode}')");
        assert_eq!(session.ask(&request).unwrap(), r#""EACCES""#, "{entry}");
    }
}

#[test]
fn the_command_inherits_no_descriptor() {
    let mut session = Session::start_with(&python(), |launcher| {
        let mut careless_parent = Command::new("sh");
        careless_parent.args(["-c", r#"exec "$@" 7</dev/null"#, "sh"]).arg(launcher.get_program());
        careless_parent.args(launcher.get_args()).current_dir("/").env("PATH", PATH).uid(uid());
        *launcher = careless_parent;
    });
    // The fourth is the listing's own.
    assert_eq!(session.ask("os.listdir('/proc/self/fd')").unwrap(), r#"["0","1","2","3"]"#);
}

#[test]
fn the_command_gains_no_privileges_and_dumps_no_core() {
    let mut session = Session::start(&python());
    assert_eq!(session.ask(r"'NoNewPrivs:\t1\n' in open('/proc/self/status')").unwrap(), "true");
    assert_eq!(session.ask("0 <= resource.getrlimit(resource.RLIMIT_CORE)[1] <= 1").unwrap(), "true");
}

#[test]
fn forking_stops_at_the_ceiling() {
    // Other tests' processes count against a shared user, so root takes one that nothing else has.
    let (alone, room) = if getuid().is_root() { (true, 8) } else { (false, 128) };
    let mut session = Session::start_with(&Run { max_processes: room, ..python() }, |command| {
        if alone {
            command.uid(64_999);
        }
    });
    let fork = |count| format!("len([os.fork() or os.execvp('sleep', ['sleep', '60']) for _ in range({count})])");
    assert_eq!(session.ask(&fork(room * 3)).unwrap(), r#""EAGAIN""#);
    assert_eq!(session.ask(&fork(6)).unwrap(), "6");
}

#[test]
fn root_is_refused() {
    let sandbox = Sandbox::new();
    // A user namespace makes anyone root, as far as the launcher can tell.
    let mut command = Command::new(if getuid().is_root() { "env" } else { "unshare" });
    command.args((!getuid().is_root()).then_some("--map-root-user")).arg(BUILT);
    let output = command.args(sandbox.launcher(&shell()).get_args()).stdin(Stdio::null()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "glassbox-launcher: refusing to run as root\n");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}
