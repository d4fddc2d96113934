//! `glassbox audit`.

use std::num::NonZeroUsize;

use glassbox_forensics::{AuditEntry, AuditSearch, Match, MatchKind, Page};

use super::source::{Api, Source};
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Audit {
    /// The id of a campaign or an approval, or the first digits of that [default: everything]
    id: Option<String>,
    /// How many of the latest steps to show
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: NonZeroUsize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<()> {
        let api = self.source.open().await?;
        let subject = match self.id {
            Some(name) => Some(subject(&api, name).await?),
            None => None,
        };
        let search = |limit, cursor| AuditSearch { subject: subject.clone(), limit, cursor };
        let trail: Page<AuditEntry> = api.list("audit", self.limit.get(), search).await?;
        anyhow::ensure!(
            subject.is_none() || !trail.items.is_empty(),
            "nothing is recorded under this id; `glassbox campaigns` lists campaigns"
        );
        if self.format.is_json() {
            return Ok(output::json(&trail)?);
        }
        let rows = trail.items.into_iter().rev().map(|step| {
            let digits = step.subject.rsplit(':').next().unwrap_or_default();
            [format!("{:.3}", step.recorded_at), step.event, format!("{digits:.12}"), step.detail]
        });
        output::line(output::table(["TIME", "EVENT", "SUBJECT", "DETAIL"], rows))?;
        output::note_more(trail.next.is_some());
        Ok(())
    }
}

/// An approval that was denied has a trail and nothing else, so an id that is not found is taken as it is.
async fn subject(api: &Api, name: String) -> anyhow::Result<String> {
    let matches: Vec<Match> = api.get("lookup", &[("q", &name)]).await?;
    let kind = matches.iter().map(|it| it.kind).find(|kind| matches!(kind, MatchKind::Campaign | MatchKind::Recovery));
    Ok(kind.map(|kind| Match::only(&matches, kind, &name)).transpose()?.unwrap_or(name))
}
