//! `glassbox impact`: the engine's verdicts on a change that has not happened. Nothing is stored.

mod names;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::ArgGroup;
use glassbox_control::acts;
use glassbox_datahub::{Client, Endpoint, Url};
use glassbox_dbom::Urn;
use glassbox_materiality::{Change, ChangeKind, Effect, Reach, Window};
use glassbox_publisher::Publisher;
use glassbox_service::{StateArgs, plain_url, secret};
use glassbox_state::{Store, Watched};
use jiff::Timestamp;

use self::names::Subject;
use self::report::{Prediction, Report};
use crate::output;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true).args(["drop", "retype", "deprecate"])))]
pub struct Impact {
    /// A column or a table to drop: a URN, or the end of its name, such as orders.amount
    #[arg(long, value_name = "NAME")]
    drop: Vec<String>,
    /// A column whose type is to change
    #[arg(long, value_name = "NAME")]
    retype: Vec<String>,
    /// A table, or by its URN any asset, to deprecate
    #[arg(long, value_name = "NAME")]
    deprecate: Vec<String>,
    /// Pass a name that matches nothing which decisions rely on, although it may be mistyped
    #[arg(long)]
    allow_unknown: bool,
    /// Follow each table to its siblings in this DataHub, with the token in `DATAHUB_GMS_TOKEN`
    #[arg(long, env = "DATAHUB_GMS_URL", value_name = "URL", value_parser = plain_url)]
    datahub_server: Option<Url>,
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Markdown,
    Json,
}

#[derive(Clone, Copy)]
enum Act {
    Drop,
    Retype,
    Deprecate,
}

impl Impact {
    /// Exits 1 if any decision would be held.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.state.open().await?;
        let (mut effects, mut unknown) = (BTreeMap::<Urn, BTreeSet<Effect>>::new(), Vec::new());
        let acts = [(Act::Drop, &self.drop), (Act::Retype, &self.retype), (Act::Deprecate, &self.deprecate)];
        for (act, name) in acts.into_iter().flat_map(|(act, names)| names.iter().map(move |name| (act, name))) {
            match names::resolve(&store, name).await? {
                Some(subject) => drop(effects.entry(subject.asset.clone()).or_default().insert(act.on(subject)?)),
                None => unknown.push(name.clone()),
            }
        }

        let mut predictions = Vec::new();
        for (asset, effects) in effects {
            let is_watched = !store.watched(vec![Watched::subject(&asset)]).await?.is_empty();
            // Every read so far counts, as it would for the start of a lasting condition too.
            let change = Change { asset, occurred_at: Timestamp::now(), effects, window: Window::OneOff };
            match self.predict(&store, change).await? {
                prediction if is_watched || prediction.decisions > 0 => predictions.push(prediction),
                prediction => unknown.push(prediction.asset.to_string()),
            }
        }
        ensure!(
            unknown.is_empty() || self.allow_unknown,
            "no decision relies on anything called {}; check the name, or give --allow-unknown",
            output::plain(&unknown.join(", "))
        );

        let report = Report::new(predictions, unknown, self.datahub_server.is_some());
        match self.output {
            Format::Table => output::line(report.table()),
            Format::Markdown => output::line(report.markdown()),
            Format::Json => output::json(&report),
        }?;
        Ok(ExitCode::from(u8::from(report.holds_any)))
    }

    async fn predict(&self, store: &Store, change: Change) -> anyhow::Result<Prediction> {
        let agents = if let Some(url) = &self.datahub_server {
            let datahub = Client::new(Endpoint::new(url, secret("DATAHUB_GMS_TOKEN")?)?);
            acts::predict(&Publisher::new(store.clone(), datahub, Duration::ZERO), change.clone()).await?
        } else {
            store.predict(&Reach::new(change.clone())).await?
        };
        Ok(Prediction::new(change, agents))
    }
}

impl Act {
    /// The effect that the change log would report.
    fn on(self, Subject { asset, field }: Subject) -> anyhow::Result<Effect> {
        Ok(match (self, field) {
            (Self::Drop, None) => Effect::on_asset(ChangeKind::AssetDeleted),
            (Self::Drop, Some(field)) => Effect::on_field(ChangeKind::SchemaFieldRemoved, field),
            (Self::Retype, Some(field)) => Effect::on_field(ChangeKind::SchemaFieldTypeChanged, field),
            (Self::Deprecate, None) => Effect::on_asset(ChangeKind::AssetDeprecated),
            (Self::Retype, None) => bail!("--retype takes a column, as in {}.COLUMN", asset.label()),
            (Self::Deprecate, Some(_)) => bail!("--deprecate takes a whole asset, as in {}", asset.label()),
        })
    }
}
