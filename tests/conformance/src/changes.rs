//! What change-log events mean: the asset, kind, field and time of each effect.

use std::collections::BTreeSet;

use anyhow::{Context as _, bail, ensure};
use glassbox_datahub::changelog::Event;
use glassbox_dbom::{FieldPath, Urn};
use glassbox_materiality::{ChangeKind, Signal};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::tally::{Verdict, same};
use crate::vectors::{Case, Keys};

type Effects = BTreeSet<(Urn, ChangeKind, Option<FieldPath>, Timestamp)>;

#[derive(Deserialize)]
struct Recorded {
    entity_urn: Urn,
    kind: ChangeKind,
    schema_field_urn: Option<Urn>,
    occurred_at: Timestamp,
}

pub fn check(case: &Case, _: &Keys) -> anyhow::Result<Verdict> {
    let input: Value = case.input()?;
    let event = event(&input["event"]);
    let ours = event.signals().map(effects);
    if case.expected["refused"] == true && case.fault.is_none() {
        ensure!(ours.is_err(), "it should be unreadable");
        return Ok(Verdict::Passed);
    }
    let (ours, recorded) = (ours?, recorded(&case.expected["changes"])?);
    let kinds: BTreeSet<_> = ours.iter().map(|(_, kind, ..)| *kind).collect();
    let newly_nullable = newly_nullable(&event);
    let only = |kind| same("kinds", &kinds, &[kind].into());
    match case.fault.as_deref() {
        // The field that became nullable is named, where the record says only that the schema changed.
        None | Some("F12") if newly_nullable || case.fault.is_some() => {
            let others =
                |all: &Effects, vague| all.iter().filter(|(_, kind, ..)| *kind != vague).cloned().collect::<Effects>();
            same(
                "effects",
                &others(&ours, ChangeKind::SchemaFieldMadeNullable),
                &others(&recorded, ChangeKind::SchemaChanged),
            )?;
            same("a newly nullable field", &kinds.contains(&ChangeKind::SchemaFieldMadeNullable), &newly_nullable)
        }
        None => same("effects", &ours, &recorded),
        Some("F02") => only(ChangeKind::SchemaFieldTypeChanged),
        Some("F05") => only(ChangeKind::AssetDeleted),
        Some("F06") if event.aspect_name.as_deref() == Some("incidentInfo") => only(ChangeKind::IncidentOpened),
        Some("F06") => only(ChangeKind::AssertionFailed),
        Some("F15" | "F16") => same("effects", &ours, &Effects::new()),
        Some(other) => bail!("the right answer to fault {other} is not known"),
    }
    .map(|()| Verdict::Passed)
}

fn event(json: &Value) -> Event {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let times = ["/created/time", "/systemMetadata/aspectModified/time", "/auditHeader/time"];
    Event {
        entity_urn: text(&json["entityUrn"]),
        change_type: text(&json["changeType"]).unwrap_or_default(),
        aspect_name: text(&json["aspectName"]),
        aspect: text(&json["aspect"]["value"]).map(String::into_bytes),
        previous: text(&json["previousAspectValue"]["value"]).map(String::into_bytes),
        time: times.into_iter().find_map(|path| json.pointer(path)?.as_i64()),
    }
}

fn effects(signals: Vec<Signal>) -> Effects {
    let changes =
        signals.into_iter().filter_map(|signal| if let Signal::Changed(change) = signal { Some(change) } else { None });
    changes
        .flat_map(|it| {
            it.effects.into_iter().map(move |effect| (it.asset.clone(), effect.kind, effect.field, it.occurred_at))
        })
        .collect()
}

fn recorded(changes: &Value) -> anyhow::Result<Effects> {
    let changes = Option::<Vec<Recorded>>::deserialize(changes).context("its changes are of an unknown shape")?;
    let field = |urn: Option<Urn>| Some(urn?.as_field()?.1);
    Ok(changes
        .into_iter()
        .flatten()
        .map(|it| (it.entity_urn, it.kind, field(it.schema_field_urn), it.occurred_at))
        .collect())
}

/// Whether some field differs only in that it may now be null.
fn newly_nullable(event: &Event) -> bool {
    let fields = |json: &Option<Vec<u8>>| -> Vec<Value> {
        let aspect: Value = serde_json::from_slice(json.as_deref().unwrap_or_default()).unwrap_or_default();
        aspect["fields"].as_array().cloned().unwrap_or_default()
    };
    let before = fields(&event.previous);
    fields(&event.aspect).iter().filter(|field| field["nullable"] == true).any(|field| {
        let alike =
            |old: &Value| ["fieldPath", "type", "nativeDataType"].iter().all(|member| old[member] == field[member]);
        before.iter().any(|old| alike(old) && old["nullable"] != true)
    })
}
