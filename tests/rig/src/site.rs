//! A catalog with a signing key, and the receivers that publish to it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse as _;
use glassbox_catalog::Catalog;
use glassbox_compiler::{Config, Settings};
use glassbox_datahub::{Client, Endpoint, Write};
use glassbox_dbom::{Receipt, Signer, TrustPolicy, TrustedSigner, Urn, verify};
use glassbox_publisher::Publisher;
use glassbox_receiver::{Ingest, Limits, router};
use glassbox_service::{Guard, Notary, PolicyFile, listen, serve};
use glassbox_state::{Filter, Store};
use serde_json::json;
use tempfile::TempDir;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Exporter;

/// What the receivers of one installation share, but for the database.
pub struct Site {
    /// The catalog.
    pub catalog: Catalog,
    /// The catalog's client.
    pub datahub: Client,
    /// The signing key.
    pub notary: Notary,
    outage: Arc<AtomicBool>,
    _lasting: (TempDir, DropGuard),
}

/// One receiver, which stops when this is dropped.
pub struct Replica {
    /// A client of it.
    pub exporter: Exporter,
    /// Its database.
    pub store: Store,
    _running: DropGuard,
}

impl Site {
    /// Starts an empty catalog.
    pub async fn start() -> anyhow::Result<Self> {
        glassbox_datahub::install_tls();
        let outage = Arc::new(AtomicBool::new(false));
        let down = outage.clone();
        let gate = move |request: Request, next: Next| {
            let down = down.load(Ordering::SeqCst);
            async move { if down { StatusCode::SERVICE_UNAVAILABLE.into_response() } else { next.run(request).await } }
        };
        let catalog = Catalog::in_memory();
        let (address, running) = spawn(catalog.router().layer(from_fn(gate))).await?;

        let (keys, signer) = (TempDir::new()?, Signer::from_seed("rig".parse()?, &[7; 32]));
        let trusted = TrustedSigner::active(&signer, "2020-01-01T00:00:00Z".parse()?);
        let policy = keys.path().join("signers.json");
        std::fs::write(&policy, serde_json::to_vec(&TrustPolicy::new("rig".parse()?, 1, vec![trusted])?)?)?;
        Ok(Self {
            catalog,
            datahub: Client::new(Endpoint::new(&format!("http://{address}").parse()?, None)?),
            notary: Notary::new(None, &signer.expose_private_key().into(), PolicyFile::new(policy))?,
            outage,
            _lasting: (keys, running),
        })
    }

    /// Makes the catalog answer 503, or ends that.
    pub fn set_outage(&self, down: bool) {
        self.outage.store(down, Ordering::SeqCst);
    }

    /// Gives the catalog a dataset with these columns.
    pub async fn ingest(&self, urn: Urn, columns: &[&str]) -> anyhow::Result<()> {
        let text = json!({"type": {"com.linkedin.schema.StringType": {}}});
        let fields: Vec<_> =
            columns.iter().map(|path| json!({"fieldPath": path, "nativeDataType": "text", "type": text})).collect();
        let value = json!({
            "schemaName": urn.label(),
            "platform": "urn:li:dataPlatform:sqlite",
            "version": 0,
            "hash": "",
            "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
            "fields": fields,
        });
        Ok(self.datahub.upsert(&[Write { urn, aspect: "schemaMetadata", value, if_version: None }]).await?)
    }

    /// A publisher from `store` to the catalog.
    pub fn publisher(&self, store: Store) -> Publisher {
        Publisher::new(store, self.datahub.clone(), Duration::from_mins(1))
    }

    /// Starts a receiver. It does no work in the background.
    pub async fn replica(&self, store: Store, config: Config, guard: Guard, limits: Limits) -> anyhow::Result<Replica> {
        let ingest = Ingest::new(self.publisher(store.clone()), self.notary.clone());
        let (address, running) = spawn(router(ingest, Settings::default(), config, guard, limits)).await?;
        Ok(Replica { exporter: Exporter::new(address)?, store, _running: running })
    }
}

impl Replica {
    /// The current receipt of every run, verified, in the order in which the runs started.
    pub async fn receipts(&self) -> anyhow::Result<Vec<Receipt>> {
        let page = self.store.search(&Filter::default(), None, 10_000).await?;
        let ids: Vec<_> = page.items.iter().map(|decision| decision.receipt).collect();
        let mut receipts = Vec::<Receipt>::new();
        for bytes in self.store.receipt_bytes(&ids).await?.into_values() {
            anyhow::ensure!(verify(&bytes).is_valid(), "a stored receipt does not verify");
            receipts.push(serde_json::from_slice(&bytes)?);
        }
        receipts.sort_by_key(|receipt| (receipt.payload().run.started_at.instant(), receipt.id()));
        Ok(receipts)
    }
}

async fn spawn(routes: Router) -> anyhow::Result<(SocketAddr, DropGuard)> {
    let listener = listen("a test server", Ipv4Addr::LOCALHOST.into(), 0).await?;
    let (address, stop) = (listener.local_addr()?, CancellationToken::new());
    let running = stop.clone().drop_guard();
    tokio::spawn(async move { serve(listener, routes, &stop).await });
    Ok((address, running))
}
