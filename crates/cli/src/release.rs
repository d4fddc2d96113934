//! `glassbox release`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use glassbox_control::acts;
use glassbox_crds::Quarantine;
use glassbox_dbom::{KeyId, Signer};
use glassbox_replay::{self as replay, QuarantineName, Terms};
use glassbox_service::{PolicyFile, StateArgs, read_limited};
use kube::core::ObjectMeta;

use crate::data_dir::DataDir;
use crate::replay::given_or_dev;
use crate::{keys, output};

#[derive(clap::Args)]
pub struct Release {
    /// The quarantine, to release it in the database
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    quarantine: Option<QuarantineName>,
    /// Offline: sign the resource that `kubectl get quarantine NAME -o yaml` printed, or - for standard input, and
    /// print it for kubectl or Git. If it has a release for the same reason, your signature is added to that
    #[arg(long, short, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Why the decisions may stand. It is kept in the audit trail, so it should hold no raw values
    #[arg(long, value_parser = crate::acts::reason)]
    reason: String,
    /// The file that holds your private key. Give it again for each further approver
    #[arg(long, value_name = "FILE", required = true)]
    key: Vec<PathBuf>,
    /// What to call each key, for reviewers [default: the file's name]
    #[arg(long, value_name = "ID")]
    key_id: Vec<KeyId>,
    /// The policy that lists the keys trusted to approve
    #[arg(long, env = "GLASSBOX_APPROVER_TRUST_POLICY_PATH", value_name = "FILE")]
    approver_trust_policy: Option<PathBuf>,
    #[command(flatten)]
    state: StateArgs,
}

impl Release {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let signer = |(index, path): (usize, &PathBuf)| keys::signer(path, self.key_id.get(index).cloned());
        let signers = self.key.iter().enumerate().map(signer).collect::<anyhow::Result<Vec<_>>>()?;
        match (&self.file, &self.quarantine) {
            (Some(path), _) => self.sign(path, &signers).with_context(|| format!("cannot release {}", path.display())),
            (None, name) => self.apply(name.as_ref().context("name a quarantine")?, &signers).await,
        }
    }

    async fn apply(&self, name: &QuarantineName, signers: &[Signer]) -> anyhow::Result<ExitCode> {
        let store = self.state.open().await?;
        let approvers = given_or_dev(
            self.approver_trust_policy.clone(),
            &self.state,
            DataDir::approvers,
            "--approver-trust-policy",
        )?;
        let unknown = || format!("there is no quarantine {name}; `glassbox quarantines` lists them");
        let (campaign, agent) = store.quarantine(name).await?.with_context(unknown)?;
        let holds = store.campaign(campaign).await?.into_iter().flat_map(|campaign| campaign.quarantines);
        let hold = { holds }.find(|hold| hold.agent == agent).with_context(unknown)?;
        let (installation, as_of, decisions) = (store.installation().clone(), hold.as_of, hold.tally.held());
        if decisions == 0 {
            output::line(format_args!("Quarantine {name} holds nothing."))?;
            return Ok(ExitCode::SUCCESS);
        }
        let terms = Terms { installation, campaign, agent: Some(agent), as_of, decisions, reason: self.reason.clone() };
        let release = signed(replay::Release { terms, signatures: Vec::new() }, signers);
        match acts::release(&store, &PolicyFile::new(approvers), &release).await? {
            Ok(()) => {
                output::line(format_args!("Released {decisions} decisions from {name}. Other holds on them stay."))?
            }
            Err(denial) => return Ok(output::line(format_args!("Refused: {denial}")).map(|()| ExitCode::FAILURE)?),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn sign(&self, path: &Path, signers: &[Signer]) -> anyhow::Result<ExitCode> {
        let mut resource: Quarantine = serde_saphyr::from_slice(&read_limited(path, 2 << 20)?)?;
        let terms = resource.terms(self.reason.clone());
        let terms = terms.context("its status shows no hold; get it with `kubectl get quarantine NAME -o yaml`")?;
        ensure!(terms.decisions > 0, "it holds nothing");
        let earlier =
            resource.spec.release.as_ref().and_then(|spec| spec.release(terms.campaign, terms.agent.as_ref()).ok());
        let signatures = earlier.filter(|earlier| earlier.terms == terms).map(|earlier| earlier.signatures);
        let release = signed(replay::Release { terms, signatures: signatures.unwrap_or_default() }, signers);

        eprintln!("Signed the release of {} decisions, held as of {}.", release.terms.decisions, release.terms.as_of);
        resource.spec.release = Some((&release).into());
        // The status stays, for the next approver to sign the same terms. The API server ignores it.
        let ObjectMeta { name, namespace, .. } = resource.metadata;
        resource.metadata = ObjectMeta { name, namespace, ..ObjectMeta::default() };
        resource.status.iter_mut().for_each(|status| status.conditions.clear());
        output::line(serde_saphyr::to_string(&resource)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn signed(mut release: replay::Release, signers: &[Signer]) -> replay::Release {
    for signer in signers {
        release.sign(signer);
    }
    release
}
