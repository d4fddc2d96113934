//! DataHub's incident hook: each entity that an incident names lists it in `incidentsSummary`,
//! as either active or resolved. Each list keeps only its newest entries.

use serde_json::{Value, json};

use super::{Entities, Envelope, LogEntry, Mode, Proposal, Urn};

/// The aspect whose events the hook follows.
pub const TRIGGER: &str = "incidentInfo";

const MAX_ENTRIES: usize = 100;
const ACTIVE: &str = "activeIncidentDetails";
const RESOLVED: &str = "resolvedIncidentDetails";

/// The summaries to write for one event of that aspect, as whole, unconditional replacements.
pub fn summarise(stored: &Entities, event: &LogEntry) -> Vec<Proposal> {
    let Some(revision) = &event.current else {
        return Vec::new();
    };
    let info = revision.value.parse();
    let subjects = info["entities"].as_array().into_iter().flatten();
    subjects
        .filter_map(|subject| {
            let subject = Urn::parse(subject.as_str()?).ok()?;
            // A field can have an incident, but has no summary.
            let aspect = subject.entity_type().aspect("incidentsSummary")?;
            let summary = stored.latest(&subject, aspect).map(|stored| stored.value.parse());
            let value = relist(summary.unwrap_or_else(|| json!({})), &event.urn, &info);
            // Like DataHub's, this hook does nothing for a custom incident with no `customType`:
            // the entry has no type, so the summary is invalid.
            let envelope = Envelope { value, ..Envelope::default() };
            Proposal::put(subject, aspect, Mode::Upsert, envelope).ok()
        })
        .collect()
}

fn relist(mut summary: Value, incident: &Urn, info: &Value) -> Value {
    let home = if info["status"]["state"] == "RESOLVED" { RESOLVED } else { ACTIVE };
    for list in [ACTIVE, RESOLVED] {
        let mut entries = summary[list].as_array().cloned().unwrap_or_default();
        entries.retain(|entry| entry["urn"] != incident.as_str());
        if list == home {
            entries.sort_by_key(|entry| entry["createdAt"].as_i64());
            entries.drain(..entries.len().saturating_sub(MAX_ENTRIES - 1));
            entries.push(entry(incident, info, list == RESOLVED));
        }
        summary[list] = entries.into();
    }
    summary
}

fn entry(incident: &Urn, info: &Value, resolved: bool) -> Value {
    let kind = if info["type"] == "CUSTOM" { &info["customType"] } else { &info["type"] };
    let mut entry = json!({"urn": incident, "type": kind, "createdAt": info["created"]["time"]});
    if let Some(priority) = info.get("priority") {
        entry["priority"] = priority.clone();
    }
    if resolved {
        entry["resolvedAt"] = info["status"]["lastUpdated"]["time"].clone();
    }
    entry
}
