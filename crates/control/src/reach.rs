//! Asking the catalog how far a change reaches: to siblings, and for bad data, downstream.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use glassbox_datahub::aspects::{self, value};
use glassbox_datahub::{Client, Entity, Error};
use glassbox_dbom::Urn;
use glassbox_materiality::{Change, MAX_DEPTH, MAX_TARGETS, Reach};

pub(crate) const SIBLINGS: &str = "siblings";
pub(crate) const LINEAGE: &str = "upstreamLineage";

/// The waits before lineage is asked for again, while the rest of the catalog answers.
const RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// After failing for this many datasets in a row, lineage is taken to be down for the rest of the batch.
const FAILURES_IN_A_ROW: usize = 3;

/// The reach of each change, as the catalog has it now.
pub(crate) async fn of(datahub: &Client, changes: Vec<Change>) -> Result<Vec<Reach>, Error> {
    let datasets: Vec<_> =
        changes.iter().map(|change| &change.asset).filter(|urn| urn.entity_type() == "dataset").collect();
    let entities = datahub.read_any(&datasets, &[SIBLINGS]).await?;
    let mut lineage = Lineage { datahub, products: HashMap::new(), entities: HashMap::new(), failures: 0 };
    let mut reaches = Vec::new();
    for change in changes {
        let (asset, mut reach) = (change.asset.clone(), Reach::new(change));
        add_siblings(&mut reach, &asset, &entities);
        lineage.flow(&mut reach).await?;
        reaches.push(reach);
    }
    Ok(reaches)
}

/// The catalog's lineage. Each part is read once for a whole batch of changes.
struct Lineage<'a> {
    datahub: &'a Client,
    /// What is made from each dataset. None where the catalog would not say.
    products: HashMap<Urn, Option<Vec<Urn>>>,
    entities: HashMap<Urn, Entity>,
    failures: usize,
}

impl Lineage<'_> {
    async fn flow(&mut self, reach: &mut Reach) -> Result<(), Error> {
        let mut frontier = BTreeSet::from_iter(reach.sources());
        for _ in 0..MAX_DEPTH {
            frontier = self.step(reach, &frontier).await?;
            if reach.truncated && reach.is_full() {
                return Ok(());
            }
        }
        // One more step, on a copy, shows whether the limit left anything out.
        for asset in frontier {
            if !reach.truncated {
                let mut beyond = reach.clone();
                reach.truncated = !self.step(&mut beyond, &[asset].into()).await?.is_empty() || beyond.truncated;
            }
        }
        Ok(())
    }

    /// Follows lineage one step from `frontier`. Returns the assets at which that reaches something new.
    async fn step(&mut self, reach: &mut Reach, frontier: &BTreeSet<Urn>) -> Result<BTreeSet<Urn>, Error> {
        let mut edges = Vec::new();
        for upstream in frontier.iter().filter(|urn| urn.entity_type() == "dataset") {
            if !self.products.contains_key(upstream) {
                let products = self.ask(upstream).await?;
                self.products.insert(upstream.clone(), products);
            }
            let products = self.products[upstream].as_ref();
            reach.truncated |= products.is_none_or(|products| products.len() > MAX_TARGETS);
            edges.extend(products.into_iter().flatten().map(|product| (upstream, product.clone())));
        }
        let unread: Vec<_> = edges.iter().map(|(_, it)| it).filter(|it| !self.entities.contains_key(it)).collect();
        let mut read = self.datahub.read_any(&unread, &[LINEAGE, SIBLINGS]).await?;
        for product in unread {
            self.entities.entry(product.clone()).or_insert_with(|| read.remove(product).unwrap_or_default());
        }

        let mut next = BTreeSet::new();
        for (upstream, product) in &edges {
            if reach.follow(&aspects::edge(upstream, product, value(self.entities.get(product), LINEAGE))) {
                next.extend(add_siblings(reach, product, &self.entities));
                next.insert(product.clone());
            }
        }
        Ok(next)
    }

    /// While the whole catalog is down, intake waits. Lineage alone may never come back, and the log must go on.
    async fn ask(&mut self, upstream: &Urn) -> Result<Option<Vec<Urn>>, Error> {
        let mut retries = RETRIES.into_iter();
        while self.failures < FAILURES_IN_A_ROW {
            let error = match self.datahub.downstream(upstream, MAX_TARGETS + 1).await {
                Ok(products) => {
                    self.failures = 0;
                    return Ok(Some(products));
                }
                Err(error) => error,
            };
            if !matches!(error, Error::Refused(..)) {
                self.datahub.existing(&[upstream]).await?;
                if let Some(wait) = retries.next() {
                    tokio::time::sleep(wait).await;
                    continue;
                }
                self.failures += 1;
            }
            tracing::warn!(%upstream, "lineage is not followed: {error}");
            break;
        }
        Ok(None)
    }
}

/// Returns the siblings that are newly reached.
fn add_siblings(reach: &mut Reach, asset: &Urn, entities: &HashMap<Urn, Entity>) -> Vec<Urn> {
    let siblings = aspects::siblings(value(entities.get(asset), SIBLINGS));
    siblings.filter(|sibling| reach.add_sibling(asset, sibling.clone())).collect()
}
