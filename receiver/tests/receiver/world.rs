//! A catalog, a database and a receiver, and ways to look at them.

use std::time::Duration;

use glassbox_dbom::ReceiptId;
use glassbox_receiver::Limits;
use glassbox_service::Guard;
use glassbox_state::{Decision, Filter};
use glassbox_test_rig::spans::TestSpan;
use glassbox_test_rig::{Answer, Exporter, Replica, Site, shop};
use glassbox_test_support::{Database, Engine};
use serde_json::Value;

pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");

pub struct World {
    pub replica: Replica,
    pub site: Site,
    pub database: Database,
}

impl World {
    pub async fn new(engine: Engine) -> Self {
        Self::with(engine, Guard::OPEN, Limits::default()).await
    }

    pub async fn with(engine: Engine, guard: Guard, limits: Limits) -> Self {
        let (site, database) = (shop::site().await.unwrap(), Database::new(engine).await);
        let replica = site.replica(database.open().await, shop::config(""), guard, limits).await.unwrap();
        Self { replica, site, database }
    }

    /// Another receiver on the same database, as after a restart.
    pub async fn another(&self) -> Replica {
        self.site.replica(self.database.open().await, shop::config(""), Guard::OPEN, Limits::default()).await.unwrap()
    }

    pub fn exporter(&self) -> &Exporter {
        &self.replica.exporter
    }

    pub async fn post(&self, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Answer {
        self.exporter().post("/v1/traces", headers, body.into()).await.unwrap()
    }

    /// Sends spans, all of which must be taken.
    pub async fn send(&self, spans: &[TestSpan]) {
        let answer = self.exporter().send(spans).await.unwrap();
        assert!(answer.is_full_success(), "{}", answer.text());
    }

    /// Sends spans, some of which must be refused. Returns how many, and why.
    pub async fn refused(&self, spans: &[TestSpan]) -> (usize, String) {
        let answer = self.exporter().send(spans).await.unwrap();
        assert_eq!(answer.status, 200, "{}", answer.text());
        let partial = &serde_json::from_slice::<Value>(&answer.body).unwrap()["partialSuccess"];
        let text = |member: &str| partial[member].as_str().expect("something is refused").to_owned();
        (text("rejectedSpans").parse().unwrap(), text("errorMessage"))
    }

    pub async fn receipt_ids(&self) -> Vec<ReceiptId> {
        self.replica.receipts().await.unwrap().iter().map(glassbox_dbom::Receipt::id).collect()
    }

    /// The agent's one decision.
    pub async fn decision(&self, agent: &str) -> Decision {
        let filter = Filter { agent: Some(agent.parse().unwrap()), ..Filter::default() };
        let mut decisions = self.replica.store.search(&filter, None, 10).await.unwrap().items;
        assert_eq!(decisions.len(), 1, "{agent}");
        decisions.remove(0)
    }

    /// Lets the staging time pass.
    pub async fn expire(&self) {
        let quiet = self.replica.store.quiet_traces(Duration::ZERO, None, 100).await.unwrap();
        self.replica.store.expire(&quiet).await.unwrap();
    }

    /// The codes of the recorded refusals.
    pub async fn refusal_codes(&self) -> Vec<String> {
        self.replica.store.refusals(None, 100).await.unwrap().into_iter().map(|refusal| refusal.code).collect()
    }
}
