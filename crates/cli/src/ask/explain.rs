//! `glassbox explain`.

use glassbox_dbom::ReceiptId;
use glassbox_forensics::{Explanation, MatchKind, Verification, Writeback};

use super::source::Source;
use super::{stamp, status};
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Explain {
    /// A receipt's id or the first digits of that, or a run
    decision: String,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<()> {
        let api = self.source.open().await?;
        let id: ReceiptId = api.find(MatchKind::Decision, &self.decision).await?;
        let story: Explanation = api.get(&format!("receipts/{id}/explanation"), &()).await?;
        if self.format.is_json() {
            return Ok(output::json(&story)?);
        }
        let mut report = status::standing(&story.status);
        report.fact("Verified", verified(&story.verification));
        let published = story.publication.document == Writeback::Verified;
        report.fact("DataHub", if published { "published, and read back" } else { "not yet published" });
        report.table(
            ["TIME", "EVENT", "CAMPAIGN", "WHAT HAPPENED"],
            story.timeline.into_iter().map(|event| {
                let campaign = event.campaign_id.map_or_else(|| "-".to_owned(), |id| id.0.short());
                [stamp(event.at), event.kind.to_string(), campaign, event.text]
            }),
        );
        if story.chain.len() > 1 {
            report.table(
                ["RECEIPT", "RELATION", "STATE"],
                story.chain.iter().map(|link| {
                    [link.decision.receipt_id.0.short(), link.relation.to_string(), link.decision.state.to_string()]
                }),
            );
        }
        report.steps(&story.next_steps);
        Ok(output::line(report)?)
    }
}

fn verified(found: &Verification) -> String {
    let keys = found.signatures.iter().map(|it| it.key_id.as_str()).collect::<Vec<_>>().join(", ");
    match found.trusted {
        _ if !found.valid => format!("NO: {}", [&found.failed_checks[..], &found.trust_failures].concat().join(", ")),
        Some(_) => format!("intact, and signed by a trusted key ({keys})"),
        None => format!("intact, and signed by {keys}; to judge that key, give --signer-trust-policy"),
    }
}
