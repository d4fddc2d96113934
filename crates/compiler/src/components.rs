//! The agent, models and tools of a run. What a span says comes first, and the configuration fills in the rest.

use std::collections::BTreeSet;

use glassbox_dbom::receipt::{self, Component, Effect};
use glassbox_dbom::{Digest, Name, Urn};

use crate::Run;
use crate::compile::text;
use crate::config::ToolConfig;
use crate::fact::{Declared, Pins, Role, Tool};
use crate::reads::Reads;
use crate::run::Step;

/// One call of a tool, by the run or by one that it called.
pub(crate) struct Call<'a> {
    pub step: &'a Step,
    pub tool: &'a Tool,
    pub pins: Pins,
    pub schema_digest: Option<Digest>,
}

impl Run {
    pub(crate) fn pins(&self) -> Pins {
        self.agent.pins.or(self.config().pins())
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.steps.iter().filter_map(|step| {
            let (tool, declared) = (step.fact.tool()?, step.tool_config());
            let pins = tool.pins.or(declared.map(ToolConfig::pins).unwrap_or_default());
            Some(Call { step, tool, pins, schema_digest: tool.schema_digest.or_else(|| declared?.schema_digest) })
        })
    }

    /// Each model once for each set of pins that it was called with.
    pub(crate) fn models(&self) -> BTreeSet<(&Name, Pins)> {
        let models = self.steps.iter().filter_map(|step| match (&step.fact.role, &step.fact.declared) {
            (Role::Model(model), Some(Declared::Model(pins))) => Some((&model.id, model.pins.or((**pins).clone()))),
            (Role::Model(model), _) => Some((&model.id, model.pins.clone())),
            _ => None,
        });
        models.collect()
    }

    /// Likewise each tool. Of those that only a called run used, the ones that a change can name.
    pub(crate) fn tools(&self) -> Vec<receipt::Tool> {
        let calls = self.calls().filter(|call| call.step.own || call.pins.datahub_urn.is_some());
        let distinct: BTreeSet<_> = calls.map(|call| (&call.tool.id, call.pins, call.schema_digest)).collect();
        let tool = |(id, pins, schema_digest): (&Name, Pins, Option<Digest>)| {
            let Component { id, version, datahub_urn, source_digest } = component(id, &pins);
            receipt::Tool { id, version, datahub_urn, source_digest, schema_digest: schema_digest.map(Into::into) }
        };
        distinct.into_iter().map(tool).collect()
    }

    pub(crate) fn component_urns(&self) -> impl Iterator<Item = Urn> {
        let others = self.calls().map(|call| call.pins).chain(self.models().into_iter().map(|(_, pins)| pins));
        others.chain([self.pins()]).filter_map(|pins| pins.datahub_urn)
    }
}

impl Call<'_> {
    /// A tool that is said to be read-only and is seen to write has an effect that nobody knows.
    pub fn effect(&self, reads: &Reads) -> Effect {
        let declared = self.step.tool_config().and_then(|declared| declared.effect);
        match declared.filter(|_| self.tool.effect == Effect::UnknownEffect).unwrap_or(self.tool.effect) {
            Effect::ReadOnly if reads.writers.contains(&Some(self.step.fact.span)) => Effect::UnknownEffect,
            effect => effect,
        }
    }

    pub fn is_fully_pinned(&self) -> bool {
        self.pins.are_whole() && self.schema_digest.is_some()
    }
}

impl Pins {
    pub(crate) fn are_whole(&self) -> bool {
        self.version.is_some() && self.source_digest.is_some()
    }
}

pub(crate) fn component(id: &Name, pins: &Pins) -> Component {
    Component {
        id: id.clone(),
        version: text(pins.version.as_ref()),
        datahub_urn: text(pins.datahub_urn.as_ref()),
        source_digest: pins.source_digest.map(Into::into),
    }
}
