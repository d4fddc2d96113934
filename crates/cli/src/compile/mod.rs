//! `glassbox compile`: the receiver's compiler on files, with nothing signed or stored.

mod input;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use glassbox_compiler::{Catalog, Settings, assemble};
use glassbox_datahub::{Client, Endpoint, Url};
use glassbox_dbom::receipt::Environment;
use glassbox_receiver::{Assets, ConfigFile};
use glassbox_service::{plain_url, secret};

use self::report::Report;
use crate::output;

#[derive(clap::Args)]
pub struct Compile {
    /// OTLP exports in protobuf or JSON, or runtime events, gzipped or not; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
    /// Check URNs and columns against this DataHub, with the token in `DATAHUB_GMS_TOKEN`
    #[arg(long, value_name = "URL", value_parser = plain_url)]
    datahub_server: Option<Url>,
    /// Where the agents run: DEV, STAGING or PROD
    #[arg(long, default_value = "DEV")]
    environment: Environment,
    /// Print the unsigned receipts and their gaps, for programs
    #[arg(long)]
    json: bool,
}

impl Compile {
    /// Exits 1 if anything is refused or unfinished, or if there is no run.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let settings = Settings { environment: self.environment, ..Settings::default() };
        let reduced = input::read(&self.files, &settings, &self.config.load()?)?;
        let assembly = assemble(&reduced.fragments);
        let catalog = match &self.datahub_server {
            Some(url) => {
                let datahub = Client::new(Endpoint::new(url, secret("DATAHUB_GMS_TOKEN")?)?);
                Assets::default().look_up(&datahub, &assembly.runs).await?
            }
            None => Catalog::default(),
        };
        let report = Report::new(&assembly, reduced.unplaced, &catalog, self.datahub_server.is_some());
        if self.json { output::json(&report) } else { output::line(&report) }?;
        Ok(ExitCode::from(u8::from(!report.is_whole())))
    }
}
