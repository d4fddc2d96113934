use std::process::ExitCode;

use serde_json::{Value, json};

use crate::{Agent, Digester, Effect, Error, Evidence, Model, Recorder, Replay, Run, Tool, Urn};

const ORDERS: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)";

fn amount() -> Evidence {
    Evidence::field(&ORDERS.parse::<Urn>().unwrap(), "amount")
}

fn call(kind: &str, name: &str, arguments: &Value, result: &Value) -> Value {
    json!({"kind": kind, "name": name, "arguments": Digester::PLAIN.digest(arguments), "result": result})
}

fn lookup(run: &Run, order: u32) -> Result<Value, Error> {
    run.call(&Tool::new("lookup", Effect::ReadOnly), &order)?.perform(|_| unreachable!("a replay runs no tool"))
}

/// The exit status and the output of an agent that reads an amount, corrected to 12, and then does `rest`.
fn replay(calls: &[Value], rest: impl FnOnce(&Run, u32) -> Result<Value, Error>) -> (ExitCode, String) {
    replay_whole(calls, |recorder| {
        let run = recorder.start(&Agent::new("pricer", "checkout"), "run", &())?;
        let output = rest(&run, run.read(&amount(), || Err(Error::NotJson))?)?;
        run.finish(&output)
    })
}

fn replay_whole(calls: &[Value], agent: impl FnOnce(&Recorder) -> Result<(), Error>) -> (ExitCode, String) {
    let evidence = json!([{"id": "e0", "asset": ORDERS, "field": "amount", "value": 12, "corrected": true}]);
    let request = json!({"protocol": "glassbox.replay.v1", "agent": "pricer", "input": null, "evidence": evidence, "calls": calls});
    let (replay, mut printed) = (Replay::read(request.to_string().as_bytes()).unwrap(), Vec::new());
    let _reported = agent(replay.recorder());
    (replay.report(&mut printed), String::from_utf8(printed).unwrap())
}

fn no_answer() -> (ExitCode, String) {
    (69.into(), String::new())
}

#[test]
fn equal_calls_are_answered_in_order_and_null_is_an_answer() {
    let (first, second) =
        (call("tool", "lookup", &json!(1), &json!(null)), call("tool", "lookup", &json!(1), &json!("b")));
    let calls = [first, call("model", "gpt", &json!("12?"), &json!("yes")), second];
    let outcome = replay(&calls, |run, amount| {
        let answer: Value = run.chat(&Model::new("gpt"), &format!("{amount}?"))?.perform(|_| Err(Error::NotJson))?;
        Ok(json!([lookup(run, 1)?, lookup(run, 1)?, answer]))
    });
    assert_eq!(outcome, (ExitCode::SUCCESS, r#"[null,"b","yes"]"#.to_owned()));
}

#[test]
fn a_call_with_no_answer_spoils_the_replay_even_if_the_agent_goes_on() {
    let calls = [call("tool", "lookup", &json!(10), &json!("a"))];
    assert_eq!(replay(&calls, lookup), no_answer());
    assert_eq!(replay(&calls, |run, amount| Ok(lookup(run, amount).unwrap_or_default())), no_answer());
    assert_eq!(replay(&calls, |run, _| lookup(run, 10).and(lookup(run, 10))), no_answer());
}

#[test]
fn work_that_the_agent_does_itself_must_come_to_the_recorded_result() {
    let by_hand = |result: &'static str| {
        replay(&[call("tool", "lookup", &json!(1), &json!("a"))], |run, _| {
            let _ignored = run.call(&Tool::new("lookup", Effect::ReadOnly), &1)?.finish(&result);
            Ok(result.into())
        })
    };
    assert_eq!((by_hand("a").0, by_hand("b")), (ExitCode::SUCCESS, no_answer()));
}

#[test]
fn a_correction_cannot_be_got_round() {
    let observing = |value: Option<u32>| {
        replay_whole(&[], |recorder| {
            let run = recorder.start(&Agent::new("pricer", "checkout"), "run", &())?;
            let _ignored = value.map(|value| run.observe(&amount(), &value));
            run.finish(&value)
        })
    };
    assert_eq!(
        [Some(12), Some(10), None].map(observing),
        [(ExitCode::SUCCESS, "12".to_owned()), no_answer(), no_answer()]
    );
}

#[test]
fn the_output_of_a_sub_agent_is_not_taken_for_the_decision() {
    let outcome = replay(&[], |run, amount| {
        run.start_child(&Agent::new("helper", "checkout"), "child", &())?.finish(&amount)?;
        Err(Error::NotJson)
    });
    assert_eq!(outcome, (ExitCode::FAILURE, String::new()));
}

#[test]
fn another_protocol_is_refused() {
    let request = json!({"protocol": "glassbox.replay.v2", "agent": "pricer", "input": 1, "evidence": [], "calls": []});
    assert!(matches!(Replay::read(request.to_string().as_bytes()), Err(Error::NotARequest)));
}
