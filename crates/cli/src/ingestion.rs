//! `glassbox keys ingestion`. A key is written once, to a file of its own. The list holds only its hash.

use std::path::PathBuf;

use anyhow::ensure;
use glassbox_compiler::Team;
use glassbox_dbom::{Digest, KeyId, Name};
use glassbox_receiver::{IngestionKey, IngestionKeys};

use crate::keys::{random, replace, write_secret};

#[derive(clap::Subcommand)]
pub enum Ingestion {
    /// Make a key, and add its hash to the list
    New {
        /// What to call it
        name: KeyId,
        /// Keep its spans and runs apart from all but this team's
        #[arg(long)]
        team: Option<Team>,
        /// Let it send only these agents' runs, and no other team send them
        #[arg(long = "agent", value_name = "ID", requires = "team")]
        agents: Vec<Name>,
        /// Where to write the key [default: the name, with .token]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        list: List,
    },
    /// Stop a key from sending. Its agents stay its team's
    Revoke {
        /// What it is called
        name: KeyId,
        #[command(flatten)]
        list: List,
    },
    /// Show the keys
    List(List),
}

#[derive(clap::Args)]
#[group(id = "key_list")]
pub struct List {
    /// The list that receivers read. `new` makes it if it does not exist
    #[arg(long = "keys", env = "GLASSBOX_INGESTION_KEYS_PATH", value_name = "FILE")]
    path: PathBuf,
}

impl Ingestion {
    /// Returns what to tell the user.
    pub fn run(self) -> anyhow::Result<String> {
        match self {
            Self::New { name, team, agents, out, list: List { path } } => {
                let out = out.unwrap_or_else(|| format!("{name}.token").into());
                ensure!(
                    std::path::absolute(&out)? != std::path::absolute(&path)?,
                    "the key and the list must be two files"
                );
                let known = if path.exists() { IngestionKeys::load(&path)? } else { IngestionKeys::default() };
                let token = format!("gbx_{}", Digest(random()?));
                let (sha256, agents) = (Digest::of(&token), agents.into_iter().collect());
                let keys = known.with(IngestionKey { name: name.clone(), sha256, team, agents, revoked: false })?;
                replace(&path, &keys, || write_secret(&out, &token))?;
                Ok(format!("Wrote the key to {}. {} lists its hash as {name}.", out.display(), path.display()))
            }
            Self::Revoke { name, list: List { path } } => {
                replace(&path, &IngestionKeys::load(&path)?.revoking(&name)?, || Ok(()))?;
                Ok(format!("{name} is revoked."))
            }
            Self::List(List { path }) => {
                Ok(IngestionKeys::load(&path)?.keys().iter().map(describe).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

fn describe(IngestionKey { name, team, agents, revoked, .. }: &IngestionKey) -> String {
    let status = if *revoked { "revoked" } else { "active" };
    let team = team.as_ref().map_or_else(|| "no team".to_owned(), |team| format!("team {team}"));
    let agents: Vec<_> = agents.iter().map(|agent| agent.as_str().escape_debug().to_string()).collect();
    let agents = if agents.is_empty() { "any agent that no other team has".to_owned() } else { agents.join(", ") };
    format!("{name}: {status}, {team}, for {agents}")
}
