//! A catalog on a loopback port, and the values that the tests write to it.

use std::time::Duration;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use axum::http::Method;
use glassbox_catalog::{Catalog, Event};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub const DOCUMENT: &str = "urn:li:document:a";
pub const OTHER_DOCUMENT: &str = "urn:li:document:b";
pub const DATASET: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)";
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Server {
    pub catalog: Catalog,
    pub client: reqwest::Client,
    pub url: String,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

/// A status code and a body, which is null if it is not JSON.
pub type Reply = (u16, Value);

impl Server {
    pub async fn start() -> Self {
        Self::serving(Catalog::in_memory()).await
    }

    pub async fn serving(catalog: Catalog) -> Self {
        #[allow(deprecated, reason = "reqwest needs a provider, though these tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        let server =
            axum::serve(listener, catalog.router()).with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
        let task = tokio::spawn(async { server.await.unwrap() });
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { catalog, client, url, stop, task }
    }

    pub async fn stop(self) {
        self.stop.send(()).unwrap();
        self.task.await.unwrap();
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Reply {
        let mut request = self.client.request(method, format!("{}{path}", self.url));
        if !body.is_null() {
            request = request.json(body);
        }
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, &Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, &body).await
    }

    pub async fn delete(&self, path: &str) {
        assert_eq!(self.send(Method::DELETE, path, &Value::Null).await.0, 200);
    }

    /// Writes one aspect synchronously through the batch route.
    pub async fn write(&self, method: Method, urn: &str, aspect: &str, envelope: Value) -> Reply {
        let path = format!("/openapi/v3/entity/{}?async=false", type_of(urn));
        self.send(method, &path, &json!([{"urn": urn, aspect: envelope}])).await
    }

    pub async fn try_upsert(&self, urn: &str, aspect: &str, value: Value) -> Reply {
        self.write(Method::POST, urn, aspect, json!({"value": value})).await
    }

    pub async fn upsert(&self, urn: &str, aspect: &str, value: Value) {
        let (status, body) = self.try_upsert(urn, aspect, value).await;
        assert_eq!(status, 200, "{body}");
    }

    pub async fn patch(&self, urn: &str, aspect: &str, patch: Value) -> u16 {
        self.write(Method::PATCH, urn, aspect, json!({"value": patch})).await.0
    }

    /// The aspect with its metadata, or null.
    pub async fn read(&self, urn: &str, aspect: &str) -> Value {
        let path = format!("/openapi/v3/entity/{}/batchGet?systemMetadata=true", type_of(urn));
        self.post(&path, json!([{"urn": urn, aspect: {}}])).await.1[0][aspect].clone()
    }

    pub async fn value(&self, urn: &str, aspect: &str) -> Value {
        self.read(urn, aspect).await["value"].take()
    }

    pub async fn version(&self, urn: &str, aspect: &str) -> Value {
        self.read(urn, aspect).await["systemMetadata"]["version"].take()
    }

    /// Waits for background work to give the aspect a value that passes the test.
    pub async fn eventually(&self, urn: &str, aspect: &str, test: fn(&Value) -> bool) -> Value {
        let poll = async {
            loop {
                let value = self.value(urn, aspect).await;
                if test(&value) {
                    return value;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(PATIENCE, poll).await.unwrap()
    }

    pub async fn counter(&self, name: &str) -> usize {
        let response = self.client.get(format!("{}/metrics", self.url)).send().await.unwrap();
        let text = response.text().await.unwrap();
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
    }

    /// The whole change log.
    pub async fn events(&self) -> Vec<Event> {
        let count = self.counter("catalog_events_total").await;
        let mut subscription = self.catalog.subscribe("never-commits");
        let mut events = Vec::new();
        while events.len() < count {
            events.extend(subscription.next_batch().await);
        }
        events
    }

    /// The events about one aspect, decoded as a consumer would: with the registry's schema.
    pub async fn records(&self, aspect: &str) -> Vec<Value> {
        let mut records = Vec::new();
        for event in self.events().await {
            let (frame, mut datum) = event.framed.split_at(5);
            assert_eq!(frame[0], 0);
            let id = u32::from_be_bytes(frame[1..].try_into().unwrap());
            let (_, answer) = self.get(&format!("/schema-registry/api/schemas/ids/{id}")).await;
            let schema = Schema::parse_str(answer["schema"].as_str().unwrap()).unwrap();
            let reader = GenericDatumReader::builder(&schema).build().unwrap();
            let mut record = Value::try_from(reader.read_value(&mut datum).unwrap()).unwrap();
            for member in ["aspect", "previousAspectValue"] {
                if let Ok(bytes) = serde_json::from_value::<Vec<u8>>(record[member]["value"].clone()) {
                    record[member] = serde_json::from_slice(&bytes).unwrap();
                }
            }
            records.push(record);
        }
        records.retain(|record| record["aspectName"] == aspect);
        records
    }
}

fn type_of(urn: &str) -> &str {
    urn.split(':').nth(2).unwrap()
}

pub fn encoded(urn: &str) -> String {
    utf8_percent_encode(urn, NON_ALPHANUMERIC).to_string()
}

pub fn entity_path(urn: &str) -> String {
    format!("/openapi/v3/entity/{}/{}", type_of(urn), encoded(urn))
}

pub fn stamp(time: i64) -> Value {
    json!({"time": time, "actor": "urn:li:corpuser:test"})
}

pub fn removed(removed: bool) -> Value {
    json!({"removed": removed})
}

pub fn document_info() -> Value {
    json!({
        "status": {"state": "PUBLISHED"},
        "contents": {"text": "café ✓"},
        "created": stamp(1),
        "lastModified": stamp(1),
    })
}

pub fn incident_info(state: &str, created: i64) -> Value {
    json!({
        "type": "CUSTOM",
        "customType": "RECALL",
        "entities": [DATASET],
        "priority": 1,
        "status": {"state": state, "lastUpdated": stamp(created + 1)},
        "created": stamp(created),
    })
}

pub const ASSERTION: &str = "urn:li:assertion:fresh";

pub fn assertion_run(time: i64) -> Value {
    json!({
        "timestampMillis": time,
        "runId": "run",
        "assertionUrn": ASSERTION,
        "asserteeUrn": DATASET,
        "status": "COMPLETE",
    })
}
