//! Events in DataHub's wire format. The structs below mirror `data/MetadataChangeLog.avsc`, and
//! the writer checks them against it, name by name.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use apache_avro::Schema;
use apache_avro::writer::datum::GenericDatumWriter;
use serde::Serialize;

use crate::rules::{self, ChangeType, LogEntry, Revision};

const SCHEMA_TEXT: &str = include_str!("../../data/MetadataChangeLog.avsc");
/// The ids that DataHub's built-in registry gives this record, one for each topic.
const VERSIONED_ID: u32 = 18;
const TIMESERIES_ID: u32 = 19;
const MAGIC_BYTE: u8 = 0;
const NO_RUN_ID: &str = "no-run-id-provided";

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::parse_str(SCHEMA_TEXT).expect("the schema is well formed"));

static WRITER: LazyLock<GenericDatumWriter<'static>> =
    LazyLock::new(|| GenericDatumWriter::builder(&SCHEMA).build().expect("the schema defines every name it uses"));

/// The writer schema with this registry id.
pub fn schema(id: u32) -> Option<&'static str> {
    [VERSIONED_ID, TIMESERIES_ID].contains(&id).then_some(SCHEMA_TEXT)
}

pub fn frame(entry: &LogEntry) -> Vec<u8> {
    let (current, previous) = (entry.current.as_deref(), entry.previous.as_deref());
    let stamp = rules::AuditStamp::at(entry.time);
    let record = MetadataChangeLog {
        audit_header: None,
        entity_type: entry.urn.entity_type().name,
        entity_urn: Some(entry.urn.as_str()),
        entity_key_aspect: None,
        change_type: entry.change_type,
        aspect_name: Some(entry.aspect.name),
        aspect: current.map(GenericAspect::of),
        system_metadata: current.map(SystemMetadata::of),
        headers: None,
        previous_aspect_value: previous.map(GenericAspect::of),
        previous_system_metadata: previous.map(SystemMetadata::of),
        created: Some(AuditStamp { time: stamp.time, actor: stamp.actor, ..AuditStamp::default() }),
    };
    let id = if entry.aspect.timeseries { TIMESERIES_ID } else { VERSIONED_ID };
    let mut framed = vec![MAGIC_BYTE];
    framed.extend(id.to_be_bytes());
    WRITER.write_ser(&mut framed, &record).expect("the record mirrors the schema");
    framed
}

/// An optional member that this catalog never fills.
type Absent = Option<()>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MetadataChangeLog<'a> {
    audit_header: Absent,
    entity_type: &'a str,
    entity_urn: Option<&'a str>,
    entity_key_aspect: Absent,
    change_type: ChangeType,
    aspect_name: Option<&'a str>,
    aspect: Option<GenericAspect<'a>>,
    system_metadata: Option<SystemMetadata<'a>>,
    headers: Absent,
    previous_aspect_value: Option<GenericAspect<'a>>,
    previous_system_metadata: Option<SystemMetadata<'a>>,
    created: Option<AuditStamp>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenericAspect<'a> {
    #[serde(serialize_with = "apache_avro::serde::bytes::serialize")]
    value: &'a [u8],
    content_type: &'a str,
}

impl<'a> GenericAspect<'a> {
    fn of(revision: &'a Revision) -> Self {
        Self { value: revision.value.as_str().as_bytes(), content_type: "application/json" }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SystemMetadata<'a> {
    last_observed: Option<i64>,
    run_id: Option<&'a str>,
    last_run_id: Option<&'a str>,
    pipeline_name: Option<&'a str>,
    registry_name: Absent,
    registry_version: Absent,
    properties: Option<&'a BTreeMap<String, String>>,
    version: Option<&'a str>,
    schema_version: Absent,
    aspect_created: Absent,
    aspect_modified: Absent,
}

impl<'a> SystemMetadata<'a> {
    fn of(Revision { metadata, .. }: &'a Revision) -> Self {
        Self {
            last_observed: metadata.last_observed,
            run_id: metadata.run_id.as_deref().or(Some(NO_RUN_ID)),
            last_run_id: metadata.last_run_id.as_deref().or(Some(NO_RUN_ID)),
            pipeline_name: metadata.pipeline_name.as_deref(),
            properties: metadata.properties.as_ref(),
            version: metadata.version.as_deref(),
            ..Self::default()
        }
    }
}

#[derive(Default, Serialize)]
struct AuditStamp {
    time: i64,
    actor: &'static str,
    impersonator: Absent,
    message: Absent,
}
