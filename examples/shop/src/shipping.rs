//! The shipping agent: a carrier for an order's country.
//!
//! It reads the same table as the pricing agent but another column, so a change to `amount` spares it.

use std::sync::LazyLock;

use anyhow::Result;
use glassbox_sdk::{Agent, Evidence, Recorder};
use serde::Serialize;

use crate::orders::{ORDERS, Ticket, Warehouse};

pub const ID: &str = "shipping_agent";

static AGENT: LazyLock<Agent> =
    LazyLock::new(|| Agent::new(ID, "checkout").pinned(env!("CARGO_PKG_VERSION"), include_str!("shipping.rs")));

#[derive(Serialize)]
pub struct Shipment {
    #[serde(flatten)]
    ticket: Ticket,
    pub carrier: &'static str,
}

pub fn run_id(ticket: &Ticket) -> String {
    format!("ship-{}", ticket.order)
}

pub fn run(recorder: &Recorder, warehouse: &Warehouse, ticket: Ticket) -> Result<Shipment> {
    let run = recorder.start(&AGENT, run_id(&ticket), &ticket)?;
    let country = Evidence::field(&ORDERS, "country").complete();
    let carrier = match &*run.read(&country, || warehouse.order(&ticket).map(|order| order.country.clone()))? {
        "DE" => "van",
        "AT" | "BE" | "FR" | "NL" | "PL" => "rail",
        _ => "air",
    };
    let shipment = Shipment { ticket, carrier };
    run.finish(&shipment)?;
    Ok(shipment)
}
