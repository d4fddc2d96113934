//! `kubectl glassbox`: this program under the name `kubectl-glassbox`, on a machine that has only a kubeconfig.
//!
//! Each command runs with the least access that it can. One that can ask the API does so through a forwarded port.
//! One that needs the database runs in the operator's pod. One that signs runs here, so no key leaves the machine.

mod cluster;

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus, Stdio};

use anyhow::{Context as _, bail};
use clap::{ArgMatches, Command as Grammar};
use secrecy::ExposeSecret as _;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use self::cluster::Kubectl;
use crate::ask::{API_TOKEN, API_URL};
use crate::output;

/// These are kubectl's, and are passed to it. Each takes a value.
const FLAGS: [&str; 6] = ["-n", "--namespace", "--context", "--kubeconfig", "--as", "--as-group"];

/// Where a command runs.
enum Place {
    Here,
    ThroughTheApi,
    /// With the file that it reads, if that is here.
    InThePod(Option<PathBuf>),
    /// Nowhere: the port is forwarded for a browser.
    Browser(u16),
}

pub fn is_our_name() -> bool {
    std::env::args_os()
        .next()
        .is_some_and(|name| Path::new(&name).file_stem().is_some_and(|it| it == "kubectl-glassbox"))
}

pub async fn run(grammar: Grammar, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
    let (flags, mut arguments) = split(std::env::args_os().skip(1));
    let help = format!("As in kubectl, these choose the cluster and the user: {}.", FLAGS.join(", "));
    let mut grammar = grammar.bin_name("kubectl glassbox").no_binary_name(true).after_help(help);
    let matches = grammar.try_get_matches_from_mut(&arguments).unwrap_or_else(|error| error.exit());

    let mut ourselves = Command::new(std::env::current_exe()?);
    ourselves.arg0("glassbox").args(&arguments).kill_on_drop(true);
    let work = async {
        let status = match place(&grammar, &matches)? {
            Place::Here => ourselves.status().await?,
            Place::ThroughTheApi => {
                let pod = Kubectl(flags).operator().await?;
                if pod.tls {
                    return Ok(exit_code(pod.execute(&arguments).status().await?));
                }
                let (token, tunnel) = tokio::try_join!(pod.token(), pod.forward(0))?;
                ourselves.env(API_URL, &tunnel.url).env_remove("GLASSBOX_DATA_DIR");
                ourselves.envs(token.iter().map(|token| (API_TOKEN, token.expose_secret()))).status().await?
            }
            Place::InThePod(file) => {
                let input = file.map_or(Ok(Stdio::inherit()), |path| on_standard_input(&mut arguments, &path))?;
                Kubectl(flags).operator().await?.execute(&arguments).stdin(input).status().await?
            }
            Place::Browser(port) => return browse(Kubectl(flags), port, stop).await,
        };
        Ok(exit_code(status))
    };
    // The work first, so that the console can end well when it is interrupted.
    tokio::select! {
        biased;
        outcome = work => outcome,
        () = stop.cancelled() => bail!("interrupted"),
    }
}

async fn browse(kubectl: Kubectl, port: u16, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
    let pod = kubectl.operator().await?;
    let mut tunnel = pod.forward(port).await?;
    output::line(format_args!("The console is at {}. Press Ctrl-C to stop.", tunnel.url))?;
    if let Some(command) = pod.token_command() {
        output::line(format_args!("Sign in with the token that this prints:\n  {command}"))?;
    }
    tokio::select! {
        biased;
        () = stop.cancelled() => Ok(ExitCode::SUCCESS),
        _ = tunnel.process.wait() => bail!("the connection to the operator was lost; run this again"),
    }
}

/// Goes by the flags that a command has, so that a new command needs no entry here.
fn place(grammar: &Grammar, matches: &ArgMatches) -> anyhow::Result<Place> {
    let (mut command, mut matches) = (grammar, matches);
    while let Some((name, inner)) = matches.subcommand() {
        (command, matches) = (command.find_subcommand(name).context("an unknown command")?, inner);
    }
    let takes = |id: &str| command.get_arguments().any(|argument| argument.get_id() == id);
    Ok(match command.get_name() {
        "console" => Place::Browser(matches.get_one("port").copied().unwrap_or_default()),
        "release" if matches.contains_id("file") => Place::Here,
        "release" => bail!(
            "on a cluster, release the resource: \
             kubectl get quarantine NAME -o yaml | kubectl glassbox release -f - --reason … --key … | kubectl apply -f -"
        ),
        "export" if matches.contains_id("out") => bail!("--out would write in the pod; redirect standard output"),
        "apply" => bail!("on a cluster, use `kubectl apply -f` on the approval"),
        name @ ("dev" | "trial" | "control" | "catalog") => bail!("that starts a server; use `glassbox {name}`"),
        _ if takes("api_url") => Place::ThroughTheApi,
        _ if takes("state_dsn_env") => {
            let file = ["corrections", "file"].into_iter().find_map(|id| matches.try_get_one::<PathBuf>(id).ok()?);
            Place::InThePod(file.filter(|path| path.as_os_str() != "-").cloned())
        }
        _ => Place::Here,
    })
}

/// Takes kubectl's flags out from among ours.
fn split(mut given: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let (mut flags, mut arguments) = (Vec::new(), Vec::new());
    while let Some(word) = given.next() {
        let text = word.to_string_lossy();
        if FLAGS.contains(&&*text) {
            flags.extend([word].into_iter().chain(given.next()));
        } else if text.split_once('=').is_some_and(|(name, _)| FLAGS.contains(&name)) {
            flags.push(word);
        } else if word == "--" {
            arguments.extend([word].into_iter().chain(&mut given));
        } else {
            arguments.push(word);
        }
    }
    (flags, arguments)
}

/// The pod cannot open a file that is here, so the command is told to read it from standard input.
fn on_standard_input(arguments: &mut [OsString], path: &Path) -> anyhow::Result<Stdio> {
    let mut joined = OsString::from("--corrections=");
    joined.push(path);
    if let Some(word) = arguments.iter_mut().find(|word| *word == path || **word == joined) {
        *word = if *word == joined { "--corrections=-" } else { "-" }.into();
    }
    Ok(File::open(path).with_context(|| format!("cannot read {}", path.display()))?.into())
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2))
}
