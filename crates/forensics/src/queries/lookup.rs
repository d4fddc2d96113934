//! Finding things by whatever a person has in hand.

use std::str::FromStr;

use glassbox_dbom::{Digest, Name, ReceiptId, Urn};
use glassbox_materiality::CampaignId;
use glassbox_replay::ApprovalId;
use glassbox_state::{Prefix, Record};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Forensics, Search, Summary, words};

/// The most matches of each kind.
const LIMIT: usize = 10;

/// Something that the text may name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Match {
    pub kind: MatchKind,
    /// Its full id, name or URN.
    pub id: String,
    /// What it is, for people.
    pub label: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "snake_case")]
pub enum MatchKind {
    Decision,
    Campaign,
    Recovery,
    Agent,
    Asset,
}

impl Match {
    /// The id of the one thing of this `kind` among the `matches` for `text`.
    pub fn only<T: FromStr>(matches: &[Self], kind: MatchKind, text: &str) -> Result<T, Error> {
        let matches: Vec<_> = matches.iter().filter(|it| it.kind == kind).collect();
        match matches[..] {
            [only] => only.id.parse().map_err(|_| Error::Invalid(format!("{} is not the id of a {kind}", only.id))),
            [] => Err(Error::Invalid(format!("no {kind} is known by {text:?}"))),
            _ => {
                let choices: Vec<_> = matches.iter().map(|it| format!("{} ({})", it.id, it.label)).collect();
                Err(Error::Invalid(format!("{text:?} is ambiguous; give one of: {}", choices.join(", "))))
            }
        }
    }
}

impl Forensics {
    /// What `text` names: an id or its first digits, a run, a trace, a resource, an agent or a part of a URN.
    pub async fn lookup(&self, text: &str) -> Result<Vec<Match>, Error> {
        Error::refuse_nul(text)?;
        let text = text.trim();
        let name: Name = text.parse().map_err(|_| Error::Invalid("give an id or a name to look for".to_owned()))?;
        let list =
            async |search: Search| Ok::<_, Error>(self.receipts(Search { limit: Some(LIMIT), ..search }).await?.items);

        let mut decisions = list(Search { run_id: Some(name.clone()), ..Search::default() }).await?;
        // A run that is named in full is not also the start of some digest.
        let digits = digits(text).filter(|_| decisions.is_empty());
        if let Some(trace_id) = text.parse().ok().filter(|_| decisions.is_empty()) {
            decisions = list(Search { trace_id: Some(trace_id), ..Search::default() }).await?;
        }
        let receipts = self.beginning_with(Record::Receipt, digits, ReceiptId).await?;
        let known = self.store.decisions(&receipts).await?;
        decisions.extend(receipts.iter().filter_map(|id| known.get(id)).map(Summary::from));

        let mut campaigns = self.beginning_with(Record::Campaign, digits, CampaignId).await?;
        if let Ok(quarantine) = text.parse() {
            campaigns.extend(self.store.quarantine(&quarantine).await?.map(|(id, _)| id));
        }

        let mut matches = Vec::new();
        let mut add = |kind, id: &dyn ToString, label| matches.push(Match { kind, id: id.to_string(), label });
        for it in decisions {
            add(MatchKind::Decision, &it.receipt_id, format!("{} by {}", it.run_id, it.agent));
        }
        for it in self.store.campaigns(&campaigns).await? {
            add(
                MatchKind::Campaign,
                &it.id,
                format!("{}: {}", words::asset(&it.change.asset), words::change(&it.change)),
            );
        }
        for id in self.beginning_with(Record::Approval, digits, ApprovalId).await? {
            add(MatchKind::Recovery, &id, format!("recovery {}", id.0.short()));
        }
        if !list(Search { agent: Some(name), ..Search::default() }).await?.is_empty() {
            add(MatchKind::Agent, &text, text.to_owned());
        }
        let dataset = text.parse::<Urn>().ok().and_then(|urn| urn.as_field()).map(|(dataset, _)| dataset);
        for urn in self.store.assets_named(dataset.as_ref().map_or(text, Urn::as_str), LIMIT).await? {
            add(MatchKind::Asset, &urn, words::asset(&urn));
        }
        Ok(matches)
    }

    async fn beginning_with<T>(
        &self,
        record: Record,
        digits: Option<Prefix>,
        id: fn(Digest) -> T,
    ) -> Result<Vec<T>, Error> {
        let Some(digits) = digits else { return Ok(Vec::new()) };
        Ok(self.store.beginning_with(record, digits, LIMIT).await?.into_iter().map(id).collect())
    }
}

/// The start of a digest: alone, or at the end of an id, of one of our URNs, or of a resource's name.
fn digits(text: &str) -> Option<Prefix> {
    let ours = text.starts_with("gbx:") || text.starts_with("urn:li:") && text.contains(":glassbox.");
    let digits = match text.rsplit_once('-') {
        _ if ours => text.rsplit([':', '.']).next()?,
        Some((_, suffix)) if suffix.len() == 12 => suffix,
        _ => text,
    };
    digits.to_ascii_lowercase().parse().ok()
}
