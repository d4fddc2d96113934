//! Framed Avro. DataHub's layouts are not binary compatible with one another, so each record is
//! read with the schema that it was written with.

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;

use super::{Event, Record, Unavailable, Unreadable};
use crate::Endpoint;

/// Decodes records, fetching each writer schema once.
#[derive(Debug)]
pub struct Decoder {
    registry: Endpoint,
    schemas: HashMap<u32, Schema>,
}

impl Decoder {
    /// A decoder that asks the schema registry at `registry`.
    pub fn new(registry: Endpoint) -> Self {
        Self { registry, schemas: HashMap::new() }
    }

    /// One result for each record, in order. While the registry is down, none can be judged.
    pub async fn decode(&mut self, records: &[Record]) -> Result<Vec<Result<Event, Unreadable>>, Unavailable> {
        let frames: Vec<_> = records.iter().map(|record| unframe(&record.framed)).collect();
        for (id, _) in frames.iter().flatten() {
            if !self.schemas.contains_key(id)
                && let Some(schema) = self.fetch(*id).await?
            {
                self.schemas.insert(*id, schema);
            }
        }
        let reader = |(id, schema)| Some((id, GenericDatumReader::builder(schema).build().ok()?));
        let readers: HashMap<&u32, _> = self.schemas.iter().filter_map(reader).collect();
        let decode = |frame: Option<(u32, &[u8])>| {
            let (id, mut datum) = frame.ok_or_else(|| Unreadable("the record is not framed Avro".to_owned()))?;
            let reader = readers.get(&id).ok_or_else(|| Unreadable(format!("the registry has no Avro schema {id}")))?;
            let value =
                reader.read_value(&mut datum).map_err(|error| Unreadable(format!("malformed Avro: {error}")))?;
            event(&value).ok_or_else(|| Unreadable("the record is not a MetadataChangeLog".to_owned()))
        };
        Ok(frames.into_iter().map(decode).collect())
    }

    async fn fetch(&self, id: u32) -> Result<Option<Schema>, Unavailable> {
        #[derive(Deserialize)]
        struct Answer {
            schema: String,
        }
        let response = self.get(&format!("schemas/ids/{id}")).await?;
        // A wrong URL answers 404 too, and must stop intake rather than set every event aside.
        if response.status() == StatusCode::NOT_FOUND
            && (!self.schemas.is_empty() || self.get("subjects").await?.status().is_success())
        {
            return Ok(None);
        }
        let answer: Answer = response.error_for_status().map_err(unavailable)?.json().await.map_err(unavailable)?;
        Ok(Schema::parse_str(&answer.schema).ok())
    }

    async fn get(&self, path: &str) -> Result<Response, Unavailable> {
        self.registry.request(Method::GET, path).send().await.map_err(unavailable)
    }
}

fn unavailable(error: reqwest::Error) -> Unavailable {
    Unavailable(format!("the schema registry is unavailable: {}", Endpoint::cause(error)))
}

fn unframe(framed: &[u8]) -> Option<(u32, &[u8])> {
    let (id, datum) = framed.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), datum))
}

fn event(record: &Value) -> Option<Event> {
    let text = |name| match member(record, &[name])? {
        Value::String(text) | Value::Enum(_, text) => Some(text.clone()),
        _ => None,
    };
    let json = |name| match member(record, &[name, "value"])? {
        Value::Bytes(bytes) => Some(bytes.clone()),
        _ => None,
    };
    let times: [&[&str]; 3] =
        [&["created", "time"], &["systemMetadata", "aspectModified", "time"], &["auditHeader", "time"]];
    Some(Event {
        entity_urn: text("entityUrn"),
        change_type: text("changeType")?,
        aspect_name: text("aspectName"),
        aspect: json("aspect"),
        previous: json("previousAspectValue"),
        // Zero is the model's default, and would spare every read.
        time: times.into_iter().find_map(|path| match member(record, path)? {
            Value::Long(time @ 1..) => Some(*time),
            _ => None,
        }),
    })
}

fn member<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    match (value, path) {
        (Value::Union(_, inner), _) => member(inner, path),
        (_, []) => Some(value),
        (Value::Record(members), [name, rest @ ..]) => member(&members.iter().find(|(key, _)| key == name)?.1, rest),
        _ => None,
    }
}
