//! Comparing the assets that decisions depend on with the catalog: at first dependency, for conditions
//! that are older than the installation, and from then on for whatever the change log lost.

use std::collections::BTreeSet;
use std::time::Duration;

use glassbox_datahub::Incident;
use glassbox_datahub::aspects::{self, value};
use glassbox_datahub::changelog::Event;
use glassbox_datahub::survey::{self, Baseline, COMPARED};
use glassbox_dbom::{Digest, Urn};
use glassbox_materiality::{Ending, Signal};
use glassbox_publisher::Publisher;
use glassbox_state::{Due, Duty, Watched};
use jiff::Timestamp;

use crate::{Error, observe};

/// How often each asset is compared.
pub const SURVEY_INTERVAL: Duration = Duration::from_hours(1);

const BATCH: usize = 32;

/// Surveys the assets that have waited longest. Returns whether there were any.
pub async fn survey_next(publisher: &Publisher) -> Result<bool, Error> {
    let store = publisher.store();
    let leases = store.claim(Duty::Survey, Due::Now, BATCH, publisher.term()).await?;
    if leases.is_empty() {
        return Ok(false);
    }
    if let Err(error) = survey(publisher, leases.iter().map(|lease| lease.subject).collect()).await {
        store.release(&leases, &error.to_string()).await?;
        return Err(error);
    }
    store.seal(&leases).await?;
    Ok(true)
}

async fn survey(publisher: &Publisher, subjects: Vec<Digest>) -> Result<(), Error> {
    let (store, now) = (publisher.store(), Timestamp::now());
    let watched = store.watched(subjects).await?;
    let assets: Vec<_> = watched.iter().map(|watched| &watched.asset).collect();
    let entities = publisher.datahub().read_any(&assets, &[&COMPARED[..], &[Incident::SUMMARY]].concat()).await?;

    let listed = entities.values().flat_map(|entity| aspects::active_incidents(value(Some(entity), Incident::SUMMARY)));
    let (mut events, endings) =
        incidents(publisher, listed.collect(), store.open_incidents(&assets).await?, now).await?;
    let mut baselines = Vec::new();
    // An asset that DataHub will not show is not taken to be gone.
    for (Watched { asset, baseline }, entity) in watched.iter().filter_map(|it| Some((it, entities.get(&it.asset)?))) {
        let (differences, seen) =
            baseline.as_deref().map(Baseline::parse).unwrap_or_default().compare(asset, entity, now);
        events.extend(differences);
        baselines.push(Watched { asset: asset.clone(), baseline: Some(seen.to_json()) });
    }
    for cause in observe::record(publisher, &events, endings).await?.into_iter().filter_map(Result::err) {
        tracing::warn!("an asset cannot be compared: {cause}");
    }
    Ok(store.save_baselines(baselines).await?)
}

/// The openings of the incidents that are open, and the ends of those, each on an asset, that are only believed to be.
async fn incidents(
    publisher: &Publisher,
    mut urns: BTreeSet<Urn>,
    believed: Vec<(Urn, Urn)>,
    now: Timestamp,
) -> Result<(Vec<Event>, Vec<Ending>), Error> {
    urns.extend(believed.iter().map(|(_, incident)| incident.clone()));
    let found = publisher.datahub().read_any(&urns.iter().collect::<Vec<_>>(), &[Incident::ASPECT]).await?;
    let ending = |(asset, incident): (Urn, Urn)| {
        let opening = survey::opening(&incident, found.get(&incident)?, now);
        let names_asset = |signal: &Signal| matches!(signal, Signal::Changed(change) if change.asset == asset);
        let still_open =
            opening.as_ref().is_some_and(|event| event.signals().unwrap_or_default().iter().any(names_asset));
        let at = opening.and_then(|event| Timestamp::from_millisecond(event.time?).ok()).unwrap_or(now);
        (!still_open).then(|| Ending { source: incident.to_string(), asset: Some(asset), at })
    };
    let endings = believed.into_iter().filter_map(ending).collect();
    Ok((found.iter().filter_map(|(incident, entity)| survey::opening(incident, entity, now)).collect(), endings))
}
