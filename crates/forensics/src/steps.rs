//! What to do next, as commands that fit the place where GlassBox runs.

use std::path::PathBuf;

use glassbox_datahub::Url;
use glassbox_replay::QuarantineName;
use glassbox_service::plain_url;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What links and suggested commands must fit.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Console")]
pub struct Surroundings {
    /// DataHub's web address, for the console to link to
    #[arg(long, env = "DATAHUB_UI_URL", value_name = "URL", value_parser = plain_url)]
    pub datahub_ui_url: Option<Url>,
    /// The namespace that GlassBox is installed in, if it runs on a cluster.
    #[arg(skip)]
    pub namespace: Option<String>,
    /// Its data directory, if it has one.
    #[arg(skip)]
    pub data_dir: Option<PathBuf>,
}

/// Something that a person could do next.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Step {
    /// What it would achieve.
    pub purpose: String,
    /// A command for a shell. Words in capitals are to be filled in.
    pub command: String,
}

impl Surroundings {
    /// The two ways out of a quarantine.
    pub(crate) fn ways_out(&self, quarantine: &QuarantineName) -> [Step; 2] {
        let plan = self.command(&format!("replay plan {quarantine} --corrections - --image IMAGE"));
        let sign = "--reason REASON --key KEY_FILE";
        let release = match &self.namespace {
            Some(namespace) => format!(
                "kubectl -n {namespace} get quarantine {quarantine} -o yaml \
                 | kubectl glassbox release -f - {sign} | kubectl apply -f -"
            ),
            None => self.command(&format!("release {quarantine} {sign}")),
        };
        [
            Step {
                purpose: "Plan a replay with corrected values".to_owned(),
                command: format!("{plan} -- COMMAND < corrections.json > plan.json"),
            },
            Step { purpose: "Or let the decisions stand".to_owned(), command: release },
        ]
    }

    /// `glassbox` with `arguments`, which hold no text from telemetry.
    pub(crate) fn command(&self, arguments: &str) -> String {
        match (&self.namespace, &self.data_dir) {
            (Some(namespace), _) => format!("kubectl glassbox -n {namespace} {arguments}"),
            (None, Some(path)) => format!("glassbox {arguments} --data-dir {}", quoted(&path.to_string_lossy())),
            (None, None) => format!("glassbox {arguments}"),
        }
    }
}

fn quoted(word: &str) -> String {
    let plain = word.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
