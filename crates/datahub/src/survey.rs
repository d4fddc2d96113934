//! Finding what the change log did not deliver, by comparing an asset with what was last seen of it.
//!
//! A difference is told as the event that DataHub would have sent, with the time that it would have
//! had if nothing was written since. So it is judged by the same rules.

use std::collections::BTreeMap;

use glassbox_dbom::{FieldPath, Urn};
use glassbox_materiality::{Change, Ending, Signal};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::aspects::{outline, value};
use crate::changelog::Event;
use crate::flag::Flag;
use crate::{Aspect, Entity, Incident, key_aspect};

/// The aspects that are compared.
pub const COMPARED: [&str; 4] = ["schemaMetadata", "glossaryTermInfo", "status", "deprecation"];

/// What was last seen of one asset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    exists: bool,
    /// Each aspect's outline, and the time of the change that gave it.
    aspects: BTreeMap<String, (Value, i64)>,
    /// When a difference was first seen that is being put off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    noticed_at: Option<i64>,
}

impl Baseline {
    /// The events that lead from this baseline to `entity`, and the baseline that results. At a first
    /// look they are the conditions that already hold.
    ///
    /// The catalog dates only the latest write, which may be a cosmetic one after the change. So a one-off
    /// difference is put off while the log, which is read until `logged_until`, may yet bring its true time.
    pub fn compare(&self, asset: &Urn, entity: &Entity, now: Timestamp, logged_until: Timestamp) -> (Vec<Event>, Self) {
        let noticed_at = self.noticed_at.unwrap_or(now.as_millisecond());
        let is_early = |time: i64| time > logged_until.as_millisecond();
        if entity.is_empty() {
            if self.exists && is_early(noticed_at) {
                return (Vec::new(), Self { noticed_at: Some(noticed_at), ..self.clone() });
            }
            let deleted = self.exists.then(|| event(asset, &key_aspect(asset), &Value::Null, &Value::Null, noticed_at));
            return (Vec::from_iter(deleted), Self::default());
        }
        let (mut events, mut next) = (Vec::new(), Self { exists: true, ..Self::default() });
        for name in COMPARED {
            let (before, after) = (self.outline(name), value(Some(entity), name));
            let time = entity.get(name).and_then(Aspect::changed_at).unwrap_or(noticed_at);
            let seen = outline(name, after);
            let one_off = !before.is_null() && Flag::ALL.iter().all(|flag| flag.aspect() != name);
            if seen != *before && one_off && is_early(time) {
                next.noticed_at = Some(noticed_at);
                next.aspects.extend(self.aspects.get_key_value(name).map(|(name, kept)| (name.clone(), kept.clone())));
                continue;
            }
            if seen != *before {
                events.push(event(asset, name, before, after, time));
            }
            if !seen.is_null() {
                next.aspects.insert(name.to_owned(), (seen, time));
            }
        }
        (events, next)
    }

    /// Whether a difference was put off, so that the comparison is to be made again soon.
    pub fn is_waiting(&self) -> bool {
        self.noticed_at.is_some()
    }

    /// A baseline as it was saved. One that cannot be read makes the next comparison a first look.
    pub fn parse(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    /// The asset's columns, if it has been seen to have a schema.
    pub fn columns(&self) -> Option<Vec<FieldPath>> {
        let fields = self.outline("schemaMetadata")["fields"].as_array()?;
        Some(fields.iter().filter_map(|field| FieldPath::new(field["fieldPath"].as_str()?)).collect())
    }

    /// The form in which it is saved.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the keys are text")
    }

    /// Whether [`Baseline::follow`] could have a use for `event`.
    pub fn may_follow(event: &Event) -> bool {
        event.change_type == "DELETE" || event.aspect_name.as_deref().is_some_and(|name| COMPARED.contains(&name))
    }

    /// Takes in an event from the log. One that does not start from what was last seen follows a lost
    /// one, so it is left out, for the next comparison to find them both.
    pub fn follow(&mut self, event: &Event) {
        let Ok(Some(edit)) = event.edit() else { return };
        let time = edit.at.as_millisecond();
        match edit.aspect {
            None if self.aspects.values().all(|(_, seen_at)| *seen_at <= time) => *self = Self::default(),
            Some(name) if COMPARED.contains(&name) => {
                let is_newer = self.aspects.get(name).is_none_or(|(_, seen_at)| *seen_at <= time);
                if is_newer && outline(name, &edit.before) == *self.outline(name) {
                    self.exists = true;
                    self.aspects.insert(name.to_owned(), (outline(name, &edit.after), time));
                }
            }
            _ => {}
        }
    }

    fn outline(&self, name: &str) -> &Value {
        self.aspects.get(name).map_or(&Value::Null, |(outline, _)| outline)
    }
}

/// The event that would have opened `incident` as it now is. It means nothing if that is resolved.
pub fn opening(incident: &Urn, entity: &Entity, now: Timestamp) -> Option<Event> {
    let info = entity.get(Incident::ASPECT)?;
    Some(event(
        incident,
        Incident::ASPECT,
        &Value::Null,
        &info.value,
        info.changed_at().unwrap_or(now.as_millisecond()),
    ))
}

/// The entity and aspect that show whether a condition lasts. None for an assertion, whose runs cannot be read.
pub fn witness(condition: &Change) -> Option<(Urn, &'static str)> {
    let incident = condition.source()?.parse().ok().filter(|urn: &Urn| urn.entity_type() == "incident");
    let flag = || Flag::behind(condition).map(|(flag, entity)| (entity, flag.aspect()));
    incident.map(|urn| (urn, Incident::ASPECT)).or_else(flag)
}

/// The end of a condition, if its [`witness`] is `entity` and shows it to be over.
pub fn ending(condition: &Change, entity: &Entity, now: Timestamp) -> Option<Ending> {
    let (urn, aspect) = witness(condition)?;
    let restated = event(&urn, aspect, &Value::Null, value(Some(entity), aspect), now.as_millisecond());
    let is_it = |signal: &Signal| matches!(signal, Signal::Changed(it) if it.asset == condition.asset);
    if entity.contains_key(aspect) && restated.signals().ok()?.iter().any(is_it) {
        return None;
    }
    let written = entity.get(aspect).and_then(|it| Timestamp::from_millisecond(it.changed_at()?).ok());
    let at = written.filter(|at| *at > condition.occurred_at).unwrap_or(now);
    Some(Ending { source: condition.source()?.to_owned(), asset: Some(condition.asset.clone()), at })
}

fn event(entity: &Urn, aspect: &str, before: &Value, after: &Value, time: i64) -> Event {
    let json = |value: &Value| (!value.is_null()).then(|| value.to_string().into_bytes());
    Event {
        entity_urn: Some(entity.to_string()),
        change_type: if after.is_null() { "DELETE" } else { "UPSERT" }.to_owned(),
        aspect_name: Some(aspect.to_owned()),
        aspect: json(after),
        previous: json(before),
        time: Some(time),
    }
}
