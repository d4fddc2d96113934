//! The store as a signed stream: a header, the rows, and a seal.

use std::io::{BufReader, Write};
use std::path::Path;

use anyhow::Context as _;
use glassbox_dbom::{TrustMode, TrustPolicy};
use glassbox_forensics::sealed::{Format, Reader, Writer};
use glassbox_service::{Notary, StateArgs, open_input};
use glassbox_state::Store;
use glassbox_state::transfer::{ImportError, Manifest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Verdict;

const FORMAT: Format = Format { name: "glassbox.state.v1", domain: "glassbox.state.signature.v1" };

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    exported_at: Timestamp,
    #[serde(flatten)]
    manifest: Manifest,
}

pub async fn export(store: &Store, notary: &Notary, out: impl Write) -> anyhow::Result<u64> {
    let (export, mut writer) = (store.export().await?, Writer::new(out, FORMAT));
    let manifest = export.manifest().clone();
    writer.add(&Header { format: FORMAT.name.to_owned(), exported_at: Timestamp::now(), manifest })?;
    let rows = export.write(|rows| writer.add(rows).context("cannot write the export")).await?;
    writer.seal(&notary.signer()?)?;
    Ok(rows)
}

/// The rows are loaded as they come, and committed only once the seal is known to be good.
pub async fn import(path: &Path, exporters: &TrustPolicy, state: &StateArgs) -> anyhow::Result<Verdict> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut reader = Reader::new(BufReader::new(open_input(path).with_context(unreadable)?), FORMAT);
    let header =
        reader.record().with_context(unreadable)?.and_then(|(_, line)| serde_json::from_slice::<Header>(line).ok());
    let Some(header) = header.filter(|header| header.format == FORMAT.name) else {
        return Ok(Err(format!("it is not a {} export. For a 0.1 transfer file, use `import-receipts`", FORMAT.name)));
    };
    let store = state.create().await?;
    let mut import = match store.import(&header.manifest).await {
        Ok(import) => import,
        Err(error) => return refusal(error),
    };
    let mut count = 0;
    while let Some((number, line)) = reader.record().with_context(unreadable)? {
        let Ok(rows) = serde_json::from_slice(line) else {
            return Ok(Err(format!("line {number} is damaged or cut short")));
        };
        match import.add(&rows).await {
            Ok(added) => count += added,
            Err(error) => return refusal(error),
        }
    }
    // As of the export, so that retiring a key does not void the backups that it signed.
    let trust =
        reader.finish().map(|seal| exporters.judge_signatures(&seal, TrustMode::Historical, Some(header.exported_at)));
    Ok(match trust {
        Err(breach) => Err(breach.to_string()),
        Ok(trust) if !trust.is_trusted() => Err(format!("its signer is not trusted: {}", trust.failures())),
        Ok(_) => {
            import.commit().await?;
            store.request_sweep().await?;
            Ok(format!(
                "Imported {count} rows of installation {}, as of {}.",
                header.manifest.installation, header.exported_at
            ))
        }
    })
}

fn refusal(error: ImportError) -> anyhow::Result<Verdict> {
    match error {
        ImportError::State(error) => Err(error.into()),
        refusal => Ok(Err(refusal.to_string())),
    }
}
