//! Decisions and agents as things that can be depended on, or held.

use glassbox_dbom::{Name, ReceiptId, Urn};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RECEIPT: &str = "urn:li:document:glassbox.receipt.";
const RUN: &str = "urn:li:document:glassbox.run.";
const AGENT: &str = "urn:li:aiAgent:glassbox.";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One of the two ways to name a decision in evidence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DecisionRef {
    /// By a receipt's Document.
    Receipt(ReceiptId),
    /// By its run, which an agent knows before there is a receipt.
    Run(Name),
}

impl DecisionRef {
    /// The decision that `urn` names, if it names one.
    pub fn of(urn: &Urn) -> Option<Self> {
        if let Some(hex) = urn.as_str().strip_prefix(RECEIPT) {
            return hex.parse().ok().map(ReceiptId).map(Self::Receipt);
        }
        let run_id = percent_decode_str(urn.as_str().strip_prefix(RUN)?).decode_utf8().ok()?;
        run_id.parse().ok().filter(|_| !run_id.contains('\0')).map(Self::Run)
    }
}

/// The Document of a receipt.
pub fn receipt(id: ReceiptId) -> Urn {
    named(RECEIPT, &id.0.to_string())
}

/// A decision, by its run. The catalog holds no such entity.
pub fn run(run_id: &Name) -> Urn {
    named(RUN, run_id.as_str())
}

/// All the decisions of an agent. The catalog holds no such entity.
pub fn agent(id: &Name) -> Urn {
    named(AGENT, id.as_str())
}

/// The agent that [`agent`] named.
pub fn agent_of(urn: &Urn) -> Option<Name> {
    percent_decode_str(urn.as_str().strip_prefix(AGENT)?).decode_utf8().ok()?.parse().ok()
}

fn named(prefix: &str, name: &str) -> Urn {
    // No name that telemetry can give is cut: those have at most 512 bytes.
    let name = &name[..name.floor_char_boundary(600)];
    format!("{prefix}{}", utf8_percent_encode(name, RESERVED)).parse().expect("the name is encoded and short")
}
