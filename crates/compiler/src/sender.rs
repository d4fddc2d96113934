//! Keeping teams apart.
//!
//! Trace ids travel between teams and run ids can be guessed, so neither proves whose a span is. Each
//! team therefore has ids of its own: its traces are staged apart, and its runs' ids start with its
//! name. Nothing is granted to whoever comes first, so the order of arrival does not matter.

use std::collections::{BTreeMap, BTreeSet};

use glassbox_dbom::{Digest, Name, TraceId, Urn, checked_text};

use crate::catalog::RUN_DOCUMENT;
use crate::fact::{Fact, Role};
use crate::{Defect, Fragment};

/// Starts every id under which a trace is staged apart, so that no sender can spell one.
const APART: [u8; 4] = *b"team";

checked_text!(
    /// Those who may add to each other's runs.
    Team,
    "1 to 40 lowercase letters, digits, `-` and `_`",
    |text| (1..=40).contains(&text.len()) && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
);

/// The teams, and the agents that belong to them.
#[derive(Debug, Default)]
pub struct Teams {
    /// Every team.
    pub names: BTreeSet<Team>,
    /// The team of each agent that has one.
    pub owners: BTreeMap<Name, Team>,
}

/// Whoever sent a request.
#[derive(Debug, Clone, Copy)]
pub struct Sender<'a> {
    /// Its team. Senders with none share one space of ids.
    pub team: Option<&'a Team>,
    /// The agents that it is tied to. With none, it may send any that is not another team's.
    pub agents: &'a BTreeSet<Name>,
    /// What is reserved.
    pub teams: &'a Teams,
}

impl Teams {
    fn of_run(&self, run_id: &str) -> Option<&Team> {
        self.names.get(&run_id.split_once('.')?.0.parse::<Team>().ok()?)
    }
}

impl Sender<'_> {
    /// The fragment among this sender's ids, with the spans that are not its to send refused.
    pub fn confine(&self, mut fragment: Fragment) -> Fragment {
        if self.team.is_some() || fragment.trace_id.0.starts_with(&APART) {
            let digest = Digest::of(format!("{}.{}", self.team.map_or("", Team::as_str), fragment.trace_id));
            fragment.sent_as = Some(fragment.trace_id);
            fragment.trace_id = TraceId(std::array::from_fn(|index| *APART.get(index).unwrap_or(&digest.0[index])));
        }
        if !self.teams.names.is_empty() {
            for fact in &mut fragment.facts {
                self.vet(std::sync::Arc::make_mut(fact));
            }
        }
        fragment
    }

    fn vet(&self, fact: &mut Fact) {
        let stranger = fact.agent().is_some_and(|agent| !self.speaks_for(&agent.id));
        let parent = if let Role::Agent(agent) = &mut fact.role { Some(&mut agent.parent_run_id) } else { None };
        let run_ids = [Some(&mut fact.run_id), parent].into_iter().flatten();
        let mut trespass = false;
        if let Some(team) = self.team {
            for id in run_ids.flatten().filter(|id| self.teams.of_run(id.as_str()) != Some(team)) {
                *id = Name::new(format!("{team}.{id}"));
            }
            for asset in fact.reads.iter_mut().filter_map(|read| read.asset.as_mut()) {
                self.qualify(team, asset);
            }
        } else {
            // Dropped, since even a refusal that named the run would cast doubt on it.
            for id in run_ids {
                trespass |= id.take_if(|id| self.teams.of_run(id.as_str()).is_some()).is_some();
            }
        }
        if stranger || trespass {
            *fact = fact.refused(if stranger { Defect::ForeignAgent } else { Defect::ForeignRun });
        }
    }

    fn speaks_for(&self, agent: &Name) -> bool {
        if self.agents.is_empty() {
            self.teams.owners.get(agent).is_none_or(|owner| Some(owner) == self.team)
        } else {
            self.agents.contains(agent)
        }
    }

    /// A decision that is read by a run id with no team's name is the reader's own team's.
    fn qualify(&self, team: &Team, asset: &mut Urn) {
        if let Some(run_id) = asset.as_str().strip_prefix(RUN_DOCUMENT).filter(|id| self.teams.of_run(id).is_none())
            && let Ok(qualified) = format!("{RUN_DOCUMENT}{team}.{run_id}").parse()
        {
            *asset = qualified;
        }
    }
}
