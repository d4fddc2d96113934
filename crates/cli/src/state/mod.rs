//! `glassbox state`: the store as a whole.

mod transfer;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use glassbox_dbom::{TrustPolicy, TrustReport};
use glassbox_service::{PolicyFile, SigningArgs, StateArgs, read_limited};
use glassbox_state::legacy::{self, Transfer};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::data_dir::{self, DataDir};
use crate::output;
use crate::replay::given_or_dev;

/// How many flaws are printed. One lost table would otherwise print a line for each receipt.
const SHOWN: usize = 100;

#[derive(clap::Subcommand)]
pub enum State {
    /// Check every receipt, record and index. Exits 1 if something is wrong
    Verify(Subject),
    /// Write the whole store as a signed stream, while it is in use
    Export {
        /// The file to write, whole or not at all [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        signing: SigningArgs,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Load an export into an empty database, whole or not at all. Exits 1 if it is refused
    Import(Import),
    /// Add the receipts of a GlassBox 0.1 transfer file, all or none. Exits 1 if it is refused
    ImportReceipts(Import),
    /// Say that the database was put back to an earlier state, so that no earlier plan runs
    Restored(StateArgs),
}

#[derive(clap::Args)]
pub struct Subject {
    /// The policy that lists the keys trusted to sign receipts
    #[arg(long, env = "GLASSBOX_SIGNER_TRUST_POLICY_PATH", value_name = "FILE")]
    signer_trust_policy: Option<PathBuf>,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Args)]
pub struct Import {
    /// The file, or - for standard input
    file: PathBuf,
    /// The policy that lists the keys trusted to sign the file [default: the signers' policy]
    #[arg(long, value_name = "FILE")]
    exporter_trust_policy: Option<PathBuf>,
    #[command(flatten)]
    into: Subject,
}

/// What to tell the user, or else why their file or their store is at fault.
type Verdict = Result<String, String>;

impl State {
    pub async fn run(self, stop: &CancellationToken) -> anyhow::Result<ExitCode> {
        let verdict = stop.run_until_cancelled(self.verdict()).await.context("interrupted")??;
        let (Ok(message) | Err(message)) = &verdict;
        // Standard output may be the export.
        eprintln!("{}", output::plain(message));
        Ok(ExitCode::from(u8::from(verdict.is_err())))
    }

    async fn verdict(self) -> anyhow::Result<Verdict> {
        let refused = |cause| format!("Nothing was imported: {cause}.");
        Ok(match self {
            Self::Verify(subject) => subject.verify().await?,
            Self::Export { out, signing, state } => {
                let (store, notary) = (state.open().await?, data_dir::notary(&signing, &state)?);
                let rows =
                    output::whole(out.as_deref(), async |out| transfer::export(&store, &notary, out).await).await?;
                Ok(format!("Exported {rows} rows of installation {}.", store.installation()))
            }
            Self::Import(import) => {
                transfer::import(&import.file, &import.exporters()?, &import.into.state).await?.map_err(refused)
            }
            Self::ImportReceipts(import) => import.receipts().await?.map_err(refused),
            Self::Restored(state) => {
                state.open().await?.record_restore("declared").await?;
                Ok("No plan that was made before now will run. Every asset will be compared with the catalog."
                    .to_owned())
            }
        })
    }
}

impl Subject {
    fn signers(&self) -> anyhow::Result<TrustPolicy> {
        let path =
            given_or_dev(self.signer_trust_policy.clone(), &self.state, DataDir::signers, "--signer-trust-policy")?;
        Ok(PolicyFile::new(path).load()?)
    }

    async fn verify(&self) -> anyhow::Result<Verdict> {
        let (store, mut flaws, mut shown) = (self.state.open().await?, 0, Vec::new());
        let note = |flaw| {
            flaws += 1;
            shown.extend((flaws <= SHOWN).then_some(flaw));
        };
        let counts = store.verify(&self.signers()?, note).await?;
        shown.iter().try_for_each(|flaw| output::line(output::plain(&flaw.to_string())))?;
        let checked = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ");
        Ok(if flaws == 0 {
            Ok(format!("The store is sound: {checked}."))
        } else {
            Err(format!("Found {flaws} flaws in {checked}."))
        })
    }
}

impl Import {
    fn exporters(&self) -> anyhow::Result<TrustPolicy> {
        self.exporter_trust_policy
            .as_ref()
            .map_or_else(|| self.into.signers(), |path| Ok(PolicyFile::new(path).load()?))
    }

    async fn receipts(&self) -> anyhow::Result<Verdict> {
        let text = read_limited(&self.file, legacy::MAX_BYTES)
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        let Transfer { defects, trust, receipts, untrusted, superseded } =
            Transfer::read(&text, &self.exporters()?, &self.into.signers()?, Timestamp::now());
        if !defects.is_empty() {
            let signers = trust.filter(|trust| !trust.is_trusted()).as_ref().map(TrustReport::failures);
            let defects: Vec<_> = defects.iter().map(ToString::to_string).collect();
            let signers = signers.map(|codes| format!(" (its signers: {codes})")).unwrap_or_default();
            return Ok(Err(format!("the file fails {}{signers}", defects.join(", "))));
        }
        let count = receipts.len();
        Ok(match self.into.state.create().await?.import_receipts(receipts).await? {
            Ok(new) => Ok(format!(
                "Imported {count} receipts, of which {new} are new. {untrusted} are signed by keys that no longer count. \
                 {superseded} had been superseded, and stand here as decisions of their own."
            )),
            Err(run) => Err(format!("run {run} would have two receipts")),
        })
    }
}
