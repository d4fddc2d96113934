//! The routing outbox: one signed webhook for each campaign, naming the asset's owners.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use glassbox_datahub::{Endpoint, Url, http_client, incident_urn};
use glassbox_dbom::{Digest, Urn, json::canonical};
use glassbox_materiality::{CampaignId, POLICY_VERSION, State};
use glassbox_state::{Campaign, Error};
use hmac::{Hmac, KeyInit as _, Mac as _};
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{Outcomes, Publisher};

const MAX_OWNERS: usize = 256;

/// Where word of campaigns goes.
#[derive(Debug, Clone)]
pub struct Webhook {
    http: reqwest::Client,
    url: Url,
    secret: SecretString,
}

impl Webhook {
    /// Posts to `url`, signing each body with `secret`.
    pub fn new(url: Url, secret: SecretString) -> reqwest::Result<Self> {
        Ok(Self { http: http_client()?, url, secret })
    }

    async fn send(&self, id: CampaignId, notice: &Value) -> Result<(), String> {
        let body = canonical(notice);
        let key = Hmac::<Sha256>::new_from_slice(self.secret.expose_secret().as_bytes()).expect("any key will do");
        let signature = const_hex::encode(key.chain_update(&body).finalize().into_bytes());
        let request = (self.http.post(self.url.clone()))
            .header("Content-Type", "application/json")
            .header("Idempotency-Key", id.to_string())
            .header("GlassBox-Signature", format!("sha256={signature}"));
        match request.body(body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("the owner webhook answered {}", response.status())),
            Err(error) => Err(format!("the owner webhook is unavailable: {}", Endpoint::cause(error))),
        }
    }
}

impl Publisher {
    pub(crate) async fn route(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        let results = try_join_all(subjects.iter().map(|subject| self.route_one(CampaignId(*subject)))).await?;
        Ok(subjects.iter().copied().zip(results).collect())
    }

    async fn route_one(&self, id: CampaignId) -> Result<Result<(), String>, Error> {
        let Some(webhook) = &self.webhook else { return Ok(Ok(())) };
        let campaign = self.store.campaign(id).await?.ok_or(Error::Unreadable("campaign"))?;
        if campaign.assessing || !campaign.incident_raised {
            return Ok(Err("its incident is not complete yet".to_owned()));
        }
        let sent = async {
            let owners = self.owners(&campaign.change.asset).await.map_err(|error| error.to_string())?;
            webhook.send(id, &notice(&campaign, &owners)).await.map(|()| owners.len())
        };
        match sent.await {
            Ok(owners) => self.store.audit(id, "OWNERS_NOTIFIED", &format!("{owners} owners")).await.map(Ok),
            Err(cause) => Ok(Err(cause)),
        }
    }

    /// An agent is no entity, and an asset that DataHub will not show has no owners that we could name.
    async fn owners(&self, asset: &Urn) -> Result<Vec<String>, glassbox_datahub::Error> {
        let stored = self.datahub.read_any(&[asset], &["ownership"]).await?;
        let entries = stored.get(asset).and_then(|entity| entity.get("ownership")?.value["owners"].as_array());
        let owners: BTreeSet<_> = entries.into_iter().flatten().filter_map(|entry| entry["owner"].as_str()).collect();
        Ok(owners.into_iter().take(MAX_OWNERS).map(str::to_owned).collect())
    }
}

fn notice(campaign: &Campaign, owners: &[String]) -> Value {
    let (change, tally) = (&campaign.change, campaign.tally());
    let counts = [
        (State::Stale, tally.stale),
        (State::AtRisk, tally.at_risk),
        (State::Unknown, tally.unknown),
        (State::Superseded, tally.recovered),
    ];
    json!({
        "schema_version": "glassbox.owner-routing.v1",
        "idempotency_key": campaign.id,
        "campaign_id": campaign.id,
        "incident_urn": incident_urn(campaign.id),
        "changed_entity_urn": change.asset,
        "change_event_id": format!("datahub:mcl:sha256:{}", campaign.id.0),
        "change_kind": change.effects.first().map(|effect| effect.kind),
        "occurred_at": change.occurred_at,
        "policy_version": POLICY_VERSION,
        "impact_counts": counts.into_iter().filter(|(_, count)| *count > 0).collect::<BTreeMap<_, _>>(),
        "quarantined_receipt_count": tally.held(),
        "owner_urns": owners,
    })
}
