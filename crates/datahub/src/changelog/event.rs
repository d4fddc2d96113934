//! What a change-log event means for decisions. Most events mean nothing.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::Urn;
use glassbox_materiality::{Change, ChangeKind, Effect, Ending, Signal, Window};
use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::aspects::{self, urn, urns};
use crate::flag::Flag;
use crate::http::malformed;
use crate::incident::CUSTOM_TYPE;

/// How the URNs of the entities that GlassBox writes begin.
const OURS: [&str; 3] = ["urn:li:document:glassbox.", "urn:li:incident:glassbox.invalidation.", crate::probe::DATASETS];

/// The members of a `MetadataChangeLog` event that matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Event {
    /// The entity.
    pub entity_urn: Option<String>,
    /// `UPSERT`, `DELETE`, `RESTATE` and so on.
    pub change_type: String,
    /// The aspect.
    pub aspect_name: Option<String>,
    /// Its JSON after the change.
    pub aspect: Option<Vec<u8>>,
    /// Its JSON before.
    pub previous: Option<Vec<u8>>,
    /// When, in milliseconds since the epoch.
    pub time: Option<i64>,
}

/// An event that no retry will make readable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

/// An event that may matter, parsed. An absent aspect is null.
pub(crate) struct Edit<'a> {
    pub entity: Urn,
    /// None for the deletion of the whole entity.
    pub aspect: Option<&'a str>,
    pub before: Value,
    pub after: Value,
    pub at: Timestamp,
}

impl Event {
    /// What this event reports that can bear on a decision.
    pub fn signals(&self) -> Result<Vec<Signal>, Unreadable> {
        // A first schema or definition is a baseline, and no change, so it is not even parsed.
        if self.previous.is_none() && matches!(self.aspect_name.as_deref(), Some("schemaMetadata" | "glossaryTermInfo"))
        {
            return Ok(Vec::new());
        }
        self.edit()?.map_or(Ok(Vec::new()), |edit| edit.signals())
    }

    /// Whether this says that an entity was deleted, but might only have dropped its `status`.
    pub fn deletes_status(&self) -> bool {
        self.change_type == "DELETE" && self.aspect_name.as_deref() == Some("status")
    }

    /// Whether it can bear on a decision. That is told by names alone, so that the great mass of events is never parsed.
    pub fn may_matter(&self) -> bool {
        const READ: [&str; 8] = [
            "schemaMetadata",
            "status",
            "deprecation",
            "glossaryTermInfo",
            "ownership",
            "incidentInfo",
            "assertionRunEvent",
            "documentInfo",
        ];
        let entity = self.entity_urn.as_deref().unwrap_or_default();
        (self.deletes_entity() || self.aspect_name.as_deref().is_none_or(|aspect| READ.contains(&aspect)))
            && self.change_type != "RESTATE"
            && !OURS.iter().any(|prefix| entity.starts_with(prefix))
    }

    /// A hard delete is one event, on the key.
    fn deletes_entity(&self) -> bool {
        let entity_type = || self.entity_urn.as_deref().and_then(|urn| urn.split(':').nth(2)).unwrap_or_default();
        let is_key = |aspect: &str| aspect.strip_suffix("Key").is_some_and(|of| of.eq_ignore_ascii_case(entity_type()));
        self.change_type == "DELETE" && self.aspect_name.as_deref().is_none_or(is_key)
    }

    pub(crate) fn edit(&self) -> Result<Option<Edit<'_>>, Unreadable> {
        let aspect = match self.aspect_name.as_deref() {
            _ if !self.may_matter() => return Ok(None),
            _ if self.deletes_entity() => None,
            None => return Err(unreadable("the event names no aspect")),
            named => named,
        };
        let entity = self.entity_urn.as_deref().unwrap_or_default();
        Ok(Some(Edit {
            entity: entity.parse().map_err(|_| unreadable("the event names no entity"))?,
            aspect,
            before: parse(self.previous.as_deref())?,
            after: parse(self.aspect.as_deref())?,
            at: instant(self.time).ok_or_else(|| unreadable("the event has no time"))?,
        }))
    }
}

impl Edit<'_> {
    fn signals(&self) -> Result<Vec<Signal>, Unreadable> {
        let differs = |member: fn(&Value) -> &Value| member(&self.before) != member(&self.after);
        let superseded_by: fn(&Value) -> &Value = |info| &info["customProperties"]["glassbox.superseded_by"];
        let whole = |kind, happened: bool| self.one_off(happened.then(|| Effect::on_asset(kind)));
        Ok(match self.aspect {
            None => self.deletion(),
            Some("schemaMetadata") => {
                let schema = |aspect| aspects::schema(aspect).map_err(unreadable);
                self.one_off(schema(&self.before)?.effects_of(&schema(&self.after)?))
            }
            Some("glossaryTermInfo") => {
                whole(ChangeKind::GlossaryDefinitionChanged, differs(|term| &term["definition"]))
            }
            Some("ownership") => whole(ChangeKind::OwnershipChanged, differs(|aspect| aspect)),
            Some("documentInfo") => {
                let named = superseded_by(&self.after).as_str().is_some_and(|successor| !successor.is_empty());
                whole(ChangeKind::DocumentSuperseded, named && differs(superseded_by))
            }
            Some("status") if self.after.is_null() => self.deletion(),
            Some("status") => self.flag(Flag::Removed),
            Some("deprecation") => self.flag(Flag::Deprecated),
            Some("incidentInfo") => self.incident(),
            Some("assertionRunEvent") => self.assertion_run()?,
            Some(_) => Vec::new(),
        })
    }

    fn one_off(&self, effects: impl IntoIterator<Item = Effect>) -> Vec<Signal> {
        let effects: BTreeSet<_> = effects.into_iter().collect();
        let change = Change { asset: self.entity.clone(), occurred_at: self.at, effects, window: Window::OneOff };
        Vec::from_iter((!change.effects.is_empty()).then_some(Signal::Changed(change)))
    }

    fn ended(&self, source: &str, asset: Option<Urn>) -> Signal {
        Signal::Ended(Ending { source: source.to_owned(), asset, at: self.at })
    }

    /// An incident or an assertion reports on assets, and is not one itself.
    fn is_reporter(&self) -> bool {
        matches!(self.entity.entity_type(), "incident" | "assertion")
    }

    fn deletion(&self) -> Vec<Signal> {
        if self.is_reporter() {
            return vec![self.ended(self.entity.as_str(), None)];
        }
        let flags: &[Flag] = if self.aspect.is_some() { &[Flag::Removed] } else { &Flag::ALL };
        let ended = flags.iter().filter_map(|flag| self.lowered(*flag));
        ended.chain(self.one_off([Effect::on_asset(ChangeKind::AssetDeleted)])).collect()
    }

    fn flag(&self, flag: Flag) -> Vec<Signal> {
        Vec::from_iter(match (flag.is_set(&self.before), flag.is_set(&self.after)) {
            (false, true) if self.is_reporter() => Some(self.ended(self.entity.as_str(), None)),
            (false, true) => flag.source(&self.entity).map(|source| {
                let (asset, effect) = effect_on(self.entity.clone(), ChangeKind::AssetDeprecated);
                let window = Window::Lasting { source, since: None };
                Signal::Changed(Change { asset, occurred_at: self.at, effects: [effect].into(), window })
            }),
            (true, false) => self.lowered(flag),
            _ => None,
        })
    }

    fn lowered(&self, flag: Flag) -> Option<Signal> {
        let (asset, _) = effect_on(self.entity.clone(), ChangeKind::AssetDeprecated);
        Some(self.ended(&flag.source(&self.entity)?, Some(asset)))
    }

    /// Opening, reopening and adding an asset begin a condition, and their opposites end it. Other edits do nothing.
    fn incident(&self) -> Vec<Signal> {
        let (before, after) = (under_incident(&self.before), under_incident(&self.after));
        let over = before.keys().filter(|asset| !after.contains_key(asset));
        let mut signals: Vec<_> = over.map(|asset| self.ended(self.entity.as_str(), Some(asset.clone()))).collect();
        for (asset, effects) in after {
            if before.get(&asset).is_none_or(|known| !known.is_superset(&effects)) {
                let since = instant(self.after["startedAt"].as_i64());
                let window = Window::Lasting { source: self.entity.to_string(), since };
                signals.push(Signal::Changed(Change { asset, occurred_at: self.at, effects, window }));
            }
        }
        signals
    }

    /// A run belongs to the assertion, and is dated by its own clock. An error proves nothing either way.
    fn assertion_run(&self) -> Result<Vec<Signal>, Unreadable> {
        let passed = match self.after["result"]["type"].as_str() {
            Some("SUCCESS") => true,
            Some("FAILURE") => false,
            _ => return Ok(Vec::new()),
        };
        let assertee = urn(&self.after["asserteeUrn"]).ok_or_else(|| unreadable("the run names no asset"))?;
        let (asset, effect) = effect_on(assertee, ChangeKind::AssertionFailed);
        let (source, at) =
            (self.entity.to_string(), instant(self.after["timestampMillis"].as_i64()).unwrap_or(self.at));
        Ok(vec![if passed {
            Signal::Ended(Ending { source, asset: Some(asset), at })
        } else {
            let window = Window::Lasting { source, since: None };
            Signal::Changed(Change { asset, occurred_at: at, effects: [effect].into(), window })
        }])
    }
}

/// What an incident says of each asset, while it is open and is not one of ours.
fn under_incident(info: &Value) -> BTreeMap<Urn, BTreeSet<Effect>> {
    let kind = match info["type"].as_str() {
        Some("FRESHNESS") => ChangeKind::FreshnessIncident,
        Some("FIELD" | "VOLUME" | "SQL" | "DATA_SCHEMA") => ChangeKind::AssertionFailed,
        _ => ChangeKind::IncidentOpened,
    };
    let open = info["status"]["state"] != "RESOLVED" && info["customType"] != CUSTOM_TYPE;
    let mut assets = BTreeMap::<_, BTreeSet<_>>::new();
    for (asset, effect) in urns(&info["entities"]).filter(|_| open).map(|entity| effect_on(entity, kind)) {
        assets.entry(asset).or_default().insert(effect);
    }
    assets
}

fn effect_on(entity: Urn, kind: ChangeKind) -> (Urn, Effect) {
    match entity.as_field() {
        Some((dataset, field)) => (dataset, Effect::on_field(kind, field)),
        None => (entity, Effect::on_asset(kind)),
    }
}

/// Zero is the model's default, and no time.
fn instant(milliseconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(milliseconds.filter(|time| *time > 0)?).ok()
}

fn parse(json: Option<&[u8]>) -> Result<Value, Unreadable> {
    let members = json.map(serde_json::from_slice::<Map<String, Value>>).transpose();
    Ok(members.map_err(|error| Unreadable(format!("the aspect is malformed: {}", malformed(&error))))?.into())
}

fn unreadable(cause: &str) -> Unreadable {
    Unreadable(cause.to_owned())
}
