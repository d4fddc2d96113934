//! The configuration file: what telemetry cannot say. `docs/configuration.md` describes each key.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use glassbox_dbom::receipt::{Effect, EvidenceRole};
use glassbox_dbom::{Digest, Invalid, Name, Urn, checked_text, serde_as_text};
use jiff::SpanRelativeTo;
use serde::{Deserialize, Deserializer, Serialize};

use crate::attributes::Attributes;
use crate::database;
use crate::fact::Pins;

/// A checked configuration. The default declares nothing.
#[derive(Debug, Clone, Default)]
pub struct Config {
    file: File,
    agents_by_span: HashMap<String, Name>,
}

/// Why a configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(deserialize_with = "or_empty")]
    databases: Vec<Arc<Database>>,
    #[serde(deserialize_with = "or_empty")]
    agents: BTreeMap<Name, Arc<AgentConfig>>,
    #[serde(deserialize_with = "or_empty")]
    models: BTreeMap<Name, Pins>,
}

/// A database, and the names that the catalog has for its tables.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Database {
    /// The values may be addresses or user names, and have done their work before anything is staged.
    #[serde(rename = "match", default, skip_serializing)]
    conditions: BTreeMap<String, String>,
    #[serde(default)]
    pub ignore: bool,
    pub platform: Option<UrnPart>,
    pub prefix: Option<UrnPart>,
    pub env: Option<UrnPart>,
    pub statement_limit: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentConfig {
    span: Option<String>,
    version: Option<Name>,
    source_digest: Option<Digest>,
    datahub_urn: Option<Urn>,
    pub lifetime: Option<Lifetime>,
    #[serde(deserialize_with = "or_empty")]
    pub reads: Vec<DeclaredRead>,
    #[serde(deserialize_with = "or_empty")]
    pub tools: BTreeMap<Name, ToolConfig>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolConfig {
    pub effect: Option<Effect>,
    version: Option<Name>,
    source_digest: Option<Digest>,
    pub schema_digest: Option<Digest>,
    datahub_urn: Option<Urn>,
    /// An empty list declares that the tool reads nothing.
    pub reads: Option<Vec<DeclaredRead>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeclaredRead {
    pub urn: Urn,
    #[serde(default)]
    pub fields: Vec<Name>,
    pub role: Option<EvidenceRole>,
    #[serde(default)]
    pub complete: bool,
}

/// A section whose entries are all commented out is null.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(section: D) -> Result<T, D::Error> {
    Option::deserialize(section).map(Option::unwrap_or_default)
}

checked_text!(
    /// One part of a dataset's URN.
    UrnPart,
    "up to 256 bytes without `,`, `(`, `)` or `:`, and no `.` or space at either end",
    |text| {
        (1..=256).contains(&text.len())
            && !text.contains(|letter: char| letter.is_control() || ",():".contains(letter))
            && text.trim_matches(['.', ' ']) == text
    }
);

/// How long a decision matters, in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Lifetime(pub u32);

impl FromStr for Lifetime {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let span = text.parse::<jiff::Span>().ok();
        let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let seconds = duration.and_then(|it| u32::try_from(it.as_secs()).ok()).filter(|seconds| *seconds > 0);
        seconds.map(Self).ok_or(Invalid("a length of time with its unit, such as 90s, 15m, 12h, 30d or 2w"))
    }
}

impl std::fmt::Display for Lifetime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}s", self.0)
    }
}

serde_as_text!(Lifetime);

impl Config {
    /// Reads the YAML of a configuration file.
    pub fn parse(yaml: &[u8]) -> Result<Self, ConfigError> {
        let file: Option<File> = serde_saphyr::from_slice(yaml).map_err(|error| ConfigError(error.to_string()))?;
        let file = file.unwrap_or_default();
        for (index, database) in file.databases.iter().enumerate() {
            database.check().map_err(|rule| ConfigError(format!("databases[{index}]: {rule}")))?;
        }
        let mut agents_by_span = HashMap::new();
        for (id, agent) in &file.agents {
            let refuse = |rule: &str| ConfigError(format!("agents.{id}: {rule}"));
            let by_tools = agent.tools.values().flat_map(|tool| tool.reads.iter().flatten());
            agent.reads.iter().chain(by_tools).try_for_each(DeclaredRead::check).map_err(refuse)?;
            if let Some(other) = agent.span.clone().and_then(|span| agents_by_span.insert(span, id.clone())) {
                return Err(refuse(&format!("`span` is the same as for {other}")));
            }
        }
        Ok(Self { file, agents_by_span })
    }

    /// The first database whose conditions a span meets.
    pub(crate) fn database(&self, attributes: Attributes) -> Option<&Arc<Database>> {
        let meets = |(key, value): (&String, &String)| database::has(attributes, key, value);
        self.file.databases.iter().find(|database| database.conditions.iter().all(meets))
    }

    pub(crate) fn agent(&self, id: &Name) -> Option<&Arc<AgentConfig>> {
        self.file.agents.get(id)
    }

    /// The agent whose runs are the spans of this name.
    pub(crate) fn agent_of_span(&self, name: &str) -> Option<&Name> {
        self.agents_by_span.get(name)
    }

    pub(crate) fn model(&self, id: &Name) -> Option<&Pins> {
        self.file.models.get(id)
    }
}

impl Database {
    fn check(&self) -> Result<(), &'static str> {
        let is_fabric = |env: &UrnPart| env.as_str().bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        match self {
            _ if self.conditions.is_empty() => Err("`match` needs a span attribute, as in {db.system: postgresql}"),
            Self { platform: None, ignore: false, .. } => Err("`platform` is missing"),
            Self { env: Some(env), .. } if !is_fabric(env) => Err("`env` must be in upper case, as in PROD"),
            _ => Ok(()),
        }
    }
}

impl DeclaredRead {
    fn check(&self) -> Result<(), &'static str> {
        match (self.urn.entity_type(), self.fields.is_empty()) {
            ("schemaField", _) => Err("a read's `urn` names the dataset, and its `fields` the columns"),
            (_, true) if self.complete => Err("a `complete` read must list its `fields`"),
            ("dataset", _) | (_, true) => Ok(()),
            (_, false) => Err("only the read of a dataset can list `fields`"),
        }
    }
}

impl AgentConfig {
    pub fn pins(&self) -> Pins {
        Pins { version: self.version.clone(), source_digest: self.source_digest, datahub_urn: self.datahub_urn.clone() }
    }
}

impl ToolConfig {
    pub fn pins(&self) -> Pins {
        Pins { version: self.version.clone(), source_digest: self.source_digest, datahub_urn: self.datahub_urn.clone() }
    }
}
