//! `glassbox`.

mod acts;
mod ask;
mod catalog;
mod compile;
mod control;
mod data_dir;
mod dev;
mod doctor;
mod events;
mod export;
mod gate;
mod impact;
mod ingestion;
mod inspect;
mod keys;
mod kubectl;
mod migrate;
mod outbox;
mod output;
mod ready;
mod refusals;
mod release;
mod replay;
mod ssh;
mod state;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser};
use glassbox_service::StateArgs;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Product recall for AI decisions.
#[derive(Parser)]
#[command(name = "glassbox", version)]
enum Command {
    /// Run everything in one process, on loopback: SQLite, the embedded catalog and Docker
    Dev(dev::Dev),
    #[command(flatten)]
    Ask(ask::Ask),
    /// Show, offline, the receipts that exported spans would become, and what they leave unproven
    Compile(compile::Compile),
    /// List the runs that got no receipt, and why
    Refusals(refusals::Refusals),
    /// List the work of runs that have gone quiet without ending
    Unfinished(refusals::Unfinished),
    /// Ask whether decisions may still be acted on. Exits 0 for yes, 1 for no, and 2 if it cannot be told
    Gate(gate::Gate),
    /// Predict which decisions a change would hold. Exits 1 if there are any
    Impact(impact::Impact),
    /// Write the facts on a campaign's or a period's decisions as one signed file
    Export(export::Export),
    /// List the holds on decisions
    Quarantines(inspect::Quarantines),
    /// Declare that data was wrong, where DataHub cannot see it
    Declare(acts::Declare),
    /// Hold decisions, by receipt or by agent and time
    Hold(acts::Hold),
    /// Let held decisions stand, with a signed reason
    Release(release::Release),
    /// Recover held decisions: plan, approve, apply
    #[command(subcommand)]
    Replay(replay::Replay),
    /// Check a receipt or an audit pack, offline. Exits 0 if it is valid, 1 if it is not, and 2 if it cannot be told
    Verify(verify::Verify),
    /// List the change events that could not be read, and the gaps in the change log
    Events(events::Events),
    /// List the work that keeps failing, with its cause
    Outbox(outbox::Outbox),
    /// Have the Documents that were altered or lost in DataHub written again
    Repair(StateArgs),
    /// Ask servers whether they are ready
    Ready(ready::Ready),
    /// Make, retire and revoke the keys that sign receipts, approve replays and send spans
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Print a script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
    /// Create the database's tables, or bring them up to date
    Migrate(migrate::Migrate),
    /// Verify, export and import the whole store
    #[command(subcommand)]
    State(state::State),
    /// Check the settings, keys, database, cluster, change log and DataHub. Exits 1 if a check fails
    Doctor(Box<doctor::Doctor>),
    /// Run the control plane without a cluster: change intake, campaigns, and replays in Docker
    Control(Box<control::Serve>),
    /// Run the embedded stand-in for DataHub alone
    Catalog(catalog::Serve),
    /// What the chart's trial runs: `dev`, with resources and replay pods in place of Docker
    Trial(dev::Trial),
}

fn main() -> ExitCode {
    if kubectl::is_our_name() {
        return glassbox_service::run(async |stop| kubectl::run(Command::command(), &stop).await);
    }
    let command = Command::parse();
    glassbox_service::run(async |stop| {
        match command {
            Command::Verify(command) => return command.run(),
            Command::Compile(command) => return command.run().await,
            Command::Replay(command) => return command.run(&stop).await,
            Command::Release(command) => return command.run().await,
            Command::Gate(command) => return command.run(&stop).await,
            Command::Impact(command) => return command.run().await,
            Command::Export(command) => command.run(&stop).await?,
            Command::Ask(command) => command.run(&stop).await?,
            Command::State(command) => return command.run(&stop).await,
            Command::Doctor(command) => return command.run(&stop).await,
            Command::Declare(command) => command.run().await?,
            Command::Hold(command) => command.run().await?,
            Command::Dev(command) => command.run(&stop).await?,
            Command::Trial(command) => command.run(&stop).await?,
            Command::Catalog(command) => command.run(&stop).await?,
            Command::Quarantines(command) => command.run().await?,
            Command::Refusals(command) => command.run().await?,
            Command::Unfinished(command) => command.run().await?,
            Command::Events(command) => command.run().await?,
            Command::Outbox(command) => command.run().await?,
            Command::Repair(state) => outbox::repair(&state).await?,
            Command::Ready(command) => command.run().await?,
            Command::Control(command) => command.run(&stop).await?,
            Command::Keys(command) => command.run()?,
            Command::Migrate(command) => command.run().await?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Command::command(), "glassbox", &mut script);
                output::line(String::from_utf8(script)?)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    })
}
