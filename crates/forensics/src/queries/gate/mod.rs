//! "May I still act on this decision?"
//!
//! A decision with no finding may only be one that has not been assessed yet. So a yes needs more than
//! its status: the change log read until a recent time, and nothing from before that time still in flight.

mod case;
mod objection;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use glassbox_dbom::{Name, ReceiptId, Unproven};
use glassbox_materiality::Settlement;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::case::{Case, Terms};
pub use self::objection::{GateAnswer, Objection};
use crate::{Error, Forensics};

const MAX_RUNS: usize = 1000;
const DEFAULT_LAG_SECONDS: u64 = 60;
const MAX_LAG_SECONDS: u64 = 3600;

/// How far decisions that used or called one another are followed. What lies beyond is unproven.
const MAX_DEPTH: usize = 16;
const MAX_CASES: usize = 10_000;

/// How many receipts are in memory at once.
const BATCH: usize = 100;

/// A misspelt member is refused, since ignoring it could turn the answer into a yes.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateQuestion {
    #[schema(value_type = Vec<String>, min_items = 1, max_items = 1000)]
    pub run_ids: Vec<Name>,
    /// How far behind the change log may be, 60 by default.
    #[schema(minimum = 1, maximum = 3600)]
    pub max_lag_seconds: Option<u64>,
    /// Also demand proof that every span of each run arrived, which only a GlassBox runtime gives.
    #[serde(default)]
    pub require_whole: bool,
}

/// The gate's answer on all the runs, and on each.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GateRuling {
    /// The worst of the decisions' answers.
    pub answer: GateAnswer,
    /// A yes covers every change that DataHub had logged by this time.
    pub as_of: Option<Timestamp>,
    /// In the order of the question.
    pub decisions: Vec<RunRuling>,
}

/// The gate's answer on one run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunRuling {
    #[schema(value_type = String)]
    pub run_id: Name,
    pub answer: GateAnswer,
    /// All that stands in the way of a yes.
    pub reasons: BTreeSet<Objection>,
    /// The run's current receipt.
    #[schema(value_type = Option<String>)]
    pub receipt_id: Option<ReceiptId>,
    /// The receipt that replaces it.
    #[schema(value_type = Option<String>)]
    pub superseded_by: Option<ReceiptId>,
    /// What is missing from its provenance, whether or not that bars a yes.
    #[schema(value_type = Vec<String>)]
    pub unproven: BTreeSet<Unproven>,
}

impl Forensics {
    /// Whether each run's decision may still be acted on.
    pub async fn gate(&self, question: GateQuestion) -> Result<GateRuling, Error> {
        let max_lag = question.checked()?;
        // First, so that whatever was taken in by then is afterwards either seen in flight or seen as a finding.
        let (now, as_of) = self.store.caught_up().await?;
        let lag = as_of.and_then(|time| Duration::try_from(now.duration_since(time)).ok());
        let lagging = lag.is_none_or(|lag| lag > max_lag);

        let terms = Terms { now, max_lag, require_whole: question.require_whole };
        let cases = self.with_those_below(&question.run_ids, terms).await?;
        let decisions: Vec<_> = question.run_ids.into_iter().map(|run_id| rule(run_id, &cases, lagging)).collect();
        let answer = decisions.iter().map(|it| it.answer).max().unwrap_or(GateAnswer::Unproven);
        Ok(GateRuling { answer, as_of, decisions })
    }

    /// The cases of `runs`, of the decisions that those used or called, and so on.
    async fn with_those_below(&self, runs: &[Name], terms: Terms) -> Result<HashMap<Name, Case>, Error> {
        let (mut cases, mut asked, mut level) = (HashMap::new(), HashSet::new(), runs.to_vec());
        for _ in 0..=MAX_DEPTH {
            level.retain(|run| asked.len() < MAX_CASES && asked.insert(run.clone()));
            for batch in level.chunks(BATCH) {
                cases.extend(self.cases(batch, terms).await?);
            }
            let found = level.iter().filter_map(|run| cases.get(run));
            level = found.flat_map(|case| case.used.iter().chain(&case.called)).cloned().collect();
        }
        Ok(cases)
    }
}

impl GateQuestion {
    /// The bound on lag, if the question is well formed.
    fn checked(&self) -> Result<Duration, Error> {
        self.run_ids.iter().try_for_each(|run_id| Error::refuse_nul(run_id.as_str()))?;
        match self.max_lag_seconds.unwrap_or(DEFAULT_LAG_SECONDS) {
            _ if !(1..=MAX_RUNS).contains(&self.run_ids.len()) => {
                Err(Error::Invalid(format!("give 1 to {MAX_RUNS} run ids")))
            }
            seconds @ 1..=MAX_LAG_SECONDS => Ok(Duration::from_secs(seconds)),
            _ => Err(Error::Invalid(format!("the bound on lag must be 1 to {MAX_LAG_SECONDS} seconds"))),
        }
    }
}

fn rule(run_id: Name, cases: &HashMap<Name, Case>, lagging: bool) -> RunRuling {
    let case = cases.get(&run_id);
    let mut reasons = case.map_or([Objection::UnknownDecision].into(), |case| case.objections.clone());
    reasons.extend(case.is_some_and(|case| rests_on_doubt(case, cases)).then_some(Objection::UsedDecisionUnproven));
    reasons.extend(case.is_some_and(|case| called_a_held_run(case, cases)).then_some(Objection::SubAgentHeld));
    reasons.extend(lagging.then_some(Objection::ChangeLogLagging));
    RunRuling {
        run_id,
        answer: reasons.iter().map(|it| it.answer()).max().unwrap_or(GateAnswer::Yes),
        reasons,
        receipt_id: case.map(|case| case.decision.receipt),
        superseded_by: case.and_then(|case| case.decision.superseded_by()),
        unproven: case.map(|case| case.decision.unproven.clone()).unwrap_or_default(),
    }
}

/// A hold passes to the decisions that used the held one as a finding. Doubt passes only here.
fn rests_on_doubt(case: &Case, cases: &HashMap<Name, Case>) -> bool {
    let is_doubted = |used: &Case| {
        used.objections.iter().any(|it| it.answer() == GateAnswer::Unproven) || called_a_held_run(used, cases)
    };
    any_below(case, cases, |it| it.used.iter(), is_doubted)
}

/// A change to what a sub-agent read reaches its caller too, but a hold on the sub-agent itself does not.
fn called_a_held_run(case: &Case, cases: &HashMap<Name, Case>) -> bool {
    let shared: HashSet<_> = case.decision.findings.iter().map(|finding| finding.campaign).collect();
    let is_held = |called: &Case| {
        let mut findings = called.decision.findings.iter().filter(|it| it.settlement != Settlement::Released);
        let pending = |it: &Case| it.objections.contains(&Objection::AssessmentPending);
        findings.any(|finding| !shared.contains(&finding.campaign)) || pending(called) && !pending(case)
    };
    any_below(case, cases, |it| it.called.iter(), is_held)
}

/// Whether following `next` from `case` leads to a case that passes `test`, or to a run that has none.
fn any_below<'a, I: Iterator<Item = &'a Name>>(
    case: &'a Case,
    cases: &'a HashMap<Name, Case>,
    next: impl Fn(&'a Case) -> I,
    test: impl Fn(&Case) -> bool,
) -> bool {
    let (mut pending, mut seen): (Vec<_>, _) = (next(case).collect(), HashSet::new());
    while let Some(run) = pending.pop() {
        match cases.get(run) {
            Some(_) if !seen.insert(run) => {}
            Some(below) if !test(below) => pending.extend(next(below)),
            _ => return true,
        }
    }
    false
}
