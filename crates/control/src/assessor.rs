//! Working through campaigns, a page of receipts at a time.

use glassbox_publisher::Publisher;
use glassbox_service::repeat;
use glassbox_state::{Due, Duty};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::{Error, STOPPED};

/// How many receipts one transaction assesses. A change that is being recorded waits for one page at most,
/// and so does a receipt that uses a decision or is held on arrival.
const PAGE: usize = 2500;

/// Assesses until `stop`, in a task of its own, so that a campaign does not share a thread with its writeback.
pub(crate) async fn run(publisher: Publisher, stop: CancellationToken) {
    let assessing = async move { repeat("assessor", &stop, || assess_next(&publisher, &stop)).await };
    AbortOnDropHandle::new(tokio::spawn(assessing)).await.expect("the assessor does not panic");
}

/// Assesses the campaign that has waited longest. Returns whether there was one.
pub async fn assess_next(publisher: &Publisher, stop: &CancellationToken) -> Result<bool, Error> {
    let store = publisher.store();
    let leases = store.claim(Duty::Assessment, Due::Now, 1, publisher.term()).await?;
    let Some(lease) = leases.first() else { return Ok(false) };
    while !stop.is_cancelled() {
        match store.assess_page(lease, PAGE).await {
            Ok(true) => {}
            Ok(false) => return Ok(true),
            Err(error) => {
                store.release(&leases, &error.to_string()).await?;
                return Err(error.into());
            }
        }
    }
    store.release(&leases, STOPPED).await?;
    Ok(true)
}
