//! The warehouse's `orders` table, for which a JSON file stands in.

use std::{collections::HashMap, sync::LazyLock};

use anyhow::{Context, Result};
use glassbox_sdk::Urn;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The table's name in the catalog.
pub static ORDERS: LazyLock<Urn> = LazyLock::new(|| {
    "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)".parse().expect("the URN is well formed")
});

/// A row of the table.
#[derive(Deserialize)]
pub struct Order {
    pub id: String,
    /// An integer before the warehouse retypes it, and a string after.
    pub amount: Value,
    pub country: String,
    pub note: String,
}

/// What the checkout asks an agent about: a run's input. The agent looks up the rest, as evidence.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub order: String,
    pub note: String,
}

impl Order {
    pub fn ticket(&self) -> Ticket {
        Ticket { order: self.id.clone(), note: self.note.clone() }
    }
}

/// The table, by order. A replay has no network, and so an empty one.
#[derive(Default)]
pub struct Warehouse<'a>(HashMap<&'a str, &'a Order>);

impl<'a> Warehouse<'a> {
    pub fn new(orders: &'a [Order]) -> Self {
        Self(orders.iter().map(|order| (&*order.id, order)).collect())
    }

    pub fn order(&self, ticket: &Ticket) -> Result<&Order> {
        self.0.get(&*ticket.order).copied().context("there is no such order")
    }
}
