//! Judges a batch of proposals as one: all of it is accepted, or none.
//!
//! Conditions look at what was stored before the batch. Proposals for one aspect build on each
//! other and collapse into a single new version.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::proposal::Action;
use super::revision::Json;
use super::{
    AspectType, Change, Effect, Entities, Millis, Mode, Proposal, Refusal, Revision, SystemMetadata, Urn, validation,
};

/// The changes that `proposals` make to `stored`.
pub fn plan(stored: &Entities, proposals: Vec<Proposal>, now: Millis) -> Result<Vec<Change>, Refusal> {
    let mut transaction = Transaction { stored, drafts: Vec::new(), positions: HashMap::new() };
    for proposal in proposals {
        transaction.consider(proposal)?;
    }
    transaction.complete_new_entities();
    // Entities go last, or a later write in the batch would leave aspects without a key.
    transaction.drafts.sort_by_key(Draft::deletes_entity);
    Ok(transaction.drafts.into_iter().filter_map(|draft| draft.settle(stored, now)).collect())
}

struct Transaction<'a> {
    stored: &'a Entities,
    drafts: Vec<Draft>,
    /// Where in `drafts` each versioned aspect is.
    positions: HashMap<(Urn, &'static str), usize>,
}

/// The value that an aspect will have after the batch, or none if it is to be deleted.
struct Draft {
    urn: Urn,
    aspect: &'static AspectType,
    value: Option<Json>,
    metadata: SystemMetadata,
}

impl Transaction<'_> {
    fn consider(&mut self, proposal: Proposal) -> Result<(), Refusal> {
        let Proposal { urn, aspect, action, conditions, metadata } = proposal;
        let stored = self.stored.latest(&urn, aspect);
        if !aspect.timeseries {
            conditions.check(stored)?;
        }
        let value = match action {
            Action::Put(mode, value) => {
                let taken = match mode {
                    Mode::Upsert => false,
                    Mode::Create => stored.is_some() && !aspect.timeseries,
                    Mode::CreateEntity => self.stored.exists(&urn),
                };
                if taken && conditions.skip_if_present {
                    return Ok(());
                } else if taken {
                    let message = format!("cannot create {} of {urn}: it exists", aspect.name);
                    return Err(Refusal::Invalid(message));
                }
                Some(value)
            }
            Action::Patch(patch) => {
                let patched = patch.apply(aspect, self.value(&urn, aspect).map(Json::parse))?;
                validation::check(aspect, &patched)?;
                Some(Json::new(&patched))
            }
            Action::Delete => None,
        };
        self.stage(Draft { urn, aspect, value, metadata });
        Ok(())
    }

    /// The aspect's value as the batch has left it so far.
    fn value(&self, urn: &Urn, aspect: &AspectType) -> Option<&Json> {
        match self.positions.get(&(urn.clone(), aspect.name)) {
            Some(&position) => self.drafts[position].value.as_ref(),
            None => self.stored.latest(urn, aspect).map(|revision| &revision.value),
        }
    }

    fn stage(&mut self, draft: Draft) {
        let end = self.drafts.len();
        let position = if draft.aspect.timeseries {
            end
        } else {
            *self.positions.entry((draft.urn.clone(), draft.aspect.name)).or_insert(end)
        };
        match self.drafts.get_mut(position) {
            Some(earlier) => *earlier = draft,
            None => self.drafts.push(draft),
        }
    }

    /// The first write to a URN also gives it a key and a default browse path.
    fn complete_new_entities(&mut self) {
        let mut seen = HashSet::new();
        let written = self.drafts.iter().filter(|draft| draft.value.is_some());
        let new: Vec<Urn> = written
            .map(|draft| &draft.urn)
            .filter(|&urn| !self.stored.exists(urn) && seen.insert(urn))
            .cloned()
            .collect();
        let browse_path = Json::new(&json!({"path": [{"id": "Default"}]}));
        for urn in new {
            self.supply(&urn, urn.entity_type().key(), Json::new(&urn.key()));
            if let Some(aspect) = urn.entity_type().aspect("browsePathsV2") {
                self.supply(&urn, aspect, browse_path.clone());
            }
        }
    }

    fn supply(&mut self, urn: &Urn, aspect: &'static AspectType, default: Json) {
        if self.value(urn, aspect).is_none() {
            let metadata = SystemMetadata::default();
            self.stage(Draft { urn: urn.clone(), aspect, value: Some(default), metadata });
        }
    }
}

impl Draft {
    fn deletes_entity(&self) -> bool {
        self.value.is_none() && self.aspect == self.urn.entity_type().key()
    }

    fn settle(self, stored: &Entities, now: Millis) -> Option<Change> {
        let Self { urn, aspect, value, metadata } = self;
        let history = stored.history(&urn, aspect);
        let effect = match (value, history.last()) {
            (None, None) => return None,
            (None, Some(_)) => Effect::Deleted,
            (Some(value), Some(latest)) if !aspect.timeseries && value == latest.value => {
                Effect::Observed(Arc::new(latest.observed(metadata, now)))
            }
            (Some(value), _) => {
                let version = (!aspect.timeseries).then_some(history.len() + 1);
                Effect::Written(Arc::new(Revision::new(value, version, metadata, now)))
            }
        };
        Some(Change { urn, aspect, effect })
    }
}
