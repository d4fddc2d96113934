//! `glassbox export`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use clap::ArgGroup;
use glassbox_forensics::pack::Writer;
use glassbox_forensics::{Forensics, MatchKind, Surroundings};
use glassbox_service::{Notary, SigningArgs, StateArgs};
use glassbox_state::{Extractor, Scope, Store};
use jiff::Timestamp;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use crate::data_dir::DataDir;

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
        let notary = match (self.signing.optional_notary()?, &self.state.data_dir) {
            (Some(notary), _) => notary,
            (None, Some(directory)) if DataDir(directory.clone()).signers().exists() => {
                DataDir(directory.clone()).notary()?
            }
            (None, _) => self.signing.notary()?,
        };
        let now = store.now().await?;
        let pack = Pack { scope: self.scope(&store, now).await?, store, notary, now };
        let write =
            async |out: &mut dyn Write| stop.run_until_cancelled(pack.write(out)).await.context("interrupted")?;
        let Some(path) = &self.out else { return write(&mut io::stdout()).await };

        let unwritable = || format!("cannot write {}", path.display());
        let folder = std::path::absolute(path)?.parent().map(PathBuf::from).with_context(unwritable)?;
        let mut draft = NamedTempFile::new_in(folder).with_context(unwritable)?;
        write(&mut draft).await?;
        draft.as_file().sync_all().with_context(unwritable)?;
        draft.persist(path).map(drop).with_context(unwritable)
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
        let mut writer = Writer::new(BufWriter::new(out), self.store.installation().clone(), self.scope, self.now)?;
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
