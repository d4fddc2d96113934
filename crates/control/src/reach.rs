//! Asking the catalog how far a change reaches: to siblings, and for bad data, downstream.

use std::collections::{BTreeSet, HashMap};

use glassbox_datahub::aspects::{self, value};
use glassbox_datahub::{Client, Entity, Error};
use glassbox_dbom::Urn;
use glassbox_materiality::{Change, MAX_DEPTH, MAX_TARGETS, Reach};

const SIBLINGS: &str = "siblings";
const LINEAGE: &str = "upstreamLineage";

/// The reach of each change, as the catalog has it now.
pub(crate) async fn of(datahub: &Client, changes: Vec<Change>) -> Result<Vec<Reach>, Error> {
    let datasets: Vec<_> =
        changes.iter().map(|change| &change.asset).filter(|urn| urn.entity_type() == "dataset").collect();
    let entities = datahub.read_any(&datasets, &[SIBLINGS]).await?;
    let mut reaches = Vec::new();
    for change in changes {
        let (asset, mut reach) = (change.asset.clone(), Reach::new(change));
        add_siblings(&mut reach, &asset, &entities);
        flow(datahub, &mut reach).await?;
        reaches.push(reach);
    }
    Ok(reaches)
}

async fn flow(datahub: &Client, reach: &mut Reach) -> Result<(), Error> {
    let mut frontier = BTreeSet::from_iter(reach.sources());
    for _ in 0..MAX_DEPTH {
        let mut edges = Vec::new();
        for upstream in frontier.iter().filter(|urn| urn.entity_type() == "dataset") {
            match datahub.downstream(upstream, MAX_TARGETS + 1).await {
                Ok(products) => edges.extend(products.into_iter().map(|product| (upstream, product))),
                // Asking again would not help, and the log must go on.
                Err(error @ Error::Refused(..)) => {
                    tracing::warn!(%upstream, "lineage is not followed: {error}");
                    reach.truncated = true;
                }
                Err(error) => return Err(error),
            }
        }
        let products: Vec<_> = edges.iter().map(|(_, product)| product).collect();
        let entities = datahub.read_any(&products, &[LINEAGE, SIBLINGS]).await?;
        let mut next = BTreeSet::new();
        for (upstream, product) in &edges {
            if reach.follow(&aspects::edge(upstream, product, value(entities.get(product), LINEAGE))) {
                next.extend(add_siblings(reach, product, &entities));
                next.insert(product.clone());
            }
        }
        frontier = next;
    }
    Ok(())
}

/// Returns the siblings that are newly reached.
fn add_siblings(reach: &mut Reach, asset: &Urn, entities: &HashMap<Urn, Entity>) -> Vec<Urn> {
    let siblings = aspects::siblings(value(entities.get(asset), SIBLINGS));
    siblings.filter(|sibling| reach.add_sibling(asset, sibling.clone())).collect()
}
