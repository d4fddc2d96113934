//! The control plane, with no Kubernetes in it: change intake, campaigns and recovery.
//!
//! Each worker takes its work from the database and leaves its results there, so any of them can
//! be stopped at any point. Where a replay runs is the one thing left open, as an [`Executor`].

pub mod acts;
mod admission;
mod assessor;
mod docker;
mod executor;
mod forwarded;
mod intake;
mod lane;
mod observe;
mod planning;
mod progress;
mod reach;
mod replayer;
mod server;
mod sources;
mod survey;
mod transport;
mod values;

pub use admission::{Authority, RepositoryArgs, admit};
pub use assessor::assess_next;
pub use docker::Docker;
pub use executor::{Executor, ExecutorError, Job, Labels, REPLAY_USER, SCRATCH_MIB, Sandbox};
use glassbox_publisher::Publisher;
use glassbox_service::{KeyError, Notary, repeat};
use glassbox_state::{Duty, Store};
use glassbox_values::ValueError;
pub use intake::intake;
pub use observe::observe;
pub use planning::{Draft, PlanRequest, Step, plan};
pub use progress::Watermark;
pub use server::{Server, ServerArgs};
pub use survey::{SURVEY_INTERVAL, survey_next};
use tokio_util::sync::CancellationToken;
pub use transport::{Tail, TransportArgs};
pub use values::Values;

/// How many approvals run at once.
const CONCURRENT_REPLAYS: usize = 2;

/// Why no verdict was reached. The same work may succeed later.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each says what its source says")]
pub enum Error {
    #[error(transparent)]
    State(#[from] glassbox_state::Error),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Catalog(#[from] glassbox_datahub::Error),
    #[error(transparent)]
    Values(#[from] ValueError),
    #[error(transparent)]
    Executor(#[from] ExecutorError),
    #[error(transparent)]
    ChangeLog(#[from] glassbox_datahub::changelog::Unavailable),
    #[error("no value store is set (GLASSBOX_VALUE_STORE), so the values to replay with cannot be fetched")]
    NoValueStore,
}

/// The control plane's workers, and what they need.
#[derive(Debug, Clone)]
pub struct Control<E> {
    /// The outboxes' worker, with the database and the catalog.
    pub publisher: Publisher,
    /// Signs successors.
    pub notary: Notary,
    /// Who may approve what.
    pub authority: Authority,
    /// The application's raw values.
    pub values: Option<Values>,
    /// Where replays run.
    pub executor: E,
}

impl<E: Executor> Control<E> {
    /// Runs every worker until `stop`. Changes come from [`intake`], which runs beside it.
    pub async fn run(&self, stop: &CancellationToken) {
        let replayers = (0..CONCURRENT_REPLAYS).map(|_| repeat("replayer", stop, || self.replay_next(stop)));
        tokio::join!(
            assessor::run(self.publisher.clone(), stop.clone()),
            repeat("surveyor", stop, || survey_next(&self.publisher)),
            repeat("sweeper", stop, || self.schedule_surveys(stop)),
            self.publisher.run(&[Duty::Receipt, Duty::Supersession, Duty::Tag, Duty::Incident], stop),
            self.publisher.run(&[Duty::Routing], stop),
            self.publisher.run_repairs(stop),
            futures::future::join_all(replayers),
        );
    }

    async fn schedule_surveys(&self, stop: &CancellationToken) -> Result<bool, Error> {
        self.store().request_surveys(SURVEY_INTERVAL).await?;
        self.store().request_reviews(SURVEY_INTERVAL).await?;
        stop.run_until_cancelled(tokio::time::sleep(SURVEY_INTERVAL / 60)).await;
        Ok(true)
    }

    fn store(&self) -> &Store {
        self.publisher.store()
    }
}

/// What an obligation says when its worker gave it back in order to exit.
const STOPPED: &str = "the worker was stopped";
