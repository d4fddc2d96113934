//! The pricing agent: an order's amount, plus tax.
//!
//! [`decide`] is the decision, a plain function of its input and evidence. [`run`] feeds it from the
//! warehouse and records what it read. [`replay`] feeds it from a replay request.

use std::sync::LazyLock;

use anyhow::Result;
use glassbox_sdk::{Agent, Effect, Evidence, Recorder, Run, Tool, replay::Request};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    money::{Euros, NotAnAmount},
    orders::{ORDERS, Order, Ticket},
};

pub const ID: &str = "pricing_agent";
const TAX_PERCENT: u64 = 19;

// Pins say exactly which code decided. Without them a decision can be recalled, but not replayed.
const VERSION: &str = env!("CARGO_PKG_VERSION");
const SOURCE: &str = concat!(include_str!("pricing.rs"), include_str!("money.rs"));

static AGENT: LazyLock<Agent> = LazyLock::new(|| Agent::new(ID, "checkout").pinned(VERSION, SOURCE));

static READ_AMOUNT: LazyLock<Tool> = LazyLock::new(|| {
    let schema = json!({"type": "object", "properties": {"order": {"type": "string"}, "note": {"type": "string"}}});
    Tool::new("read_amount", Effect::ReadOnly).pinned(VERSION, SOURCE, &schema)
});

#[derive(Serialize)]
pub struct Quote {
    #[serde(flatten)]
    ticket: Ticket,
    pub price: String,
}

fn decide(ticket: Ticket, amount: &Value) -> Result<Quote, NotAnAmount> {
    Ok(Quote { ticket, price: Euros::read(amount)?.plus_percent(TAX_PERCENT).to_string() })
}

pub fn run_id(order: &Order) -> String {
    format!("price-{}", order.id)
}

pub fn run(recorder: &Recorder, order: &Order) -> Result<Quote> {
    let ticket = order.ticket();
    let run = recorder.start(&AGENT, run_id(order), &ticket)?;
    let amount = read_amount(&run, &ticket, order)?;
    match decide(ticket, amount) {
        Ok(quote) => {
            run.finish(&quote)?;
            Ok(quote)
        }
        Err(error) => {
            run.fail(&error);
            Err(error.into())
        }
    }
}

/// The agent's one tool. A real one would query the warehouse for the row.
fn read_amount<'a>(run: &Run, ticket: &Ticket, row: &'a Order) -> Result<&'a Value> {
    let call = run.call(&READ_AMOUNT, ticket)?;
    // `complete` vouches that no other column was read, so changes to the others spare this decision.
    call.observe(&Evidence::field(&ORDERS, "amount").complete(), &row.amount)?;
    call.finish(&json!({"ticket": ticket, "amount": row.amount}))?;
    Ok(&row.amount)
}

pub fn replay(request: &Request) -> Result<Quote> {
    Ok(decide(request.input()?, &request.field(&ORDERS, "amount")?)?)
}
