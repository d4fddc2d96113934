use std::time::Duration;

use glassbox_catalog::{Catalog, Subscription};
use glassbox_control::{assess_next, observe, survey_next};
use glassbox_datahub::changelog::{Decoder, Event, Record};
use glassbox_datahub::{Client, Endpoint, Write, http_client};
use glassbox_dbom::{ReceiptId, Urn};
use glassbox_materiality::{Reason, State};
use glassbox_publisher::Publisher;
use glassbox_state::{Campaign, Due, Duty, Store};
use glassbox_test_support::{Database, Decision, Engine, dataset};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// A catalog and a control plane, whose workers run only when they are told to.
pub struct World {
    pub publisher: Publisher,
    pub url: String,
    log: Subscription,
    decoder: Decoder,
    pub database: Database,
}

pub async fn serve(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

impl World {
    /// A world with the table `orders (amount, country)`.
    pub async fn new(engine: Engine) -> Self {
        Self::behind(engine, |catalog| catalog).await
    }

    /// The same, with something between GlassBox and the catalog.
    pub async fn behind(engine: Engine, proxy: impl FnOnce(axum::Router) -> axum::Router) -> Self {
        let (database, catalog) = (Database::new(engine).await, Catalog::in_memory());
        let url = serve(proxy(catalog.router())).await;
        let client = Client::new(Endpoint::new(&url.parse().unwrap(), None).unwrap());
        let decoder = Decoder::new(client.schema_registry());
        let publisher = Publisher::new(database.open().await, client, Duration::from_mins(1));
        let world = Self { publisher, url, log: catalog.subscribe("test"), decoder, database };
        world.write(&dataset("orders"), "schemaMetadata", schema(&[("amount", "int"), ("country", "text")])).await;
        world
    }

    pub fn store(&self) -> &Store {
        self.publisher.store()
    }

    pub async fn write(&self, urn: &Urn, aspect: &'static str, value: Value) {
        // Each write gets a millisecond of its own.
        tokio::time::sleep(Duration::from_millis(2)).await;
        self.publisher.datahub().upsert(&[Write { urn: urn.clone(), aspect, value, if_version: None }]).await.unwrap();
    }

    /// Deletes an entity, or with `/aspect` one aspect of it.
    pub async fn delete(&self, urn: &Urn, aspect: &str) {
        let url = format!("{}/openapi/v3/entity/{}/{urn}{aspect}", self.url, urn.entity_type());
        http_client().unwrap().delete(url).send().await.unwrap().error_for_status().unwrap();
    }

    /// The catalog lists incidents on their assets late, and in order. So once a new one is listed, all are.
    pub async fn await_the_incident_hook(&self) {
        let marker = dataset("marker");
        self.write(&urn("urn:li:incident:marker"), "incidentInfo", incident("OPERATIONAL", "ACTIVE", &marker)).await;
        while self.read(&marker, "incidentsSummary").await.is_null() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub async fn read(&self, urn: &Urn, aspect: &str) -> Value {
        let found = self.publisher.datahub().read(&[urn], &[aspect]).await.unwrap();
        glassbox_datahub::aspects::value(found.get(urn), aspect).clone()
    }

    pub async fn writes(&self) -> u64 {
        let metrics =
            http_client().unwrap().get(format!("{}/metrics", self.url)).send().await.unwrap().text().await.unwrap();
        metrics.lines().find_map(|line| line.strip_prefix("catalog_write_requests_total ")?.parse().ok()).unwrap()
    }

    pub async fn register(&self, decision: &Decision) -> ReceiptId {
        self.store().register(&[decision.entry()], &[], &[], Duration::ZERO).await.unwrap();
        decision.receipt().id()
    }

    /// Takes what is in the log and throws it away.
    pub async fn lose_events(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        while let Ok(events) = tokio::time::timeout(Duration::ZERO, self.log.next_batch()).await {
            records.extend(
                events.into_iter().map(|event| Record { position: event.offset.to_string(), framed: Ok(event.framed) }),
            );
        }
        records
    }

    pub async fn deliver(&mut self, records: &[Record]) {
        let events: Vec<_> =
            self.decoder.decode(records, Event::may_matter).await.unwrap().into_iter().map(Result::unwrap).collect();
        assert!(observe(&self.publisher, &events).await.unwrap().iter().all(Result::is_ok));
    }

    /// Runs intake and every worker until none has anything to do.
    pub async fn settle(&mut self) {
        loop {
            let records = self.lose_events().await;
            self.deliver(&records).await;
            let mut busy = !records.is_empty() | survey_next(&self.publisher).await.unwrap();
            busy |= assess_next(&self.publisher, &CancellationToken::new()).await.unwrap();
            for duty in [Duty::Receipt, Duty::Tag, Duty::Incident] {
                busy |= self.publisher.work(duty, Due::Eventually, 99).await.unwrap().values().any(Result::is_ok);
            }
            if !busy {
                return;
            }
        }
    }

    pub async fn state(&self, id: ReceiptId) -> State {
        self.store().decisions(&[id]).await.unwrap()[&id].standing().state
    }

    pub async fn reasons(&self, id: ReceiptId) -> Vec<Reason> {
        self.store().decisions(&[id]).await.unwrap()[&id]
            .open_findings()
            .map(|finding| finding.assessment.reason)
            .collect()
    }

    pub async fn campaigns(&self) -> usize {
        self.store().campaign_revisions().await.unwrap().len()
    }

    /// The first campaign that held anything.
    pub async fn campaign(&self) -> Campaign {
        let (id, _) = self.store().campaign_revisions().await.unwrap()[0];
        self.store().campaign(id).await.unwrap().unwrap()
    }

    /// Makes `table` from the table `from`, and one field of it from one field, if they are given.
    pub async fn derive(&self, table: &str, from: &str, by_field: Option<(&str, &str)>) {
        self.write(&dataset(table), "upstreamLineage", lineage(table, from, by_field)).await;
    }

    pub async fn run_assertion(&self, on: &Urn, result: &str, time: Timestamp) {
        let run = json!({
            "timestampMillis": time.as_millisecond(),
            "runId": time.to_string(),
            "assertionUrn": assertion(),
            "asserteeUrn": on,
            "status": "COMPLETE",
            "result": {"type": result},
        });
        self.write(&assertion(), "assertionRunEvent", run).await;
    }
}

pub fn urn(text: &str) -> Urn {
    text.parse().unwrap()
}

pub fn assertion() -> Urn {
    urn("urn:li:assertion:positive")
}

pub fn orders(field: &str) -> Urn {
    dataset("orders").field(field)
}

pub fn schema(columns: &[(&str, &str)]) -> Value {
    let field = |(path, native): &(&str, &str)| json!({"fieldPath": path, "nativeDataType": native, "type": {"type": {"com.linkedin.schema.StringType": {}}}});
    json!({
        "schemaName": "orders",
        "platform": "urn:li:dataPlatform:postgres",
        "version": 0,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.MySqlDDL": {"tableSchema": ""}},
        "fields": columns.iter().map(field).collect::<Value>(),
    })
}

pub fn lineage(table: &str, from: &str, by_field: Option<(&str, &str)>) -> Value {
    let fields = by_field.map(|(source, product)| {
        let (upstreams, downstreams) = ([dataset(from).field(source)], [dataset(table).field(product)]);
        json!({"upstreamType": "FIELD_SET", "upstreams": upstreams, "downstreamType": "FIELD", "downstreams": downstreams})
    });
    json!({"upstreams": [{"dataset": dataset(from), "type": "TRANSFORMED"}], "fineGrainedLineages": Vec::from_iter(fields)})
}

pub fn retyped() -> Value {
    schema(&[("amount", "text"), ("country", "text")])
}

pub fn deprecation(deprecated: bool) -> Value {
    json!({"deprecated": deprecated, "note": "moved", "actor": "urn:li:corpuser:ana"})
}

pub fn incident(kind: &str, state: &str, on: &Urn) -> Value {
    let stamp = json!({"time": 1, "actor": "urn:li:corpuser:ana"});
    json!({"type": kind, "entities": [on], "status": {"state": state, "lastUpdated": stamp}, "created": stamp})
}

/// A time that is after everything that has happened so far, whatever the skew.
pub fn soon() -> Timestamp {
    Timestamp::now() + Duration::from_mins(1)
}
