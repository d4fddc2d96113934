//! Comparing the assets that decisions depend on with the catalog: at first dependency, for conditions
//! that are older than the installation, and from then on for whatever the change log lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use glassbox_datahub::aspects::{self, value};
use glassbox_datahub::changelog::Event;
use glassbox_datahub::survey::{self, Baseline, COMPARED};
use glassbox_datahub::{Client, Entity, Incident};
use glassbox_dbom::{Digest, Urn};
use glassbox_materiality::{Change, Ending, MAX_DEPTH, MAX_TARGETS};
use glassbox_publisher::Publisher;
use glassbox_state::{Due, Duty, Watched};
use jiff::Timestamp;

use crate::reach::{LINEAGE, SIBLINGS};
use crate::{Error, observe};

/// How often each asset is compared.
pub const SURVEY_INTERVAL: Duration = Duration::from_hours(1);

const BATCH: usize = 32;

/// The aspects that lead from an asset to the incidents that can reach it.
const RELATED: [&str; 3] = [SIBLINGS, LINEAGE, Incident::SUMMARY];

/// Surveys the assets that have waited longest. Returns whether there were any.
pub async fn survey_next(publisher: &Publisher) -> Result<bool, Error> {
    let store = publisher.store();
    let leases = store.claim(Duty::Survey, Due::Now, BATCH, publisher.term()).await?;
    if leases.is_empty() {
        return Ok(false);
    }
    let unfinished = match survey(publisher, leases.iter().map(|lease| lease.subject).collect()).await {
        Ok(unfinished) => unfinished,
        Err(error) => {
            store.release(&leases, &error.to_string()).await?;
            return Err(error);
        }
    };
    let (waiting, done): (Vec<_>, Vec<_>) = leases.into_iter().partition(|lease| unfinished.contains(&lease.subject));
    store.release(&waiting, "it has changed, and the change log may yet say when").await?;
    store.seal(&done).await?;
    Ok(true)
}

/// Returns the subjects that have to be compared again soon.
async fn survey(publisher: &Publisher, subjects: Vec<Digest>) -> Result<Vec<Digest>, Error> {
    let (store, datahub, now) = (publisher.store(), publisher.datahub(), Timestamp::now());
    // In this order, so that what the catalog shows is no older than what it is compared with.
    let logged_until = logged_until(store.caught_up().await?.1, now);
    let watched = store.watched(subjects).await?;
    let assets: Vec<_> = watched.iter().map(|watched| &watched.asset).collect();
    let believed = store.unended(&assets).await?;
    let entities = datahub.read_any(&assets, &[&COMPARED[..], &RELATED].concat()).await?;

    let siblings: Vec<_> = entities.values().flat_map(|it| aspects::siblings(value(Some(it), SIBLINGS))).collect();
    store.watch(siblings.iter().collect()).await?;
    let mut events = open_incidents(datahub, &entities, now).await?;
    let (mut baselines, mut unfinished) = (Vec::new(), Vec::new());
    for watched in watched {
        // An asset that DataHub will not show is not taken to be gone.
        let Some(entity) = entities.get(&watched.asset) else { continue };
        let baseline = watched.baseline.as_deref().map(Baseline::parse).unwrap_or_default();
        let (differences, seen) = baseline.compare(&watched.asset, entity, now, logged_until);
        events.extend(differences);
        unfinished.extend(seen.is_waiting().then(|| Watched::subject(&watched.asset)));
        baselines.push((watched, seen.to_json()));
    }
    let endings = endings(datahub, &believed, now).await?;
    for cause in observe::record(publisher, &events, endings).await?.into_iter().filter_map(Result::err) {
        tracing::warn!("an asset cannot be compared: {cause}");
    }
    unfinished.extend(store.replace_baselines(baselines).await?);
    Ok(unfinished)
}

/// Until when the log is taken to have been read. One that has never been, or is far behind, is not waited for.
fn logged_until(caught_up: Option<Timestamp>, now: Timestamp) -> Timestamp {
    caught_up.map_or(Timestamp::MAX, |time| time.max(now - SURVEY_INTERVAL))
}

/// The openings of the incidents that are open on `entities`, or as far upstream of them as bad data flows.
async fn open_incidents(
    datahub: &Client,
    entities: &HashMap<Urn, Entity>,
    now: Timestamp,
) -> Result<Vec<Event>, Error> {
    let mut known = entities.clone();
    let mut frontier: Vec<_> = entities.keys().cloned().collect();
    for _ in 0..MAX_DEPTH {
        let upstreams = frontier.iter().flat_map(|urn| aspects::upstreams(value(known.get(urn), LINEAGE))).collect();
        frontier = read_new(datahub, &mut known, upstreams).await?;
        let siblings = frontier.iter().flat_map(|urn| aspects::siblings(value(known.get(urn), SIBLINGS))).collect();
        frontier.extend(read_new(datahub, &mut known, siblings).await?);
    }
    let listed: Vec<_> =
        known.values().flat_map(|it| aspects::active_incidents(value(Some(it), Incident::SUMMARY))).collect();
    let found = datahub.read_any(&Vec::from_iter(&listed), &[Incident::ASPECT]).await?;
    Ok(found.iter().filter_map(|(incident, entity)| survey::opening(incident, entity, now)).collect())
}

/// Reads those of `urns` that are not yet `known`, and returns them.
async fn read_new(datahub: &Client, known: &mut HashMap<Urn, Entity>, urns: BTreeSet<Urn>) -> Result<Vec<Urn>, Error> {
    let new: Vec<_> = urns.into_iter().filter(|urn| !known.contains_key(urn)).take(MAX_TARGETS).collect();
    known.extend(datahub.read_any(&Vec::from_iter(&new), &RELATED).await?);
    Ok(new)
}

/// The ends of those conditions that are `believed` to last, and that the catalog shows to be over.
async fn endings(datahub: &Client, believed: &[Change], now: Timestamp) -> Result<Vec<Ending>, Error> {
    let mut by_aspect = BTreeMap::<_, Vec<_>>::new();
    for (condition, (witness, aspect)) in believed.iter().filter_map(|it| Some((it, survey::witness(it)?))) {
        by_aspect.entry(aspect).or_default().push((condition, witness));
    }
    let mut endings = Vec::new();
    for (aspect, conditions) in by_aspect {
        let found = datahub.read_any(&conditions.iter().map(|(_, urn)| urn).collect::<Vec<_>>(), &[aspect]).await?;
        endings.extend(conditions.iter().filter_map(|(it, witness)| survey::ending(it, found.get(witness)?, now)));
    }
    Ok(endings)
}
