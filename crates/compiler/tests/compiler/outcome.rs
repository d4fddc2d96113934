//! What some spans come to, in a form that is easy to assert on.

use glassbox_compiler::{Assembly, Config, Fragment, Refusal, Run, Settings, assemble, reduce};
use glassbox_dbom::{Claims, Payload, Receipt, Signer, Unproven, Urn, verify};
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{MARKER, TestSpan};

pub struct Outcome(pub Assembly);

/// What is staged of one request, read back as from the database.
pub fn staged(spans: &[TestSpan], config: &Config) -> Vec<Fragment> {
    let fragments = reduce(spans.iter().map(TestSpan::neutral), &Settings::default(), config).fragments;
    let stored = serde_json::to_string(&fragments).unwrap();
    assert!(!stored.contains(MARKER), "a raw value is staged");
    serde_json::from_str(&stored).unwrap()
}

/// The outcome of `spans`, with the shop's database and `more` declared.
pub fn compile(spans: &[TestSpan], more: &str) -> Outcome {
    Outcome(assemble(&staged(spans, &shop::config(more))))
}

impl Outcome {
    pub fn agents(&self) -> Vec<String> {
        self.0.runs.iter().map(|run| run.compile(&shop::catalog()).agent.id.to_string()).collect()
    }

    /// The payload of the agent's first run. Its receipt verifies, and holds no raw value.
    pub fn of(&self, agent: &str) -> Payload {
        let payload = self.run(agent).compile(&shop::catalog());
        let receipt = Receipt::seal(payload.clone(), &[&Signer::from_seed("test".parse().unwrap(), &[1; 32])]);
        assert!(verify(&receipt.to_json()).is_valid());
        assert!(!String::from_utf8(receipt.to_json()).unwrap().contains(MARKER));
        payload
    }

    /// Each piece of advice on the agent's first run, as a line.
    pub fn advice(&self, agent: &str) -> String {
        self.run(agent).advice(&shop::catalog()).iter().map(|it| it.gap.clone() + ": " + &it.fix + "\n").collect()
    }

    pub fn refusals(&self) -> Vec<String> {
        self.0.refusals.iter().map(Refusal::to_string).collect()
    }

    fn run(&self, agent: &str) -> &Run {
        let place = self.agents().iter().position(|it| it == agent);
        &self.0.runs[place.unwrap_or_else(|| panic!("{agent} has no run: {:?}", self.refusals()))]
    }
}

pub fn calls(payload: &Payload) -> Vec<&str> {
    payload.actions.iter().map(|action| action.tool_id.as_str()).collect()
}

/// The resolved reads, as `table.column`, sorted.
pub fn reads(payload: &Payload) -> Vec<String> {
    let name = |urn: Urn| match urn.as_field() {
        Some((dataset, field)) => format!("{}.{field}", dataset.label()),
        None => urn.label().to_owned(),
    };
    let urns = payload.evidence.iter().filter_map(|it| it.schema_field_urn.as_ref().or(it.datahub_urn.as_ref()));
    let mut names: Vec<_> = urns.map(|urn| name(urn.parse().unwrap()).replacen("shop.", "", 1)).collect();
    names.sort();
    names
}

pub fn lacks(payload: &Payload, gap: Unproven) -> bool {
    Claims::of(payload).unproven.contains(&gap)
}

/// The datasets whose lineage is proven complete.
pub fn complete(payload: &Payload) -> Vec<String> {
    Claims::of(payload).complete_field_lineage.iter().map(|urn| urn.label().replacen("shop.", "", 1)).collect()
}
