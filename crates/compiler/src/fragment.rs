//! The unit that is staged: what one request held of one trace.

use std::sync::Arc;

use glassbox_dbom::receipt::Environment;
use glassbox_dbom::{Name, SpanId, TraceId};
use serde::{Deserialize, Serialize};

use crate::Defect;
use crate::fact::{Fact, Role};
use crate::tree::Tree;

/// What a receipt states and telemetry does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Where the agents run.
    pub environment: Environment,
    /// What they produce.
    pub output_kind: Name,
    /// The form of what they produce.
    pub output_mime_type: Name,
}

/// The settings for local work.
impl Default for Settings {
    fn default() -> Self {
        let (output_kind, output_mime_type) = (Name::new("agent-decision"), Name::new("application/json"));
        Self { environment: Environment::Dev, output_kind, output_mime_type }
    }
}

/// What one request held of one trace.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fragment {
    /// The id under which the trace is staged.
    pub trace_id: TraceId,
    /// The trace's own id, where a [`Sender`](crate::Sender) has it staged under another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sent_as: Option<TraceId>,
    /// The settings of the receiver that took it in, so that any process can finish the work.
    pub(crate) settings: Settings,
    pub(crate) facts: Vec<Arc<Fact>>,
}

impl Fragment {
    /// The spans that it holds.
    pub fn span_ids(&self) -> impl ExactSizeIterator<Item = SpanId> {
        self.facts.iter().map(|fact| fact.span)
    }

    /// This fragment, with every span refused for `defect`.
    #[must_use]
    pub fn refused(self, defect: &Defect) -> Self {
        Self { facts: self.facts.iter().map(|fact| fact.refused(defect.clone()).into()).collect(), ..self }
    }

    /// What to keep of one trace's fragments when they expire, so that a span which comes later still
    /// finds its run. Of a trace with no sign of an agent, nothing is kept.
    pub fn remains(fragments: &[Self]) -> Option<Self> {
        let Tree { nodes, places, .. } = Tree::new(fragments);
        let facts = || nodes.values().map(|node| &node.fact);
        let expire = |fact: &Arc<Fact>| {
            if fact.is_expired() {
                return fact.clone();
            }
            let role = Role::Expired { fingerprint: fact.fingerprint(), agent: fact.starts_run() };
            // What placed it in its run, such as a name or a time, is about to be forgotten.
            let parent = places.get(&fact.span).map(|place| place.agent).or(fact.parent);
            Fact { role, ..Fact::link(fact.span, parent, fact.run_id.clone()) }.into()
        };
        let &Self { trace_id, sent_as, ref settings, .. } = fragments.first()?;
        facts()
            .any(|fact| fact.is_activity() || fact.is_expired() || matches!(fact.role, Role::Model(_)))
            .then(|| Self { trace_id, sent_as, settings: settings.clone(), facts: facts().map(expire).collect() })
    }
}
