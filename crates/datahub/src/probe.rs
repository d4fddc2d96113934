//! Tries each behaviour that GlassBox relies on, with the requests that it really sends.
//!
//! A probe works on scratch entities of its own. Change intake ignores them, so it raises no campaign.

use std::time::Duration;

use glassbox_dbom::{Digest, Urn};
use glassbox_materiality::{Change, ChangeKind, Effect, Tally, Window};
use jiff::Timestamp;
use reqwest::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::documents::document;
use crate::projection::stamp;
use crate::{Client, Entity, Error, Incident, Projection, Write, incident_urn, key_aspect, tag};

/// How the URNs of scratch datasets begin.
pub(crate) const DATASETS: &str = "urn:li:dataset:(urn:li:dataPlatform:glassbox,doctor.";

/// How DataHub fell short.
#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    /// A request came to nothing.
    #[error(transparent)]
    Request(#[from] Error),
    /// It answered, and not as GlassBox needs.
    #[error("{0}")]
    Behaviour(&'static str),
}

type Outcome = Result<(), Shortfall>;

/// One trial of a server. Its steps build on one another, in the order in which they are declared.
pub struct Probe {
    client: Client,
    /// How long to wait for what DataHub does in the background.
    patience: Duration,
    document: Urn,
    derived: Urn,
    change: Change,
}

impl Probe {
    /// A probe whose entities are named for `nonce`. Nothing is written yet.
    pub fn new(client: Client, nonce: Digest, patience: Duration) -> Self {
        let urn = |text: String| text.parse::<Urn>().expect("the key is short and plain");
        let dataset = |name| urn(format!("{DATASETS}{}.{name},TEST)", nonce.short()));
        let effects = [Effect::on_asset(ChangeKind::IncidentOpened)].into();
        let change =
            Change { asset: dataset("source"), occurred_at: Timestamp::now(), effects, window: Window::OneOff };
        let document = urn(format!("urn:li:document:glassbox.doctor.{}", nonce.short()));
        Self { client, patience, document, derived: dataset("derived"), change }
    }

    /// The Document, whose events should appear on the change log.
    pub fn document_urn(&self) -> &Urn {
        &self.document
    }

    /// Each type can be read, and an entity that was never written is not made up.
    pub async fn reads(&self) -> Outcome {
        for urn in self.entities() {
            require(self.read(&urn, &[&key_aspect(&urn)]).await?.is_none(), "it shows an entity that does not exist")?;
        }
        Ok(())
    }

    /// Whether the probe will be allowed to remove what it writes.
    pub async fn may_clean_up(&self) -> bool {
        for urn in self.entities() {
            if let Err(Error::Refused(StatusCode::FORBIDDEN, _)) = self.client.delete(&urn).await {
                return false;
            }
        }
        true
    }

    /// A Document is shown as soon as it is written, with a version and the time of the change.
    pub async fn documents(&self) -> Outcome {
        let projection = self.projection("first");
        self.client.upsert(&projection.creation().collect::<Vec<_>>()).await?;
        let stored = self.shown(&projection).await?;
        require(
            stored.values().all(|aspect| aspect.changed_at().is_some()),
            "a read does not say when an aspect changed",
        )
    }

    /// A write on the version that was read succeeds. One on an older version fails, with its whole batch.
    pub async fn conditions(&self) -> Outcome {
        let (first, second) = (self.shown(&self.projection("first")).await?, self.projection("second"));
        self.client.upsert(&second.repairs(Some(&first))).await?;
        self.shown(&second).await?;
        let mut stale = self.projection("third").repairs(Some(&first));
        stale.push(write(&self.document, "subTypes", json!({"typeNames": ["Written in a refused batch"]})));
        match self.client.upsert(&stale).await {
            Ok(()) => Err(Shortfall::Behaviour("it accepted a write whose If-Version-Match was out of date")),
            Err(Error::Refused(..)) => {
                require(self.shown(&second).await.is_ok(), "it kept part of a batch that it refused")
            }
            Err(error) => Err(error.into()),
        }
    }

    /// A patch adds the quarantine tag and another removes it, and neither disturbs other tags.
    pub async fn tags(&self) -> Outcome {
        const OTHER: &str = "urn:li:tag:glassbox.doctor";
        let read = || self.read(&self.document, &[tag::ASPECT]);
        let set = async |quarantined| {
            self.client
                .patch(&Vec::from_iter(tag::repair(&self.document, quarantined, read().await?.as_ref())))
                .await?;
            let stored = read().await?;
            require(
                tag::repair(&self.document, quarantined, stored.as_ref()).is_none(),
                "a patch of globalTags had no effect",
            )?;
            Ok::<_, Shortfall>(stored.is_some_and(|stored| stored[tag::ASPECT].value.to_string().contains(OTHER)))
        };
        // A receipt's first quarantine patches an aspect that is not there yet.
        set(true).await?;
        self.client.upsert(&[write(&self.document, tag::ASPECT, json!({"tags": [{"tag": OTHER}]}))]).await?;
        require(set(true).await? && set(false).await?, "a patch of globalTags removed another tag")
    }

    /// An incident is shown as it is written.
    pub async fn incidents(&self) -> Outcome {
        self.write_incident(false).await
    }

    /// DataHub lists the incident on its dataset, and moves it when it is resolved.
    pub async fn incident_hook(&self) -> Outcome {
        let listed = async |resolved| Ok(self.summary_repair(resolved).await?.is_none());
        self.eventually(|| listed(false), "the dataset does not list the incident").await?;
        self.write_incident(true).await?;
        self.eventually(|| listed(true), "the dataset still lists the resolved incident as active").await
    }

    /// Where DataHub has not listed an incident, a patch does.
    pub async fn summaries(&self) -> Outcome {
        self.client.patch(&Vec::from_iter(self.summary_repair(false).await?)).await?;
        require(self.summary_repair(false).await?.is_none(), "a patch of incidentsSummary had no effect")
    }

    /// The graph finds a dataset that is made from another.
    pub async fn lineage(&self) -> Outcome {
        let upstream =
            json!({"dataset": self.change.asset, "type": "TRANSFORMED", "auditStamp": stamp(Timestamp::now())});
        self.client.upsert(&[write(&self.derived, "upstreamLineage", json!({"upstreams": [upstream]}))]).await?;
        let found = async || Ok(self.client.downstream(&self.change.asset, 10).await?.contains(&self.derived));
        self.eventually(found, "the graph does not show a lineage edge that was written").await
    }

    /// Removes every scratch entity, and returns those that may be left.
    pub async fn clean_up(&self) -> Vec<Urn> {
        let mut left = Vec::new();
        for urn in self.entities() {
            let _judged_by_reading = self.client.delete(&urn).await;
            if !matches!(self.read(&urn, &[&key_aspect(&urn)]).await, Ok(None)) {
                left.push(urn);
            }
        }
        left
    }

    /// The incident comes before its dataset, which listing it would bring back.
    fn entities(&self) -> [Urn; 4] {
        [self.document.clone(), incident_urn(self.change.campaign()), self.derived.clone(), self.change.asset.clone()]
    }

    fn projection(&self, step: &str) -> Projection {
        let info = json!({
            "title": "GlassBox doctor",
            "contents": {"text": "A test by `glassbox doctor`. It can be deleted."},
            "customProperties": {"glassbox.step": step, "glassbox.text": "caf\u{e9} \u{2713}"},
            "relatedAssets": [{"asset": self.change.asset}],
            "relatedDocuments": [{"document": self.document}],
        });
        document(self.document.clone(), "GlassBox Test", info, self.change.occurred_at)
    }

    fn incident(&self, resolved: bool) -> Incident<'_> {
        Incident { campaign: self.change.campaign(), change: &self.change, tally: Tally::default(), resolved }
    }

    async fn write_incident(&self, resolved: bool) -> Outcome {
        let stored = self.read(&incident_urn(self.change.campaign()), &[Incident::ASPECT]).await?;
        let projection = self.incident(resolved).projection(stored.as_ref(), Timestamp::now());
        self.client.upsert(&projection.repairs(stored.as_ref())).await?;
        self.shown(&projection).await.map(drop)
    }

    async fn summary_repair(&self, resolved: bool) -> Result<Option<Write>, Error> {
        let asset = self.read(&self.change.asset, &[Incident::SUMMARY]).await?.unwrap_or_default();
        Ok(self.incident(resolved).summary_repair(&asset, Timestamp::now()))
    }

    async fn read(&self, urn: &Urn, aspects: &[&str]) -> Result<Option<Entity>, Error> {
        Ok(self.client.read(&[urn], aspects).await?.remove(urn))
    }

    async fn shown(&self, projection: &Projection) -> Result<Entity, Shortfall> {
        let aspects: Vec<_> = projection.aspects.iter().map(|(name, _)| *name).collect();
        let stored = self.read(&projection.urn, &aspects).await?;
        Ok(stored.filter(|stored| projection.repairs(Some(stored)).is_empty()).ok_or(Error::NotShown)?)
    }

    async fn eventually<F: Future<Output = Result<bool, Error>>>(
        &self,
        holds: impl Fn() -> F,
        otherwise: &'static str,
    ) -> Outcome {
        let deadline = Instant::now() + self.patience;
        while !holds().await? {
            require(Instant::now() < deadline, otherwise)?;
            sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }
}

fn write(urn: &Urn, aspect: &'static str, value: serde_json::Value) -> Write {
    Write { urn: urn.clone(), aspect, value, if_version: None }
}

fn require(holds: bool, otherwise: &'static str) -> Outcome {
    holds.then_some(()).ok_or(Shortfall::Behaviour(otherwise))
}
