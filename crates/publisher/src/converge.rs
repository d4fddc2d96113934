//! Bringing entities to what they should show, in batches.

use std::collections::HashMap;

use futures::{StreamExt as _, stream};
use glassbox_datahub::{Client, Entity, Error, MAX_ASPECTS_PER_REQUEST, Projection, Write, tag};
use glassbox_dbom::{Digest, Urn};

use crate::Outcomes;

const CONCURRENT_BATCHES: usize = 4;

/// What one entity should show, for the obligation whose subject is `subject`.
pub(crate) struct Goal {
    pub subject: Digest,
    pub wanted: Wanted,
}

pub(crate) enum Wanted {
    Projection(Projection),
    Tag { document: Urn, quarantined: bool },
}

/// How much is known of the entities beforehand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Approach {
    /// They have never been published, so they are written without a first read.
    Create,
    /// They are read, and only what differs is written.
    Repair,
    /// They are read, and nothing is written.
    Check,
}

impl Wanted {
    fn urn(&self) -> &Urn {
        match self {
            Self::Projection(projection) => &projection.urn,
            Self::Tag { document, .. } => document,
        }
    }

    fn aspects(&self) -> Vec<&'static str> {
        match self {
            Self::Projection(projection) => projection.aspects.iter().map(|(name, _)| *name).collect(),
            Self::Tag { .. } => vec![tag::ASPECT],
        }
    }

    fn writes(&self, stored: Option<&HashMap<Urn, Entity>>) -> Vec<Write> {
        let entity = stored.and_then(|stored| stored.get(self.urn()));
        match self {
            Self::Projection(projection) if stored.is_none() => projection.creation().collect(),
            Self::Projection(projection) => projection.repairs(entity),
            Self::Tag { document, quarantined } => tag::repair(document, *quarantined, entity).into_iter().collect(),
        }
    }
}

/// Converges goals that are all of one kind.
pub(crate) async fn converge(
    datahub: &Client,
    goals: &[Goal],
    approach: Approach,
) -> HashMap<Digest, Result<(), Error>> {
    let Some(first) = goals.first() else { return HashMap::new() };
    let batches = goals.chunks(MAX_ASPECTS_PER_REQUEST / first.wanted.aspects().len());
    let work: Vec<_> = batches.map(|batch| bisect(datahub, batch, approach)).collect();
    stream::iter(work).buffer_unordered(CONCURRENT_BATCHES).concat().await.into_iter().collect()
}

/// As [`converge`], with each error as the text that is recorded.
pub(crate) async fn outcomes(datahub: &Client, goals: &[Goal], approach: Approach) -> Outcomes {
    let results = converge(datahub, goals, approach).await.into_iter();
    results.map(|(subject, result)| (subject, result.map_err(|error| error.to_string()))).collect()
}

/// DataHub refuses a batch whole and does not say for which item, so the batch is halved until it does.
async fn bisect(datahub: &Client, goals: &[Goal], approach: Approach) -> Vec<(Digest, Result<(), Error>)> {
    let (mut batches, mut results) = (vec![goals], Vec::new());
    while let Some(batch) = batches.pop() {
        match attempt(datahub, batch, approach).await {
            Ok(stored) => results.extend(batch.iter().map(|goal| {
                let shown = goal.wanted.writes(Some(&stored)).is_empty();
                (goal.subject, if shown { Ok(()) } else { Err(Error::NotShown) })
            })),
            Err(Error::Refused(..)) if batch.len() > 1 => batches.extend(batch.chunks(batch.len().div_ceil(2))),
            Err(error) => results.extend(batch.iter().map(|goal| (goal.subject, Err(error.clone())))),
        }
    }
    results
}

/// Writes what is needed, and returns what a read then shows.
async fn attempt(datahub: &Client, goals: &[Goal], approach: Approach) -> Result<HashMap<Urn, Entity>, Error> {
    let urns: Vec<_> = goals.iter().map(|goal| goal.wanted.urn()).collect();
    let aspects = goals[0].wanted.aspects();
    let before = if approach == Approach::Create { None } else { Some(datahub.read(&urns, &aspects).await?) };
    let writes: Vec<_> = goals.iter().flat_map(|goal| goal.wanted.writes(before.as_ref())).collect();
    if let Some(stored) = before.filter(|_| writes.is_empty() || approach == Approach::Check) {
        return Ok(stored);
    }
    match goals[0].wanted {
        Wanted::Projection(_) => datahub.upsert(&writes).await?,
        Wanted::Tag { .. } => datahub.patch(&writes).await?,
    }
    datahub.read(&urns, &aspects).await
}
