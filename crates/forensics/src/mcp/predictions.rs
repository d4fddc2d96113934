//! The tools that ask the engine about a change which is only supposed.

use std::collections::BTreeMap;

use glassbox_dbom::ReceiptId;
use glassbox_materiality::{Assessment, Change, Reach, State, assess_receipt};
use serde_json::{Value, json};

use super::arguments::Supposed;
use super::records::{RECEIPT_INDEX, assessment};
use crate::queries::{influence, parse};
use crate::{Error, Forensics, Search};

/// How many pages of receipts one call reads in each of its searches.
const PAGES: usize = 20;
const PAGE: usize = 500;

pub async fn classify(forensics: &Forensics, id: ReceiptId, supposed: &Supposed) -> Result<Value, Error> {
    let superseded = forensics.status(id).await?.superseded_by.is_some();
    let verdict = verdict(&supposed.change()?, &forensics.receipt_bytes(id).await?, superseded)?;
    Ok(predicted(supposed, json!({"assessment": assessment(id, &verdict)})))
}

/// Looks at the asset's readers, and at the decisions whose reads are unknown. No other can be hit or in doubt.
pub async fn affected(forensics: &Forensics, supposed: &Supposed, limit: usize) -> Result<Value, Error> {
    let change = supposed.change()?;
    let readers = Search { urn: Some(change.asset.clone()), ..Search::default() };
    let blind = Search { state: Some(State::Unknown), ..Search::default() };
    let (mut verdicts, mut complete) = (BTreeMap::new(), true);
    for search in [readers, blind] {
        let mut cursor = None;
        for _ in 0..PAGES {
            let page = forensics.receipts(Search { limit: Some(PAGE), cursor, ..search.clone() }).await?;
            let ids: Vec<_> = page.items.iter().map(|it| it.receipt_id).collect();
            let receipts = forensics.store.receipt_bytes(&ids).await?;
            for it in &page.items {
                let receipt = receipts.get(&it.receipt_id).ok_or(Error::Unknown("receipt"))?;
                verdicts.insert(it.receipt_id, verdict(&change, receipt, it.state == State::Superseded)?);
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        complete &= cursor.is_none();
    }

    let mut counts = BTreeMap::<_, usize>::new();
    for verdict in verdicts.values() {
        *counts.entry(verdict.state()).or_default() += 1;
    }
    let hit: Vec<_> = verdicts.iter().filter(|(_, verdict)| verdict.quarantines()).collect();
    let result = json!({
        "scan_complete": complete,
        "profiles_scanned": verdicts.len(),
        "state_counts": counts,
        "review_required_total": hit.len(),
        "returned": hit.len().min(limit),
        "truncated": hit.len() > limit,
        "assessments": hit.iter().take(limit).map(|(id, verdict)| assessment(**id, verdict)).collect::<Value>(),
    });
    Ok(predicted(supposed, result))
}

fn verdict(change: &Change, receipt: &[u8], superseded: bool) -> Result<Assessment, Error> {
    let target = Reach::new(change.clone()).targets().pop().expect("a change reaches its own asset");
    Ok(assess_receipt(&influence(&parse(receipt)?), superseded, change.campaign(), &target))
}

fn predicted(supposed: &Supposed, mut result: Value) -> Value {
    result["scope"] = RECEIPT_INDEX.into();
    result["change"] = json!(supposed);
    result["prediction"] = true.into();
    result["decision_authority"] = "DETERMINISTIC_POLICY".into();
    result
}
