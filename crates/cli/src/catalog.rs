//! `glassbox catalog`, and the embedded catalog's change log as the control plane reads it.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use glassbox_catalog::{Catalog, Subscription};
use glassbox_datahub::changelog::{ChangeLog, Delivery, Extent, Record, Unavailable};
use glassbox_service::{Guard, ListenerArgs, secret, serve};
use secrecy::ExposeSecret as _;
use tokio_util::sync::CancellationToken;

const TOKEN: &str = "GLASSBOX_CATALOG_TOKEN";

/// How long a wait for events lasts, so that a quiet log is still known to be read.
const TICK: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on. Any but loopback needs a bearer token
    #[arg(long, default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The port to listen on
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Keep the catalog here [default: in memory]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Send the change log to these Kafka brokers
    #[arg(long, value_name = "HOST:PORT,…")]
    kafka_bootstrap_servers: Option<String>,
    #[command(flatten)]
    listeners: ListenerArgs,
}

impl Serve {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let token = secret(TOKEN)?;
        Guard::new(token.as_ref(), self.bind, TOKEN)?;
        let mut catalog = self.data_dir.as_deref().map_or_else(|| Ok(Catalog::in_memory()), Catalog::open)?;
        if let Some(token) = token {
            catalog = catalog.with_token(token.expose_secret().to_owned());
        }
        let server = serve(self.listeners.listen("the catalog", self.bind, self.port).await?, catalog.router(), stop);
        let Some(brokers) = self.kafka_bootstrap_servers else { return server.await };
        tokio::select! {
            served = server => served,
            Err(error) = catalog.forward_to_kafka(&brokers) => Err(error.into()),
        }
    }
}

/// The change log without a broker: the same framed Avro, and an offset that the catalog keeps.
pub struct InProcess {
    subscription: Subscription,
    received: Option<u64>,
}

impl InProcess {
    pub fn new(catalog: &Catalog) -> Self {
        Self { subscription: catalog.subscribe("glassbox"), received: None }
    }
}

impl ChangeLog for InProcess {
    async fn receive(&mut self) -> Result<Delivery, Unavailable> {
        let events = tokio::time::timeout(TICK, self.subscription.next_batch()).await.unwrap_or_default();
        let (asked, unread) = (Instant::now(), self.subscription.unread());
        let [done, end] = [unread.start, unread.end].map(|offset| i64::try_from(offset).unwrap_or(i64::MAX));
        let extents = Some((asked, vec![Extent { partition: String::new(), done, end }]));
        self.received = events.last().map(|event| event.offset);
        let record = |event: glassbox_catalog::Event| Record {
            position: format!("{}/{}", event.topic, event.offset),
            framed: Ok(event.framed),
        };
        Ok(Delivery { records: events.into_iter().map(record).collect(), extents, ..Delivery::default() })
    }

    async fn acknowledge(&mut self) -> Result<(), Unavailable> {
        let committed = self.received.take().map_or(Ok(()), |offset| self.subscription.commit(offset));
        committed.map_err(|error| Unavailable(error.to_string()))
    }
}
