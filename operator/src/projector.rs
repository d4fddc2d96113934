//! Makes the objects that the database says should exist, and says when their status is out of date.
//!
//! An object that still holds a decision comes back when it is deleted. A settled one does not, and is
//! removed in time. However many changes there are, the number of objects is bounded; the holds are
//! in the database either way.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use glassbox_crds::{Campaign, Quarantine};
use glassbox_materiality::{CampaignId, Window};
use glassbox_state::{self as state, Store};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::outlet::Outlet;

const INTERVAL: Duration = Duration::from_millis(300);

/// How much further back than the last pass to look, for writes that took long to commit.
const OVERLAP: Duration = Duration::from_mins(1);

pub(crate) struct Projector {
    store: Store,
    campaigns: Outlet<Campaign>,
    quarantines: Outlet<Quarantine>,
    known: HashMap<CampaignId, Known>,
    /// When the last pass that read all it should began.
    read_at: Option<Instant>,
}

/// A campaign as of one revision, with those of its objects that should exist.
struct Known {
    revision: i64,
    occurred_at: Timestamp,
    campaign: Option<Campaign>,
    quarantines: Vec<Quarantine>,
}

impl Known {
    /// What a user declared or holds has the user's own object, and gets no second one.
    fn new(revision: i64, recorded: &state::Campaign) -> Self {
        let change = &recorded.change;
        let open = recorded.quarantines.iter().filter(|hold| hold.tally.held() > 0 && !change.is_requested_hold());
        let quarantines: Vec<_> = open.map(|hold| Quarantine::of(recorded.id, &hold.agent)).collect();
        let seen = matches!(change.window, Window::OneOff | Window::Lasting { .. });
        let campaign = (seen && !quarantines.is_empty()).then(|| Campaign::of(recorded.id, change));
        Self { revision, occurred_at: change.occurred_at, campaign, quarantines }
    }
}

impl Projector {
    pub fn new(store: Store, campaigns: Outlet<Campaign>, quarantines: Outlet<Quarantine>) -> Self {
        Self { store, campaigns, quarantines, known: HashMap::new(), read_at: None }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        tokio::join!(self.campaigns.ready(), self.quarantines.ready());
        while !stop.is_cancelled() {
            let outcome = self.pass().await;
            if let Err(error) = &outcome {
                tracing::warn!(worker = "projector", "{error}; will try again");
            }
            tokio::time::sleep(if outcome.is_ok() { INTERVAL } else { INTERVAL * 10 }).await;
        }
    }

    /// A campaign with an unreadable row gets no objects, and holds up no other.
    async fn readable(&self, id: CampaignId) -> Result<Option<state::Campaign>, Error> {
        match self.store.campaign(id).await {
            Err(error @ state::Error::Unreadable(_)) => {
                tracing::warn!(worker = "projector", campaign = %id, "{error}");
                Ok(None)
            }
            read => Ok(read?),
        }
    }

    async fn pass(&mut self) -> Result<(), Error> {
        let mut revised = HashMap::new();
        let began = Instant::now();
        let revisions = match self.read_at {
            Some(last) => self.store.recent_campaign_revisions(last.elapsed() + OVERLAP).await?,
            None => self.store.campaign_revisions().await?,
        };
        for (id, revision) in revisions {
            if self.known.get(&id).is_none_or(|known| known.revision != revision)
                && let Some(recorded) = self.readable(id).await?
            {
                revised.insert(id, Known::new(revision, &recorded));
            }
        }
        // Remembered only now: after a read that fails, the next pass must find all of these changed again.
        let changed: HashSet<_> = revised.keys().map(ToString::to_string).collect();
        self.known.extend(revised);
        self.read_at = Some(began);
        let is_changed = |ids: [Option<&String>; 2]| ids.into_iter().flatten().any(|id| changed.contains(id));
        self.campaigns.touch(|it| {
            is_changed([it.spec.id.as_ref(), it.status.as_ref().and_then(|status| status.detail.id.as_ref())])
        });
        self.quarantines.touch(|it| {
            is_changed([
                it.spec.campaign.as_ref(),
                it.status.as_ref().and_then(|status| status.detail.campaign.as_ref()),
            ])
        });

        let mut open: Vec<_> = self.known.iter().filter(|(_, known)| !known.quarantines.is_empty()).collect();
        open.sort_by_key(|(id, known)| (known.occurred_at, **id));
        let campaigns = self
            .campaigns
            .converge(open.iter().filter_map(|(_, known)| known.campaign.as_ref()).collect(), &self.store)
            .await;
        campaigns.and(
            self.quarantines
                .converge(open.iter().flat_map(|(_, known)| &known.quarantines).collect(), &self.store)
                .await,
        )
    }
}
