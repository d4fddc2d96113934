//! Plans: everything that an approver consents to, under one digest.

use glassbox_dbom::{Digest, Name, checked_text, content_id};
use glassbox_materiality::CampaignId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Adoption, BundleId, Comparison, Image};

content_id!(
    /// A plan's id: the digest of its content.
    PlanId,
    "gbx:replay-plan"
);

checked_text!(
    /// Names one state authority, so that consent given for staging does not count in production.
    Installation,
    "an installation id: 32 lowercase hex digits",
    |text| text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
);

checked_text!(
    /// The name of the hold that one campaign has on one agent's decisions.
    QuarantineName,
    "a quarantine's name, as `glassbox quarantines` lists them",
    |text| {
        (1..=63).contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    }
);

impl QuarantineName {
    /// The agent's name for people, then a digest that makes it unique. It is fit for Kubernetes.
    pub fn of(campaign: CampaignId, agent: &Name) -> Self {
        let digest = Digest::of_parts("glassbox.quarantine.v1", &[&campaign.0.0, agent.as_str().as_bytes()]);
        Self::readable(agent.as_str(), &digest).parse().expect("the name is short, and lowercase words")
    }

    /// `label` as lowercase words, followed by the start of `digest`.
    pub fn readable(label: &str, digest: &Digest) -> String {
        let label: String = label.chars().take(48).collect::<String>().to_ascii_lowercase();
        let words = label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        words.chain([digest.short().as_str()]).collect::<Vec<_>>().join("-")
    }
}

/// What will run, on which decisions. It holds no raw value, and no digest of one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// Where it may run.
    pub installation: Installation,
    /// The campaign whose findings it settles.
    pub campaign: CampaignId,
    /// The agent whose decisions it recovers.
    pub agent: Name,
    /// When it was made. Corrected evidence is dated then, so a later change still hits.
    pub planned_at: Timestamp,
    /// What runs the bundles, if there are any.
    pub program: Option<Program>,
    /// How old and new outputs are compared.
    pub comparison: Comparison,
    /// The decisions that fresh runs replace.
    pub adoptions: Vec<Adoption>,
    /// One bundle for each decision that is replayed.
    pub bundles: Vec<BundleId>,
}

/// The code that decides again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The image that holds the agent.
    pub image: Image,
    /// The program in the image, and its arguments.
    pub command: Vec<String>,
    /// What each replay may use.
    pub limits: Limits,
    /// How many sandboxes may run at once. Each makes one decision at a time.
    pub parallelism: u8,
}

/// Ceilings on a replay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// Seconds, for each decision.
    pub timeout_seconds: u32,
    /// Mebibytes of memory.
    pub memory_mib: u32,
    /// Thousandths of a processor.
    pub millicores: u32,
    /// Processes and threads.
    pub processes: u32,
    /// Bytes of output, for each decision.
    pub output_bytes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout_seconds: 10, memory_mib: 256, millicores: 1000, processes: 64, output_bytes: 1 << 20 }
    }
}

impl Plan {
    /// The plan's id.
    pub fn id(&self) -> PlanId {
        PlanId(Digest::of_record("glassbox.replay.plan.v2", self))
    }

    /// How many decisions it recovers.
    pub fn decisions(&self) -> usize {
        self.bundles.len() + self.adoptions.len()
    }

    /// The hold that it recovers from.
    pub fn quarantine(&self) -> QuarantineName {
        QuarantineName::of(self.campaign, &self.agent)
    }
}
