//! One decision's story: from its reads, through each change and verdict, to its successor.

use glassbox_dbom::{Receipt, ReceiptId};
use glassbox_materiality::{CampaignId, Change, Influence, Reason, State, assess};
use glassbox_replay::{ApprovalId, QuarantineName};
use glassbox_state::{Decision, History};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::campaigns::stated_reason;
use super::evidence::influence;
use crate::{Dependencies, Error, Forensics, Publication, Replay, Status, Step, Summary, Verification, schema, words};

/// How many of the changes to each asset, and of the assets, are gone through for those that spared a decision.
const RETOLD: usize = 50;

/// All that is known of one decision.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub decision: Summary,
    pub status: Status,
    pub verification: Verification,
    pub publication: Publication,
    pub dependencies: Dependencies,
    pub chain: Vec<Link>,
    /// Oldest first.
    pub timeline: Vec<Event>,
    pub next_steps: Vec<Step>,
}

/// One receipt in a line of succession.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Link {
    #[serde(flatten)]
    pub decision: Summary,
    /// How it follows the one before.
    pub relation: Relation,
    /// The replay or adoption that made it a successor.
    pub replay: Option<Replay>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Relation {
    Original,
    Correction,
    Replay,
    Adoption,
}

/// One moment in a decision's life.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    /// What happened, for people.
    pub text: String,
    /// The verdict, if it is one.
    #[schema(value_type = Option<schema::State>)]
    pub state: Option<State>,
    #[schema(value_type = Option<String>)]
    pub campaign_id: Option<CampaignId>,
    #[schema(value_type = Option<String>)]
    pub approval_id: Option<ApprovalId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EventKind {
    Read,
    Decided,
    /// A change that did not bear on it. Such verdicts are not stored: the engine gives them again.
    Spared,
    Changed,
    Held,
    Released,
    Replayed,
}

impl Forensics {
    /// Tells one decision's story.
    pub async fn explain(&self, id: ReceiptId) -> Result<Explanation, Error> {
        let (decision, receipt) = (self.decision(id).await?, self.receipt(id).await?);
        let influence = influence(&receipt);
        let dependencies = Dependencies::from(&influence);

        let mut timeline = run_events(&decision, &receipt, &dependencies);
        timeline.extend(self.spared(&decision, &influence).await?);
        timeline.extend(later_events(&decision, &self.store.history(&decision).await?));
        timeline.sort_by_key(|event| (event.at.as_millisecond(), event.kind));

        // A successor takes over the other findings, so the oldest hold is the one to start with.
        let hold = decision.open_findings().next().map(|it| QuarantineName::of(it.campaign, &decision.agent));
        let next_steps = match decision.superseded_by() {
            Some(next) => vec![Step {
                purpose: "Act on its successor".to_owned(),
                command: self.surroundings.command(&format!("explain {}", next.0.short())),
            }],
            None => hold.iter().flat_map(|name| self.surroundings.ways_out(name)).collect(),
        };
        let verification = self.verification(id).await?;
        Ok(Explanation {
            decision: (&decision).into(),
            status: Status::of(&decision, &verification),
            verification,
            publication: self.publication(id).await?,
            chain: self.chain(id).await?,
            dependencies,
            timeline,
            next_steps,
        })
    }

    /// The line of receipts that this one is in, from the first to the one to act on.
    pub async fn chain(&self, id: ReceiptId) -> Result<Vec<Link>, Error> {
        let mut decision = self.decision(id).await?;
        while let Some(source) = self.store.predecessor(&decision).await? {
            decision = self.decision(source).await?;
        }
        let mut chain = vec![Link { decision: (&decision).into(), relation: Relation::Original, replay: None }];
        loop {
            let link = self.store.history(&decision).await?.supersession;
            // Unless this very receipt was replaced, its correction comes before the run's successor.
            let link = link.filter(|link| link.source == decision.receipt || decision.corrected_by.is_none());
            let (next, relation) = match (&link, decision.corrected_by) {
                (Some(link), _) => (link.successor, if link.adopted { Relation::Adoption } else { Relation::Replay }),
                (None, Some(correction)) => (correction, Relation::Correction),
                (None, None) => return Ok(chain),
            };
            let replay = link.map(|link| Replay::new(decision.run_id.clone(), &link));
            decision = self.decision(next).await?;
            chain.push(Link { decision: (&decision).into(), relation, replay });
        }
    }

    async fn spared(&self, decision: &Decision, influence: &Influence) -> Result<Vec<Event>, Error> {
        let mut events = Vec::<Event>::new();
        for (asset, reliance) in influence.assets.iter().take(RETOLD) {
            let since = reliance.since().unwrap_or(decision.ended_at);
            for (campaign, change, target) in self.store.changes_to(asset, since, RETOLD).await? {
                let verdict = assess(reliance, campaign, &target);
                let told = decision.findings.iter().any(|finding| finding.campaign == campaign)
                    || events.iter().any(|event| event.campaign_id == Some(campaign));
                if !told && verdict.state() == State::Unaffected {
                    let text = format!("{}. It was spared: {}.", describe(&change), words::reason(verdict.reason));
                    events.push(
                        Event::new(change.occurred_at, EventKind::Spared, text).verdict(campaign, verdict.reason),
                    );
                }
            }
        }
        Ok(events)
    }
}

fn run_events(decision: &Decision, receipt: &Receipt, dependencies: &Dependencies) -> Vec<Event> {
    let reads = dependencies.assets.iter().map(|asset| {
        let at = asset.reads.iter().filter_map(|read| read.observed_at).min().unwrap_or(decision.ended_at);
        let text = match Vec::from_iter(asset.fields()).join(", ") {
            fields if fields.is_empty() => format!("Relied on {}.", words::asset(&asset.urn)),
            fields => format!("Read {fields} of {}.", words::asset(&asset.urn)),
        };
        Event::new(at, EventKind::Read, text)
    });
    let text = match receipt.payload().replay.prior_receipt_digest {
        Some(source) => format!("{} decided again, in place of {}.", decision.agent, source.value.short()),
        None => format!("{} decided, in run {}.", decision.agent, decision.run_id),
    };
    reads.chain([Event::new(decision.ended_at, EventKind::Decided, text)]).collect()
}

fn later_events(decision: &Decision, history: &History) -> Vec<Event> {
    let mut events = Vec::new();
    for finding in &decision.findings {
        let (campaign, at, reason) = (finding.campaign, finding.change.occurred_at, finding.assessment.reason);
        let changed = Event::new(at, EventKind::Changed, format!("{}.", describe(&finding.change)));
        let text = format!("Held as {}: {}.", reason.state(), words::reason(reason));
        let held = Event::new(history.held_at.get(&campaign).copied().unwrap_or(at), EventKind::Held, text);
        events.extend([Event { campaign_id: Some(campaign), ..changed }, held.verdict(campaign, reason)]);
    }
    for (at, release) in &history.releases {
        let signers: Vec<_> = release.signatures.iter().map(|signature| signature.key_id.as_str()).collect();
        let text = format!("Let stand by {}: {}", signers.join(", "), release.terms.reason);
        events.push(Event { campaign_id: Some(release.terms.campaign), ..Event::new(*at, EventKind::Released, text) });
    }
    if let Some(replay) = history.supersession.as_ref().map(|link| Replay::new(decision.run_id.clone(), link)) {
        let text = format!("Replaced by {}: {}.", replay.successor.0.short(), replay.outcome());
        events.push(Event {
            approval_id: Some(replay.approval_id),
            ..Event::new(replay.replayed_at, EventKind::Replayed, text)
        });
    }
    events
}

fn describe(change: &Change) -> String {
    let reason = stated_reason(change).map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{}: {}{reason}", words::asset(&change.asset), words::change(change))
}

impl Event {
    fn new(at: Timestamp, kind: EventKind, text: String) -> Self {
        Self { at, kind, text, state: None, campaign_id: None, approval_id: None }
    }

    fn verdict(self, campaign: CampaignId, reason: Reason) -> Self {
        Self { state: Some(reason.state()), campaign_id: Some(campaign), ..self }
    }
}
