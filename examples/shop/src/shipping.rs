//! The shipping agent: a carrier for an order's country.
//!
//! It reads the same table as the pricing agent but another column, so a change to `amount` spares it.

use std::sync::LazyLock;

use anyhow::Result;
use glassbox_sdk::{Agent, Evidence, Recorder, replay::Request};
use serde::Serialize;

use crate::orders::{ORDERS, Order, Ticket};

pub const ID: &str = "shipping_agent";

static AGENT: LazyLock<Agent> =
    LazyLock::new(|| Agent::new(ID, "checkout").pinned(env!("CARGO_PKG_VERSION"), include_str!("shipping.rs")));

#[derive(Serialize)]
pub struct Shipment {
    #[serde(flatten)]
    ticket: Ticket,
    pub carrier: &'static str,
}

fn decide(ticket: Ticket, country: &str) -> Shipment {
    let carrier = match country {
        "DE" => "van",
        "AT" | "BE" | "FR" | "NL" | "PL" => "rail",
        _ => "air",
    };
    Shipment { ticket, carrier }
}

pub fn run_id(order: &Order) -> String {
    format!("ship-{}", order.id)
}

pub fn run(recorder: &Recorder, order: &Order) -> Result<Shipment> {
    let ticket = order.ticket();
    let run = recorder.start(&AGENT, run_id(order), &ticket)?;
    run.observe(&Evidence::field(&ORDERS, "country").complete(), &order.country)?;
    let shipment = decide(ticket, &order.country);
    run.finish(&shipment)?;
    Ok(shipment)
}

pub fn replay(request: &Request) -> Result<Shipment> {
    Ok(decide(request.input()?, &request.field::<String>(&ORDERS, "country")?))
}
