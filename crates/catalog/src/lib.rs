//! An embedded stand-in for DataHub, for the demo, local work, trial installs and tests.
//!
//! It answers the part of DataHub's OpenAPI v3 and Rest.li interfaces that reads and writes
//! aspects by URN, and emits the change log. It keeps DataHub's surprises on purpose, so that a
//! client which works here has met them: batch writes are asynchronous unless told otherwise, some
//! invalid input is dropped behind a success, and `entitiesV2` describes entities that never
//! existed. It shares no code with the GlassBox client, so the two cannot agree on a mistake.
//!
//! ```text
//! http ─proposals→ store, as the rules decide ─events→ changelog → subscribers, Kafka
//!   │                ↑         │ incident events
//!   └─asynchronous→ background ←┘
//! ```
//!
//! There is no search, graph or user interface, and everything stored is held in memory.

mod background;
mod changelog;
mod http;
mod rules;
mod store;

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::background::Background;
pub use crate::changelog::{Event, Subscription, TIMESERIES_TOPIC, VERSIONED_TOPIC};
use crate::store::Store;

/// A handle to one catalog. Clones share its contents.
#[derive(Clone)]
pub struct Catalog {
    store: Arc<Store>,
    background: Arc<Background>,
    traffic: Arc<http::Traffic>,
    token: Option<Arc<str>>,
}

impl Catalog {
    /// An empty catalog that keeps nothing on disk.
    pub fn in_memory() -> Self {
        Self::new(Store::default())
    }

    /// Opens the catalog kept in `dir`, creating it if need be.
    ///
    /// Aspects, the change log and committed offsets survive the process being killed. They are
    /// not forced to disk, so a power cut can lose the latest writes. The directory stays locked
    /// until the last handle, router and subscription is dropped.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        Store::open(dir).map(Self::new)
    }

    fn new(store: Store) -> Self {
        let store = Arc::new(store);
        let background = Arc::new(Background::start(Arc::clone(&store)));
        Self { store, background, traffic: Arc::default(), token: None }
    }

    /// Demands this bearer token on all but `/config`, the schema registry, `/healthz`, `/readyz`
    /// and `/metrics`.
    #[must_use]
    pub fn with_token(self, token: String) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Every HTTP route, health and metrics included.
    pub fn router(&self) -> axum::Router {
        http::router(self)
    }

    /// Reads the change log from after the group's committed offset, or from its start.
    pub fn subscribe(&self, group: &str) -> Subscription {
        Subscription::new(Arc::clone(&self.store), group)
    }

    /// Copies the change log to Kafka, at least once, waiting out broker outages.
    ///
    /// Returns only if the producer cannot be configured or its progress cannot be recorded.
    pub async fn forward_to_kafka(&self, bootstrap_servers: &str) -> Result<Infallible, Error> {
        let subscription = self.subscribe(changelog::kafka::GROUP);
        changelog::kafka::forward(subscription, bootstrap_servers).await
    }
}

/// Why the catalog could not be opened, or could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The journal could not be read or written.
    #[error("cannot use the catalog's journal at {}", path.display())]
    Journal {
        /// The journal file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// Another catalog holds the directory.
    #[error("another catalog is using {}", path.display())]
    InUse {
        /// The journal file.
        path: PathBuf,
    },
    /// A complete line of the journal is unreadable, which no crash explains.
    #[error("line {line} of {} is damaged", path.display())]
    Damaged {
        /// The journal file.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        source: serde_json::Error,
    },
    /// A subscriber committed an offset that the log has not reached.
    #[error("the change log has no event at offset {0}")]
    NoSuchOffset(u64),
    /// The Kafka producer could not be configured.
    #[error("cannot create the Kafka producer")]
    Kafka(#[from] rdkafka::error::KafkaError),
}
