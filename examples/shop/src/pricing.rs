//! The pricing agent: an order's amount, plus tax.
//!
//! [`run`] is the whole agent, in production and in a replay alike. In a replay its tool is not run: the call
//! is answered with what it returned before, or with the correction.

use std::sync::LazyLock;

use anyhow::Result;
use glassbox_sdk::{Agent, Call, Effect, Evidence, Recorder, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    money::Euros,
    orders::{ORDERS, Ticket, Warehouse},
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

pub fn run_id(ticket: &Ticket) -> String {
    format!("price-{}", ticket.order)
}

pub fn run(recorder: &Recorder, warehouse: &Warehouse, ticket: Ticket) -> Result<Quote> {
    let run = recorder.start(&AGENT, run_id(&ticket), &ticket)?;
    let amount = run.call(&READ_AMOUNT, &ticket)?.perform(|call| read_amount(call, warehouse, &ticket))?;
    match Euros::read(&amount) {
        Ok(amount) => {
            let quote = Quote { ticket, price: amount.plus_percent(TAX_PERCENT).to_string() };
            run.finish(&quote)?;
            Ok(quote)
        }
        Err(error) => {
            run.fail(&error);
            Err(error.into())
        }
    }
}

/// The agent's one tool.
fn read_amount(call: &Call, warehouse: &Warehouse, ticket: &Ticket) -> Result<Value> {
    let amount = &warehouse.order(ticket)?.amount;
    // `complete` vouches that no other column was read, so changes to the others spare this decision.
    call.observe(&Evidence::field(&ORDERS, "amount").complete(), amount)?;
    Ok(amount.clone())
}
