//! From change-log events to durable changes.

use std::collections::HashMap;

use glassbox_datahub::aspects::{self, value};
use glassbox_datahub::changelog::{Event, Unreadable};
use glassbox_datahub::survey::Baseline;
use glassbox_dbom::Urn;
use glassbox_materiality::{Change, ChangeKind, Ending, Signal};
use glassbox_publisher::Publisher;
use glassbox_state::{Store, Watched};

use crate::{Error, reach};

/// Makes what `events` mean durable. Says for each whether it bore on decisions, or why it cannot be read.
/// Giving an event again changes nothing.
pub async fn observe(publisher: &Publisher, events: &[Event]) -> Result<Vec<Result<bool, Unreadable>>, Error> {
    let outcomes = record(publisher, events, Vec::new()).await?;
    follow(publisher.store(), events).await?;
    Ok(outcomes)
}

/// As [`observe`], with more `endings`, and leaving baselines to the caller.
pub(crate) async fn record(
    publisher: &Publisher,
    events: &[Event],
    mut endings: Vec<Ending>,
) -> Result<Vec<Result<bool, Unreadable>>, Error> {
    let (mut changes, mut outcomes) = (Vec::new(), Vec::new());
    for event in events {
        let before = changes.len() + endings.len();
        let outcome = event.signals().map(|signals| {
            for signal in signals {
                match signal {
                    // Owners are read when they are told, so a change of them needs no record.
                    Signal::Changed(change) if !change.effects.iter().any(|it| it.kind.is_material()) => {}
                    Signal::Changed(change) => changes.push((change, event.deletes_status())),
                    Signal::Ended(ending) => endings.push(ending),
                }
            }
        });
        outcomes.push(outcome.map(|()| changes.len() + endings.len() > before));
    }
    let changes = complete(publisher, changes).await?;
    let news = publisher.store().sift_changes(changes, &endings).await?;
    publisher.store().record_changes(reach::of(publisher.datahub(), news).await?, &[]).await?;
    Ok(outcomes)
}

/// Asks the catalog what an event cannot say: what an assertion checks, and whether an entity that
/// lost its `status` is really gone.
async fn complete(publisher: &Publisher, changes: Vec<(Change, bool)>) -> Result<Vec<Change>, Error> {
    let assertion =
        |change: &Change| change.source()?.parse().ok().filter(|urn: &Urn| urn.entity_type() == "assertion");
    let assertions: Vec<_> = changes.iter().filter_map(|(change, _)| assertion(change)).collect();
    let assertions = publisher.datahub().read_any(&assertions.iter().collect::<Vec<_>>(), &["assertionInfo"]).await?;
    let doubted: Vec<_> = changes.iter().filter(|(_, doubted)| *doubted).map(|(change, _)| &change.asset).collect();
    let alive = publisher.datahub().existing(&doubted).await?;

    let mut completed = Vec::new();
    for (mut change, doubted) in changes {
        let info = assertion(&change).map(|urn| value(assertions.get(&urn), "assertionInfo"));
        if let Some(info) = info.filter(|_| change.effects.iter().all(|effect| effect.field.is_none())) {
            change.effects = aspects::asserted(info);
        }
        if !(doubted && change.is(ChangeKind::AssetDeleted) && alive.contains(&change.asset)) {
            completed.push(change);
        }
    }
    Ok(completed)
}

/// Moves baselines along with the log, so that a survey finds only what the log did not bring.
async fn follow(store: &Store, events: &[Event]) -> Result<(), Error> {
    let mut by_asset = HashMap::<Urn, Vec<&Event>>::new();
    for event in events.iter().filter(|event| Baseline::may_follow(event)) {
        if let Some(asset) = event.entity_urn.as_deref().and_then(|urn| urn.parse().ok()) {
            by_asset.entry(asset).or_default().push(event);
        }
    }
    // An asset that is yet to be looked at gets an empty baseline, so that a first look which is under way is made again.
    let moved = |watched: Watched| {
        let mut baseline = watched.baseline.as_deref().map(Baseline::parse).unwrap_or_default();
        by_asset[&watched.asset].iter().for_each(|event| baseline.follow(event));
        Some(baseline.to_json()).filter(|new| watched.baseline.as_ref() != Some(new)).map(|new| (watched, new))
    };
    let mut pending: Vec<_> = by_asset.keys().map(Watched::subject).collect();
    while !pending.is_empty() {
        let changes = store.watched(pending).await?.into_iter().filter_map(moved).collect();
        pending = store.replace_baselines(changes).await?;
    }
    Ok(())
}
