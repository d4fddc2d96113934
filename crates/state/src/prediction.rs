//! What a campaign would hold, were it recorded.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glassbox_dbom::Name;
use glassbox_materiality::{Reach, Settlement, Tally, assess, assess_use};

use crate::findings::Hit;
use crate::scan::Scan;
use crate::{Error, Store, uses};

const PAGE: usize = 5000;

impl Store {
    /// What a campaign would hold, by agent. Nothing is stored.
    pub async fn predict(&self, reach: &Reach) -> Result<BTreeMap<Name, Tally>, Error> {
        let session = &mut self.pool.reader().await?;
        let (id, occurred_at) = (reach.change.campaign(), reach.change.span().occurred_at);
        let mut worst = HashMap::new();
        for target in reach.targets() {
            let (scan, mut after) = (Scan { target, revising: None }, 0);
            while let page = scan.readers(session, after, PAGE).await?
                && let Some(last) = page.last()
            {
                after = last.run;
                let hits = page.iter().map(|it| it.hit((0, id), 0, assess(&it.reliance, id, &scan.target)));
                let mut held = keep_worst(&mut worst, hits);
                while !held.is_empty() {
                    let users = uses::users_of(session, held).await?;
                    let users = users.values().flatten();
                    let hits = users.map(|it| it.hit((0, id), 0, assess_use(&it.reliance, id, occurred_at)));
                    held = keep_worst(&mut worst, hits);
                }
            }
        }
        let mut tallies = BTreeMap::<Name, Tally>::new();
        for hit in worst.into_values() {
            tallies.entry(hit.agent).or_default().add(hit.assessment.state(), Settlement::Open, 1);
        }
        Ok(tallies)
    }
}

/// Returns the runs that were not held before.
fn keep_worst(worst: &mut HashMap<i64, Hit>, hits: impl Iterator<Item = Hit>) -> BTreeSet<i64> {
    let mut new = BTreeSet::new();
    for hit in hits.filter(|hit| hit.assessment.quarantines()) {
        let known = worst.get(&hit.run).map(Hit::severity);
        new.extend(known.is_none().then_some(hit.run));
        if known < Some(hit.severity()) {
            worst.insert(hit.run, hit);
        }
    }
    new
}
