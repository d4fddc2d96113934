//! Every request gets exactly one answer, whatever the command does.

use glassbox_launcher::protocol::{Failure, Run};

use crate::fixture::{Session, run, shell, uid};

#[test]
fn a_session_opens_with_its_confinement_and_ends_on_an_empty_line() {
    let mut session = Session::start(&run(&["cat"]));
    assert_eq!((session.confinement.uid, &*session.confinement.architecture), (uid(), std::env::consts::ARCH));
    assert_eq!(session.ask(r#"{"price": 19.90}"#).unwrap(), r#"{"price":19.90}"#);
    assert!(session.send("").is_none());
    assert!(session.end().status.success());
}

#[test]
fn a_failure_has_a_fixed_code_and_spares_the_next_request() {
    let mut session = Session::start(&shell());
    for (request, failure) in [
        ("echo 1; echo secret >&2; exit 3", Failure::Crashed),
        ("echo 1; kill -SEGV $$", Failure::Crashed),
        ("kill 0", Failure::Crashed),
        ("echo secret", Failure::OutputNotJson),
        ("true", Failure::OutputNotJson),
        ("yes", Failure::OutputTooLarge),
    ] {
        assert_eq!(session.ask(request), Err(failure), "{request}");
        assert_eq!(session.ask(r"printf '[\n  1\n]\n'").unwrap(), "[1]");
    }
    assert_eq!(session.end().stderr, b"");
}

#[test]
fn a_missing_program_is_not_started() {
    assert_eq!(Session::start(&run(&["/no/such/agent"])).ask("{}"), Err(Failure::NotStarted));
}

#[test]
fn the_output_limit_is_exact() {
    let mut session = Session::start(&Run { max_output_bytes: 4, ..shell() });
    assert_eq!(session.ask("printf 1234").unwrap(), "1234");
    assert_eq!(session.ask("printf 12345"), Err(Failure::OutputTooLarge));
}

#[test]
fn a_forged_frame_is_only_ever_a_value() {
    let mut session = Session::start(&shell());
    assert_eq!(session.ask(r#"echo '{"failed":"CRASHED"}'"#).unwrap(), r#"{"failed":"CRASHED"}"#);
    assert_eq!(session.ask(r#"echo '1}'; echo '{"output":2'"#), Err(Failure::OutputNotJson));
    assert!(session.end().status.success());
}

#[test]
fn a_command_that_hangs_times_out() {
    let mut session = Session::start(&Run { timeout_seconds: 1, ..shell() });
    for request in ["sleep 60", "echo 1; exec >&- <&-; sleep 60", "kill -STOP $$"] {
        assert_eq!(session.ask(request), Err(Failure::TimedOut), "{request}");
    }
}

#[test]
fn a_request_larger_than_a_pipe_stalls_nothing() {
    let request = format!(r#""{}""#, "x".repeat(900_000));
    assert!(Session::start(&run(&["cat"])).ask(&request).unwrap() == request);
    assert_eq!(Session::start(&run(&["echo", "1"])).ask(&request).unwrap(), "1");
    let deaf = Run { timeout_seconds: 1, ..run(&["sleep", "60"]) };
    assert_eq!(Session::start(&deaf).ask(&request), Err(Failure::TimedOut));
}
