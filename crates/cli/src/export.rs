//! `glassbox export`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use clap::ArgGroup;
use glassbox_forensics::pack::begin;
use glassbox_forensics::{Forensics, MatchKind, Surroundings};
use glassbox_service::{Notary, SigningArgs, StateArgs};
use glassbox_state::{Extractor, Scope, Store};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::{data_dir, output};

/// How many records go between two lines of progress.
const PROGRESS: usize = 100_000;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("scope").required(true).args(["campaign", "since"])))]
pub struct Export {
    /// The decisions that this campaign hit: its id, the first digits of that, or a resource's name
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    /// The decisions whose runs ended at or after this RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,
    /// And before this one [default: now]
    #[arg(long, value_name = "TIME", conflicts_with = "campaign")]
    until: Option<Timestamp>,
    /// The file to write, whole or not at all [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    state: StateArgs,
}

impl Export {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<()> {
        let store = self.state.open().await?;
        let notary = data_dir::notary(&self.signing, &self.state)?;
        let now = store.now().await?;
        let pack = Pack { scope: self.scope(&store, now).await?, store, notary, now };
        let write =
            async |out: &mut dyn Write| stop.run_until_cancelled(pack.write(out)).await.context("interrupted")?;
        output::whole(self.out.as_deref(), write).await
    }

    async fn scope(&self, store: &Store, now: Timestamp) -> anyhow::Result<Scope> {
        let Some(name) = &self.campaign else {
            let (since, until) = (self.since.unwrap_or(now), self.until.unwrap_or(now));
            ensure!(since < until, "--since must be earlier than --until");
            return Ok(Scope::Period { since, until });
        };
        let forensics =
            Forensics { store: store.clone(), signers: None, approvers: None, surroundings: Surroundings::default() };
        let mut matches = forensics.lookup(name).await?;
        matches.retain(|it| it.kind == MatchKind::Campaign);
        let id = match &matches[..] {
            [only] => only.id.parse()?,
            [] => bail!("no campaign is called {name}; `glassbox campaigns` lists them"),
            _ => bail!("{name} is ambiguous; give more of the campaign's id"),
        };
        let assessing = store.campaign(id).await?.is_some_and(|campaign| campaign.assessing);
        ensure!(!assessing, "the campaign is still being assessed, so a pack would lack some of its decisions");
        Ok(Scope::Campaign(id))
    }
}

struct Pack {
    store: Store,
    notary: Notary,
    scope: Scope,
    now: Timestamp,
}

impl Pack {
    async fn write(&self, out: impl Write) -> anyhow::Result<()> {
        let mut writer = begin(BufWriter::new(out), self.store.installation().clone(), self.scope, self.now)?;
        let (mut extractor, mut records) = (Extractor::new(self.store.clone(), self.scope), 0);
        while let Some(page) = extractor.next().await? {
            for extract in &page {
                writer.add(extract)?;
                records += 1;
                if records % PROGRESS == 0 {
                    eprintln!("{records} records so far");
                }
            }
        }
        writer.seal(&self.notary.signer()?)?;
        eprintln!("Exported {records} records.");
        Ok(())
    }
}
