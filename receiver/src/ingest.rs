//! From staged facts to sealed receipts: assemble, resolve, sign, register, publish.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use glassbox_compiler::{Assembly, Fragment, Refusal, Run, assemble};
use glassbox_dbom::{Receipt, SpanId, TraceId};
use glassbox_publisher::Publisher;
use glassbox_service::{KeyError, Notary};
use glassbox_state::{Entry, Registered, Staged};

use crate::assets::Assets;

/// The receiver's pipeline.
#[derive(Clone)]
pub struct Ingest {
    pub(crate) publisher: Publisher,
    notary: Notary,
    assets: Assets,
}

/// Why a batch could not be finished. The same batch may succeed later.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each says what its source says")]
pub enum Error {
    #[error(transparent)]
    State(#[from] glassbox_state::Error),
    #[error(transparent)]
    Catalog(#[from] glassbox_datahub::Error),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("signing was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

/// What came of a batch. A span that is in neither map is sealed, or waits for its agent span.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub sealed: usize,
    pub refused: HashMap<(TraceId, SpanId), Arc<str>>,
    pub unsealed: HashMap<(TraceId, SpanId), Arc<str>>,
}

impl Ingest {
    /// How long the spans of a quiet trace are kept, unless the receiver is told otherwise.
    pub const STAGING_TIME: Duration = Duration::from_hours(24);

    /// A pipeline that signs with `notary`.
    pub fn new(publisher: Publisher, notary: Notary) -> Self {
        Self { publisher, notary, assets: Assets::default() }
    }

    /// Makes fragments durable, then takes them as far as they go.
    pub(crate) async fn accept(&self, fragments: Vec<Fragment>, max_trace_spans: usize) -> Result<Report, Error> {
        self.finish(&self.publisher.store().stage(fragments, max_trace_spans).await?).await
    }

    /// Seals every run that has a span in `staged`. A trace with an unreadable row holds up no other.
    pub(crate) async fn finish(&self, staged: &[Staged]) -> Result<Report, Error> {
        let cause: Arc<str> = match self.seal(staged).await {
            Err(error @ Error::State(glassbox_state::Error::Unreadable(_))) => error.to_string().into(),
            outcome => return outcome,
        };
        let traces = staged.iter().map(|it| it.fragment.trace_id).collect();
        let damaged = self.publisher.store().set_aside_unreadable(traces).await?;
        let (left, sound): (Vec<_>, Vec<_>) =
            staged.iter().cloned().partition(|it| damaged.contains(&it.fragment.trace_id));
        let mut report = self.seal(&sound).await?;
        for Staged { fragment, .. } in left {
            report.unsealed.extend(fragment.span_ids().map(|span| ((fragment.trace_id, span), cause.clone())));
        }
        Ok(report)
    }

    async fn seal(&self, staged: &[Staged]) -> Result<Report, Error> {
        let store = self.publisher.store();
        let (earlier, fresh) = (store.staged_beside(staged).await?, || staged.iter().map(|staged| &staged.fragment));
        let Assembly { runs, mut refusals, .. } = assemble(earlier.iter().chain(fresh())).touching(fresh());
        let (runs, entries) = self.sign(runs).await?;
        let registered = store.register(&entries, &refusals, staged, self.publisher.term()).await?;

        let (mut new, mut known, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for ((run, entry), registered) in runs.iter().zip(&entries).zip(registered) {
            match registered {
                Registered::New(lease) => {
                    awaited.push((run, lease.subject));
                    new.push((lease, &entry.receipt));
                    for gap in entry.unproven() {
                        metrics::counter!("glassbox_receipts_unproven_total", "reason" => gap.to_string()).increment(1);
                    }
                }
                Registered::Known(id) => {
                    awaited.push((run, id.0));
                    known.push(id);
                }
                Registered::Ambiguous => refusals.push(run.ambiguous()),
            }
        }
        metrics::counter!("glassbox_receipts_registered_total").increment(new.len() as u64);
        let (new, known) = tokio::try_join!(self.publisher.publish_new(new), self.publisher.confirm(&known))?;

        let mut report = Report::default();
        for refusal in &refusals {
            report.refuse(refusal);
        }
        for (run, subject) in awaited {
            report.settle(run, new.get(&subject).or_else(|| known.get(&subject)));
        }
        Ok(report)
    }

    async fn sign(&self, runs: Vec<Run>) -> Result<(Vec<Run>, Vec<Entry>), Error> {
        if runs.is_empty() {
            return Ok(Default::default());
        }
        let catalog = self.assets.look_up(self.publisher.datahub(), &runs).await?;
        let notary = self.notary.clone();
        let work = move || {
            let signer = notary.signer()?;
            let entry = |run: &Run| Entry::new(Receipt::seal(run.compile(&catalog), &[&signer]), run);
            let entries = runs.iter().map(entry).collect();
            Ok((runs, entries))
        };
        tokio::task::spawn_blocking(work).await?
    }
}

impl Report {
    fn refuse(&mut self, refusal: &Refusal) {
        announce(refusal);
        let message: Arc<str> = refusal.to_string().into();
        self.refused.extend(refusal.spans.iter().map(|span| ((refusal.staged_under, *span), message.clone())));
    }

    fn settle(&mut self, run: &Run, outcome: Option<&Result<(), String>>) {
        let cause: Arc<str> = match outcome {
            Some(Ok(())) => return self.sealed += 1,
            Some(Err(cause)) => cause.as_str().into(),
            None => "its receipt could not be read back".into(),
        };
        self.unsealed.extend(run.spans.iter().map(|span| ((run.staged_under, *span), cause.clone())));
    }
}

pub(crate) fn announce(refusal: &Refusal) {
    tracing::info!("refused {refusal}");
    metrics::counter!("glassbox_refusals_total", "reason" => refusal.defect.code()).increment(1);
}
