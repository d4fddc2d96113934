//! The OpenAPI v3 batch routes, in the shapes that DataHub's own SDK sends.

use std::collections::{BTreeMap, HashMap, HashSet};

use glassbox_dbom::Urn;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Endpoint;

/// DataHub's SDK splits its requests here, so servers are sized for no more.
pub const MAX_ASPECTS_PER_REQUEST: usize = 200;

/// A DataHub server.
#[derive(Debug, Clone)]
pub struct Client(Endpoint);

/// Why a request came to nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Nothing is known; the same request may succeed later.
    #[error("DataHub is unavailable: {0}")]
    Unavailable(String),
    /// Something in the batch is at fault, and the rest may succeed without it.
    #[error("DataHub refused the request with {0}: {1}")]
    Refused(StatusCode, String),
    /// The write was accepted, and a read does not show it.
    #[error("DataHub accepted a write that it does not show")]
    NotShown,
}

/// The aspects that an entity has, of those asked for.
pub type Entity = HashMap<String, Aspect>;

/// One stored aspect.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Aspect {
    /// Its content.
    pub value: Value,
    #[serde(default)]
    system_metadata: SystemMetadata,
    #[serde(default)]
    audit_stamp: AuditStamp,
}

#[derive(Debug, Clone, Default, Deserialize)]
struct AuditStamp {
    time: Option<i64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
struct SystemMetadata {
    version: Option<String>,
}

/// A new value, or a patch, for one aspect.
#[derive(Debug, Clone)]
pub struct Write {
    /// The entity.
    pub urn: Urn,
    /// The aspect.
    pub aspect: &'static str,
    /// The value or patch.
    pub value: Value,
    /// The version that the aspect must still have.
    pub if_version: Option<String>,
}

impl Aspect {
    /// When it was last changed, in milliseconds since the epoch: the time of its change-log event.
    pub fn changed_at(&self) -> Option<i64> {
        self.audit_stamp.time.filter(|time| *time > 0)
    }

    /// The condition under which a write replaces exactly what was read: `stored`, or nothing.
    pub fn version(stored: Option<&Self>) -> String {
        stored.map_or("-1", |aspect| aspect.system_metadata.version.as_deref().unwrap_or("1")).to_owned()
    }
}

impl Serialize for Write {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap as _;
        #[derive(Serialize)]
        struct Body<'a> {
            value: &'a Value,
            headers: BTreeMap<&'static str, &'a String>,
        }
        let headers = self.if_version.iter().map(|version| ("If-Version-Match", version)).collect();
        let mut element = serializer.serialize_map(Some(2))?;
        element.serialize_entry("urn", &self.urn)?;
        element.serialize_entry(self.aspect, &Body { value: &self.value, headers })?;
        element.end()
    }
}

impl Client {
    /// The client of the metadata service at `endpoint`.
    pub fn new(endpoint: Endpoint) -> Self {
        Self(endpoint)
    }

    /// The server's own schema registry.
    pub fn schema_registry(&self) -> Endpoint {
        self.0.below("schema-registry/api")
    }

    /// Reads entities of one type straight from DataHub's database. One with none of `aspects` is left out.
    pub async fn read(&self, urns: &[&Urn], aspects: &[&str]) -> Result<HashMap<Urn, Entity>, Error> {
        #[derive(Deserialize)]
        struct Element {
            urn: Urn,
            #[serde(flatten)]
            aspects: Entity,
        }
        let Some(first) = urns.first() else { return Ok(HashMap::new()) };
        let element = |urn: &&Urn| -> Map<String, Value> {
            aspects.iter().map(|&aspect| (aspect.into(), json!({}))).chain([("urn".into(), json!(urn))]).collect()
        };
        let path = format!("{}/batchGet?systemMetadata=true", first.entity_type());
        let found: Vec<Element> = self.send(Method::POST, &path, &urns.iter().map(element).collect::<Vec<_>>()).await?;
        Ok(found.into_iter().map(|element| (element.urn, element.aspects)).collect())
    }

    /// Replaces aspects of entities of one type, all or none.
    pub async fn upsert(&self, writes: &[Write]) -> Result<(), Error> {
        self.write(Method::POST, writes).await
    }

    /// Patches aspects of entities of one type, all or none. Other writers' updates are kept.
    pub async fn patch(&self, writes: &[Write]) -> Result<(), Error> {
        self.write(Method::PATCH, writes).await
    }

    /// Reads any number of entities of any types, with their keys. One that DataHub will not show us
    /// has no entry, and one that does not exist has an empty one.
    pub async fn read_any(&self, urns: &[&Urn], aspects: &[&str]) -> Result<HashMap<Urn, Entity>, Error> {
        let mut sorted = urns.to_vec();
        sorted.sort();
        sorted.dedup();
        let by_type = sorted.chunk_by(|a, b| a.entity_type() == b.entity_type());
        let size = MAX_ASPECTS_PER_REQUEST / (aspects.len() + 1);
        let mut batches: Vec<_> = by_type.flat_map(|urns| urns.chunks(size)).collect();
        let mut found = HashMap::new();
        while let Some(batch) = batches.pop() {
            let key = key_aspect(batch[0]);
            match self.read(batch, &[aspects, &[&key]].concat()).await {
                Ok(mut entities) => {
                    found.extend(batch.iter().map(|&urn| (urn.clone(), entities.remove(urn).unwrap_or_default())))
                }
                Err(Error::Refused(..)) if batch.len() > 1 => batches.extend(batch.chunks(batch.len().div_ceil(2))),
                Err(Error::Refused(..)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    /// Those of `urns` that the catalog holds. One that it will not show us counts as absent.
    pub async fn existing(&self, urns: &[&Urn]) -> Result<HashSet<Urn>, Error> {
        Ok(self
            .read_any(urns, &[])
            .await?
            .into_iter()
            .filter(|(_, entity)| !entity.is_empty())
            .map(|(urn, _)| urn)
            .collect())
    }

    /// Up to `limit` of the datasets that are made from `asset`, by DataHub's graph.
    pub async fn downstream(&self, asset: &Urn, limit: usize) -> Result<Vec<Urn>, Error> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(default)]
            entities: Vec<Related>,
            total: usize,
        }
        #[derive(Deserialize)]
        struct Related {
            urn: Urn,
        }
        let mut found = Vec::new();
        loop {
            let start = found.len().to_string();
            let query = [
                ("urn", asset.as_str()),
                ("direction", "INCOMING"),
                ("relationshipTypes", "DownstreamOf"),
                ("start", &start),
            ];
            let page: Page = answer(self.0.request(Method::GET, "openapi/relationships/v1/").query(&query)).await?;
            let last = page.entities.is_empty();
            found.extend(page.entities.into_iter().map(|related| related.urn));
            if last || found.len() >= page.total.min(limit) {
                return Ok(found);
            }
        }
    }

    /// The server's version. It needs no token, so it shows only that this is a metadata service.
    pub async fn version(&self) -> Result<String, Error> {
        let config: Value = answer(self.0.request(Method::GET, "config")).await?;
        if config["noCode"] != "true" {
            return Err(Error::Unavailable("this is another kind of server".to_owned()));
        }
        Ok(config["versions"]["acryldata/datahub"]["version"].as_str().unwrap_or_default().to_owned())
    }

    /// Removes an entity for good. Only a probe does this, to what it wrote.
    pub(crate) async fn delete(&self, urn: &Urn) -> Result<(), Error> {
        let request =
            self.0.request(Method::POST, "entities?action=delete").header("X-RestLi-Protocol-Version", "2.0.0");
        answer::<serde::de::IgnoredAny>(request.json(&json!({"urn": urn}))).await.map(drop)
    }

    async fn write(&self, method: Method, writes: &[Write]) -> Result<(), Error> {
        let Some(first) = writes.first() else { return Ok(()) };
        // The default is a queued write, whose failure nobody hears of.
        let path = format!("{}?async=false", first.urn.entity_type());
        self.send::<serde::de::IgnoredAny>(method, &path, &writes).await.map(drop)
    }

    async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T, Error> {
        answer(self.0.request(method, &format!("openapi/v3/entity/{path}")).json(body)).await
    }
}

/// The aspect that an entity has for as long as it exists.
pub fn key_aspect(urn: &Urn) -> String {
    format!("{}Key", urn.entity_type())
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    let unavailable = |error| Error::Unavailable(Endpoint::cause(error));
    let response = request.header("Accept", "application/json").send().await.map_err(unavailable)?;
    let status = response.status();
    match status.as_u16() {
        200 => response.json().await.map_err(unavailable),
        400 | 403 | 412 | 413 | 422 => {
            let text = response.text().await.unwrap_or_default();
            Err(Error::Refused(status, text.chars().take(300).collect()))
        }
        401 => Err(Error::Unavailable(format!("{status}; check DATAHUB_GMS_TOKEN"))),
        _ => Err(Error::Unavailable(status.to_string())),
    }
}
