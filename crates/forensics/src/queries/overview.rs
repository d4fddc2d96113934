//! The whole installation at a glance.

use glassbox_dbom::Name;
use glassbox_state::Series;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Counts, Error, Forensics};

/// How far back to look.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Period {
    /// 24 hours, one by one.
    #[default]
    Day,
    /// 7 days, six hours at a time.
    Week,
    /// 30 days, one by one.
    Month,
}

/// What is held now, and what has happened lately.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    /// Every decision that was ever hit, counted once.
    pub decisions: Counts,
    /// The same, by agent, with the most held first.
    pub agents: Vec<AgentShare>,
    /// The period, oldest first. The last interval holds the present.
    pub activity: Vec<Interval>,
    /// How many change events could not be read, or were lost. `glassbox events` lists them.
    pub missed_events: u64,
}

/// One agent's decisions that were ever hit.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentShare {
    #[schema(value_type = String)]
    pub agent: Name,
    pub decisions: Counts,
}

/// How many decisions were made, went into quarantine, and were recovered.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub since: Timestamp,
    pub until: Timestamp,
    pub decided: u64,
    pub held: u64,
    pub recovered: u64,
}

impl Forensics {
    /// The overview of the `period` that leads up to `now`.
    pub async fn overview(&self, period: Period, now: Timestamp) -> Result<Overview, Error> {
        let mut activity = period.intervals(now);
        for (hour, series, count) in self.store.activity(activity[0].since, activity[activity.len() - 1].until).await? {
            let Some(interval) = activity.iter_mut().find(|interval| hour < interval.until) else { continue };
            *match series {
                Series::Decided => &mut interval.decided,
                Series::Held => &mut interval.held,
                Series::Recovered => &mut interval.recovered,
            } += count;
        }
        let shares = self.store.overall_shares().await?;
        let agents = Counts::by(&shares, |share| share.agent.clone());
        Ok(Overview {
            decisions: Counts::of(&shares),
            agents: agents.into_iter().map(|(agent, decisions)| AgentShare { agent, decisions }).collect(),
            activity,
            missed_events: self.store.misses(1).await?.0,
        })
    }
}

impl Period {
    /// They begin on the hour or the day in UTC, so that a chart does not shift as it is redrawn.
    fn intervals(self, now: Timestamp) -> Vec<Interval> {
        let (count, hours) = match self {
            Self::Day => (24, 1),
            Self::Week => (28, 6),
            Self::Month => (30, 24),
        };
        let start = |index: i64| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(index * hours);
        let present = now.as_second() / (hours * 3600);
        let empty =
            |index| Interval { since: start(index), until: start(index + 1), decided: 0, held: 0, recovered: 0 };
        (present + 1 - count..=present).map(empty).collect()
    }
}
