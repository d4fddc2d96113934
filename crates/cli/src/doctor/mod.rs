//! `glassbox doctor`. It takes the servers' own flags and variables, and tries what they would do.

mod change_log;
mod cluster;
mod database;
mod datahub;
mod keys;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use glassbox_control::TransportArgs;
use glassbox_datahub::probe::Probe;
use glassbox_dbom::Digest;
use glassbox_receiver::ConfigFile;
use glassbox_service::{DataHubArgs, SigningArgs, StateArgs};
use tokio_util::sync::CancellationToken;

use self::report::{Check, Report};
use crate::control::DockerArgs;

const CONFIG: Check = Check::vital("config", "Correct the file. docs/configuration.md lists its keys.");
const DOCKER: Check = Check::vital(
    "docker",
    "Start Docker, or set DOCKER_HOST. docs/installation.md says how to install a statically linked glassbox-launcher.",
);
const FINISHED: Check = Check::vital("doctor", "Run it again.");

#[derive(clap::Args)]
#[command(mut_group("transport", |transport| transport.required(false)))]
pub struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Write nothing to DataHub, which leaves most of its behaviour untried
    #[arg(long)]
    read_only: bool,
    /// How long to wait for each thing that DataHub does in the background
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait_seconds: u64,
    /// The policy that lists the keys trusted to approve replays
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: Option<PathBuf>,
    /// Check that replays can run in Docker
    #[arg(long)]
    docker: bool,
    #[command(flatten)]
    launcher: DockerArgs,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    cluster: cluster::ClusterArgs,
    #[command(flatten)]
    transport: TransportArgs,
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    datahub: DataHubArgs,
}

impl Doctor {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
        let (mut report, patience) = (Report::new(self.json), Duration::from_secs(self.wait_seconds));
        let client = self.datahub.client()?;
        let probe = Probe::new(client.clone(), Digest(crate::keys::random()?), patience);
        let mut wrote = false;
        let checks = async {
            let report = &mut report;
            if self.config.is_given() {
                report.judge(&CONFIG, self.config.load().map(|_| "it can be used"));
            } else {
                report.skip(&CONFIG, "give --config");
            }
            keys::check(report, &self.signing, self.approver_trust_policy, &self.state);
            database::check(report, &self.state).await;
            self.cluster.check(report).await;
            if self.docker {
                let docker = async { self.launcher.executor()?.check().await };
                report.judge(&DOCKER, docker.await.map(|()| "the engine answers, and the launcher is static"));
            }
            // The log is followed from before the first write, in order to see that write arrive.
            let tail = change_log::open(report, self.transport, &client).await;
            wrote = datahub::look(report, &client, &probe, self.read_only).await;
            let shown = wrote && datahub::write(report, &probe).await;
            change_log::await_event(report, tail, shown.then(|| probe.document_urn()), patience).await;
        };
        if stop.run_until_cancelled(checks).await.is_none() {
            report.judge(&FINISHED, Err::<&str, _>("it was interrupted"));
        }
        if wrote {
            datahub::clean_up(&mut report, &probe).await;
        }
        report.finish()
    }
}
