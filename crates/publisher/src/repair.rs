//! The sweep that finds Documents which were altered or lost. It only reads; the outbox writes them again.

use std::time::Duration;

use glassbox_dbom::Digest;
use glassbox_state::{Due, Duty, Error, RepairPage};
use tokio_util::sync::CancellationToken;

use crate::Publisher;
use crate::converge::{Approach, Goal, converge};

/// How long after one sweep ends the next begins.
const INTERVAL: Duration = Duration::from_hours(24);

/// How many runs are looked at under one lease.
const PAGE: usize = 200;

impl Publisher {
    /// Sweeps daily, and when asked to, until `stop`.
    pub async fn run_repairs(&self, stop: &CancellationToken) {
        let schedule = || async {
            self.store.schedule_repair(INTERVAL).await?;
            stop.run_until_cancelled(tokio::time::sleep(Duration::from_mins(1))).await;
            Ok::<_, Error>(true)
        };
        tokio::join!(
            glassbox_service::repeat("repair-timer", stop, schedule),
            glassbox_service::repeat("repairer", stop, || self.repair_next(PAGE)),
        );
    }

    /// Takes the sweep on by a page of `runs`, if one is owed. Returns whether it did.
    pub async fn repair_next(&self, runs: usize) -> Result<bool, Error> {
        let leases = self.store.claim(Duty::Repair, Due::Now, 1, self.term).await?;
        let Some(lease) = leases.first() else { return Ok(false) };
        let page = self.store.repair_page(lease, runs).await?;
        match self.inspect(&page).await? {
            Ok(()) => self.store.pass_page(lease, &page).await.map(|()| true),
            Err(outage) => self.store.release(&leases, &outage.to_string()).await.map(|()| false),
        }
    }

    /// Owes again each Document of the page that is sealed and not shown as it should be.
    async fn inspect(&self, page: &RepairPage) -> Result<Result<(), glassbox_datahub::Error>, Error> {
        let sealed = Vec::from_iter(self.store.sealed(Duty::Receipt, &page.receipts).await?);
        let goals = self.receipt_goals(&sealed).await;
        let receipts = self.doubtful(sealed, goals).await?;
        let sealed = Vec::from_iter(self.store.sealed(Duty::Supersession, &page.supersessions).await?);
        let goals = self.supersession_goals(&sealed).await;
        let (receipts, supersessions) = match (receipts, self.doubtful(sealed, goals).await?) {
            (Ok(receipts), Ok(supersessions)) => (receipts, supersessions),
            (Err(outage), _) | (_, Err(outage)) => return Ok(Err(outage)),
        };
        metrics::counter!("glassbox_documents_drifted_total").increment((receipts.len() + supersessions.len()) as u64);
        self.store.republish(&receipts).await?;
        self.store.republish_supersessions(supersessions).await.map(Ok)
    }

    /// The subjects that a read does not vouch for. The outbox tells the unreadable from the rest, and lists them.
    async fn doubtful(
        &self,
        mut subjects: Vec<Digest>,
        goals: Result<Vec<Goal>, Error>,
    ) -> Result<Result<Vec<Digest>, glassbox_datahub::Error>, Error> {
        let goals = if let Err(Error::Unreadable(_)) = goals { Vec::new() } else { goals? };
        let found = converge(&self.datahub, &goals, Approach::Check).await;
        subjects.retain(|subject| !matches!(found.get(subject), Some(Ok(()))));
        let mut errors = found.into_values().filter_map(Result::err);
        Ok(errors.find(|error| matches!(error, glassbox_datahub::Error::Unavailable(_))).map_or(Ok(subjects), Err))
    }
}
