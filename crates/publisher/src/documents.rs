//! The publication outbox: the Documents of receipts and supersessions.

use std::time::Duration;

use glassbox_datahub::{receipt_document, supersession_document};
use glassbox_dbom::{Digest, Receipt, ReceiptId};
use glassbox_replay::SupersessionId;
use glassbox_state::{Duty, Error, Lease};

use crate::converge::{Approach, Goal, Wanted, converge, outcomes};
use crate::{Outcomes, Publisher};

/// How long a redelivery waits for another worker that is publishing the same receipt.
const WAIT_FOR_OTHERS: (u32, Duration) = (20, Duration::from_millis(50));

impl Publisher {
    /// Publishes receipts that the caller has just registered, and holds the leases of.
    pub async fn publish_new(&self, new: Vec<(Lease, &Receipt)>) -> Result<Outcomes, Error> {
        let goals: Vec<_> = new.iter().map(|(_, receipt)| goal(receipt)).collect();
        let outcomes = outcomes(&self.datahub, &goals, Approach::Create).await;
        self.settle(new.into_iter().map(|(lease, _)| lease).collect(), outcomes).await
    }

    /// Shows afresh that receipts registered earlier are in the catalog, finishing or repairing
    /// their publication where they are not.
    pub async fn confirm(&self, receipts: &[ReceiptId]) -> Result<Outcomes, Error> {
        let mut pending: Vec<_> = receipts.iter().map(|id| id.0).collect();
        let mut results = Outcomes::new();
        let (rounds, pause) = WAIT_FOR_OTHERS;
        for round in 0..rounds {
            if pending.is_empty() {
                break;
            }
            if round > 0 {
                tokio::time::sleep(pause).await;
            }
            results.extend(self.check_sealed(&pending).await?);
            pending.retain(|subject| !results.contains_key(subject));
            let leases = self.store.claim_these(Duty::Receipt, &pending, self.term).await?;
            results.extend(self.fulfil(Duty::Receipt, leases).await?);
            pending.retain(|subject| !results.contains_key(subject));
        }
        results.extend(pending.into_iter().map(|subject| (subject, Err("another worker is publishing it".to_owned()))));
        Ok(results)
    }

    /// Reads back those of `subjects` that are sealed. One that has drifted is owed again, and has no outcome.
    async fn check_sealed(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        let sealed: Vec<_> = self.store.sealed(Duty::Receipt, subjects).await?.into_iter().collect();
        let (mut results, mut drifted) = (Outcomes::new(), Vec::new());
        for (subject, result) in converge(&self.datahub, &self.receipt_goals(&sealed).await?, Approach::Check).await {
            if let Err(glassbox_datahub::Error::NotShown) = result {
                drifted.push(subject);
            } else {
                results.insert(subject, result.map_err(|error| error.to_string()));
            }
        }
        if !drifted.is_empty() {
            self.store.republish(&drifted).await?;
        }
        Ok(results)
    }

    pub(crate) async fn publish_receipts(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        Ok(outcomes(&self.datahub, &self.receipt_goals(subjects).await?, Approach::Repair).await)
    }

    pub(crate) async fn publish_supersessions(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        Ok(outcomes(&self.datahub, &self.supersession_goals(subjects).await?, Approach::Repair).await)
    }

    pub(crate) async fn supersession_goals(&self, subjects: &[Digest]) -> Result<Vec<Goal>, Error> {
        let ids: Vec<_> = subjects.iter().copied().map(SupersessionId).collect();
        let links = self.store.supersessions(&ids).await?;
        let goal = |(id, link): (&SupersessionId, _)| Goal {
            subject: id.0,
            wanted: Wanted::Projection(supersession_document(link)),
        };
        Ok(links.iter().map(goal).collect())
    }

    /// A row that cannot be read has no goal, and so holds up no other.
    pub(crate) async fn receipt_goals(&self, subjects: &[Digest]) -> Result<Vec<Goal>, Error> {
        let ids: Vec<_> = subjects.iter().copied().map(ReceiptId).collect();
        let bodies = self.store.receipt_bytes(&ids).await?;
        Ok(bodies.values().filter_map(|body| serde_json::from_slice(body).ok()).map(|receipt| goal(&receipt)).collect())
    }
}

fn goal(receipt: &Receipt) -> Goal {
    Goal { subject: receipt.id().0, wanted: Wanted::Projection(receipt_document(receipt)) }
}
