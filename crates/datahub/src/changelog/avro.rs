//! Framed Avro. DataHub's layouts are not binary compatible with one another, so each record is
//! read with the schema that it was written with.

use std::collections::{BTreeSet, HashMap};

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::RecordSchema;
use apache_avro::types::Value;
use reqwest::{Method, Response, StatusCode};
use secrecy::{ExposeSecret as _, SecretString};
use serde::Deserialize;

use super::{Event, MAX_RECORD_BYTES, Record, Unavailable, Unreadable};
use crate::Endpoint;

/// A user and a password, for a registry that wants basic authentication.
#[derive(Debug)]
pub struct RegistryLogin(String, SecretString);

impl RegistryLogin {
    /// Reads `user:password`.
    pub fn parse(text: &SecretString) -> Option<Self> {
        text.expose_secret().split_once(':').map(|(user, password)| Self(user.to_owned(), password.into()))
    }
}

/// Decodes records, fetching each writer schema once.
#[derive(Debug)]
pub struct Decoder {
    registry: Endpoint,
    login: Option<RegistryLogin>,
    schemas: HashMap<u32, Layout>,
}

/// A writer's schema, and the part of it that ends with an event's names. Most records are read no further.
#[derive(Debug)]
struct Layout {
    names: Schema,
    whole: Schema,
}

impl Layout {
    fn new(whole: Schema) -> Self {
        let mut names = whole.clone();
        if let Schema::Record(RecordSchema { fields, .. }) = &mut names {
            let last = fields.iter().rposition(|it| matches!(&*it.name, "entityUrn" | "changeType" | "aspectName"));
            fields.truncate(last.map_or(0, |last| last + 1));
        }
        Self { names, whole }
    }

    fn readers(&self) -> Option<[GenericDatumReader<'_>; 2]> {
        let reader = |schema| GenericDatumReader::builder(schema).build().ok();
        Some([reader(&self.names)?, reader(&self.whole)?])
    }
}

impl Decoder {
    /// A decoder that asks the schema registry at `registry`.
    pub fn new(registry: Endpoint) -> Self {
        // A corrupt length would otherwise be believed up to 512 MiB.
        apache_avro::util::max_allocation_bytes(MAX_RECORD_BYTES);
        Self { registry, login: None, schemas: HashMap::new() }
    }

    /// The same, logging in to the registry.
    #[must_use]
    pub fn with_login(self, login: Option<RegistryLogin>) -> Self {
        Self { login, ..self }
    }

    /// One result for each record, in order. While the registry is down, none can be judged.
    /// An event that is not `wanted`, by its names, is given without its content.
    pub async fn decode(
        &mut self,
        records: &[Record],
        wanted: fn(&Event) -> bool,
    ) -> Result<Vec<Result<Event, Unreadable>>, Unavailable> {
        let frames: Vec<_> = records.iter().map(unframe).collect();
        for id in frames.iter().flatten().map(|(id, _)| *id).collect::<BTreeSet<_>>() {
            if !self.schemas.contains_key(&id)
                && let Some(schema) = self.fetch(id).await?
            {
                self.schemas.insert(id, Layout::new(schema));
            }
        }
        let readers: HashMap<_, _> = self.schemas.iter().filter_map(|(id, it)| Some((*id, it.readers()?))).collect();
        let decode = |(id, datum): (u32, &[u8])| {
            let unknown = || Unreadable(format!("the registry has no Avro schema {id}"));
            let [names, whole] = readers.get(&id).ok_or_else(unknown)?;
            // The library's own message may quote the record.
            let malformed = |_| Unreadable(format!("the record does not fit Avro schema {id}"));
            let read = |reader: &GenericDatumReader| {
                event(&reader.read_value(&mut { datum }).map_err(malformed)?).ok_or_else(not_an_event)
            };
            read(names).and_then(|named| if wanted(&named) { read(whole) } else { Ok(named) })
        };
        Ok(frames.into_iter().map(|frame| frame.and_then(decode)).collect())
    }

    async fn fetch(&self, id: u32) -> Result<Option<Schema>, Unavailable> {
        #[derive(Deserialize)]
        struct Answer {
            schema: String,
        }
        let path = |id: &u32| format!("schemas/ids/{id}");
        let response = self.get(&path(&id)).await?;
        // A wrong URL, or a proxy with nothing behind it, answers 404 too. That must stop intake
        // rather than set every event aside, so the registry has to show that it is there.
        let known = self.schemas.keys().next().map_or_else(|| "subjects".to_owned(), path);
        if response.status() == StatusCode::NOT_FOUND && self.get(&known).await?.status().is_success() {
            return Ok(None);
        }
        let answer: Answer = response.error_for_status().map_err(unavailable)?.json().await.map_err(unavailable)?;
        Ok(Schema::parse_str(&answer.schema).ok())
    }

    async fn get(&self, path: &str) -> Result<Response, Unavailable> {
        let mut request = self.registry.request(Method::GET, path);
        if let Some(RegistryLogin(user, password)) = &self.login {
            request = request.basic_auth(user, Some(password.expose_secret()));
        }
        request.send().await.map_err(unavailable)
    }
}

impl Event {
    /// Reads the JSON that DataHub's SDK makes of a record, in which bytes are text.
    pub fn from_json(json: &str) -> Result<Self, Unreadable> {
        let json: serde_json::Value = serde_json::from_str(json).map_err(|_| not_an_event())?;
        if json.is_null() {
            return Err(Unreadable("the sender could not forward the event: it is too large, or not text".to_owned()));
        }
        Value::try_from(json).ok().as_ref().and_then(event).ok_or_else(not_an_event)
    }
}

fn not_an_event() -> Unreadable {
    Unreadable("the record is not a MetadataChangeLog".to_owned())
}

fn unavailable(error: reqwest::Error) -> Unavailable {
    Unavailable(format!("the schema registry is unavailable: {}", Endpoint::cause(error)))
}

fn unframe(record: &Record) -> Result<(u32, &[u8]), Unreadable> {
    match record.framed.as_deref().map_err(Clone::clone)?.split_first_chunk() {
        Some((&[0, a, b, c, d], datum)) => Ok((u32::from_be_bytes([a, b, c, d]), datum)),
        _ => Err(Unreadable("the record is not framed Avro".to_owned())),
    }
}

fn event(record: &Value) -> Option<Event> {
    let text = |name| match member(record, &[name])? {
        Value::String(text) | Value::Enum(_, text) => Some(text.clone()),
        _ => None,
    };
    let json = |name| match member(record, &[name, "value"])? {
        Value::Bytes(bytes) => Some(bytes.clone()),
        Value::String(text) => Some(text.clone().into_bytes()),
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
            Value::Int(time @ 1..) => Some((*time).into()),
            _ => None,
        }),
    })
}

fn member<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    match (value, path) {
        (Value::Union(_, inner), _) => member(inner, path),
        (_, []) => Some(value),
        (Value::Map(members), [name, rest @ ..]) => member(members.get(*name)?, rest),
        (Value::Record(members), [name, rest @ ..]) => member(&members.iter().find(|(key, _)| key == name)?.1, rest),
        _ => None,
    }
}
