//! Nothing passes from one decision to the next, and nothing outside the session is harmed.

use std::{fs, path::Path};

use crate::fixture::{Sandbox, Session, shell};

#[test]
fn daemons_die_with_their_decision_and_bystanders_do_not() {
    let mut session = Session::start(&shell());
    let mut bystander = session.sandbox.unprivileged("sleep").arg("60").spawn().unwrap();

    // The daemon has a session and a child of its own, and keeps the decision's output open.
    let daemon = r#"mkfifo tmp/pids; (setsid sh -c 'sleep 60 & echo "[$$,$!]" > tmp/pids; wait' &); cat tmp/pids"#;
    let pids: [u32; 2] = serde_json::from_str(&session.ask(daemon).unwrap()).unwrap();

    assert!(pids.iter().all(|pid| !Path::new(&format!("/proc/{pid}")).exists()));
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[test]
fn a_process_that_keeps_changing_its_id_is_caught() {
    let mut session = Session::start(&shell());
    let hop = r#"hop() { echo "$1" > hops; [ "$1" -lt 400 ] && { sleep 0.01; hop $(($1 + 1)) & }; }"#;
    assert_eq!(session.ask(&format!("{hop}; hop 0; sleep 0.1; echo 1")).unwrap(), "1");
    let compare = r#"before=$(cat hops); sleep 0.3; [ "$before" = "$(cat hops)" ] && echo true"#;
    assert_eq!(session.ask(compare).unwrap(), "true");
}

#[test]
fn the_next_decision_finds_scratch_space_empty() {
    let mut session = Session::start(&shell());
    let litter = "echo secret > termination-log && cd $TMPDIR && mkdir -p a/b && echo secret | tee .c > a/b/d \
                  && chmod 0 a/b a . && echo 1";
    assert_eq!(session.ask(litter).unwrap(), "1");
    assert_eq!(
        session.ask(r#"ls -A $TMPDIR && cat termination-log && touch $TMPDIR/e && echo '"empty"'"#).unwrap(),
        r#""empty""#
    );
}

#[test]
fn emptying_follows_no_link() {
    let mut session = Session::start(&shell());
    assert_eq!(session.ask("mkdir outside && touch outside/kept && ln -s ../outside tmp/link && echo 1").unwrap(), "1");
    assert_eq!(fs::read_dir(session.sandbox.path("tmp")).unwrap().count(), 0);
    assert!(session.sandbox.path("outside/kept").exists());
}

#[test]
fn scratch_space_that_cannot_be_emptied_ends_the_session_unanswered() {
    let mut session = Session::start(&shell());
    assert!(session.send("mkdir outside && touch outside/kept && rmdir tmp && ln -s outside tmp && echo 1").is_none());
    assert!(session.sandbox.path("outside/kept").exists());
    assert_eq!(session.end().status.code(), Some(1));
}

#[test]
fn scratch_space_that_is_in_use_is_refused_and_left_alone() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("tmp/precious"), "").unwrap();
    let output = sandbox.launcher(&shell()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).ends_with("tmp is not empty\n"));
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(sandbox.path("tmp/precious").exists());
}
