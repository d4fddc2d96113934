//! The writeback outbox: tags and incidents follow what the database says now.

use futures::future::try_join_all;
use glassbox_datahub::{Entity, Incident, incident_urn, key_aspect, receipt_urn};
use glassbox_dbom::{Digest, ReceiptId};
use glassbox_materiality::CampaignId;
use glassbox_state::{Duty, Error};
use jiff::Timestamp;

use crate::converge::{Approach, Goal, Wanted, converge, outcomes};
use crate::{Outcomes, Publisher};

impl Publisher {
    pub(crate) async fn write_tags(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        // A patch would create the Document, empty.
        let published = self.store.sealed(Duty::Receipt, subjects).await?;
        let ids: Vec<_> = published.iter().copied().map(ReceiptId).collect();
        let decisions = self.store.decisions(&ids).await?;
        let goal = |decision: &glassbox_state::Decision| Goal {
            subject: decision.receipt.0,
            wanted: Wanted::Tag {
                document: receipt_urn(decision.receipt),
                quarantined: decision.standing().quarantined,
            },
        };
        let mut results =
            outcomes(&self.datahub, &decisions.values().map(goal).collect::<Vec<_>>(), Approach::Repair).await;
        let waiting = subjects.iter().filter(|subject| !published.contains(subject));
        results.extend(waiting.map(|subject| (*subject, Err("its receipt is not published yet".to_owned()))));
        Ok(results)
    }

    pub(crate) async fn write_incidents(&self, subjects: &[Digest]) -> Result<Outcomes, Error> {
        let results = try_join_all(subjects.iter().map(|subject| self.write_incident(CampaignId(*subject)))).await?;
        Ok(subjects.iter().copied().zip(results).collect())
    }

    async fn write_incident(&self, id: CampaignId) -> Result<Result<(), String>, Error> {
        let campaign = self.store.campaign(id).await?.ok_or(Error::Unreadable("campaign"))?;
        let resolved = campaign.is_settled();
        if resolved && self.store.settlements_unpublished(id).await? {
            return Ok(Err("the receipts that resolve it are not published yet".to_owned()));
        }
        let incident = Incident { campaign: id, change: &campaign.change, tally: campaign.tally(), resolved };
        if !Incident::is_possible_for(&campaign.change) {
            return Ok(Ok(()));
        }
        match self.show(&incident).await {
            Ok(true) => {}
            Ok(false) => return Ok(Ok(())),
            Err(error) => return Ok(Err(error.to_string())),
        }
        let event = if resolved { "INCIDENT_RESOLVED" } else { "INCIDENT_RAISED" };
        self.store.audit(id, event, incident_urn(id).as_str()).await?;
        Ok(Ok(()))
    }

    /// Returns false, writing nothing, if the asset is gone: DataHub would make it again in order to list the incident.
    async fn show(&self, incident: &Incident<'_>) -> Result<bool, glassbox_datahub::Error> {
        let asset = &incident.change.asset;
        if self.datahub.read_any(&[asset], &[]).await?.get(asset).is_some_and(Entity::is_empty) {
            return Ok(false);
        }
        let (urn, now) = (incident_urn(incident.campaign), Timestamp::now());
        let stored = self.datahub.read(&[&urn], &[Incident::ASPECT]).await?;
        let wanted = Wanted::Projection(incident.projection(stored.get(&urn), now));
        let results = converge(&self.datahub, &[Goal { subject: incident.campaign.0, wanted }], Approach::Repair).await;
        results.into_values().collect::<Result<(), _>>()?;

        match self.list_on_asset(incident, now).await {
            // The incident is the proof. DataHub keeps the list too, and we may have no right to edit assets.
            Err(error @ glassbox_datahub::Error::Refused(..)) => {
                tracing::debug!(%urn, "the incident is left for DataHub to list: {error}");
                Ok(true)
            }
            other => other.map(|()| true),
        }
    }

    /// An asset that is gone is not found here, and so is not made again by the patch.
    async fn list_on_asset(&self, incident: &Incident<'_>, now: Timestamp) -> Result<(), glassbox_datahub::Error> {
        let asset = &incident.change.asset;
        let stored = self.datahub.read(&[asset], &[&key_aspect(asset), Incident::SUMMARY]).await?;
        let repair = stored.get(asset).and_then(|entity| incident.summary_repair(entity, now));
        self.datahub.patch(repair.as_slice()).await
    }
}
