//! The identifiers that a receipt holds.

use crate::checked::hex_bytes;
use crate::{checked_text, content_id};

content_id!(
    /// A receipt's id: the digest of its payload.
    ReceiptId,
    "gbx:receipt"
);

hex_bytes!(
    /// An OpenTelemetry trace id.
    TraceId,
    16,
    "32 lowercase hex digits"
);

hex_bytes!(
    /// An OpenTelemetry span id.
    SpanId,
    8,
    "16 lowercase hex digits"
);

checked_text!(
    /// Text that is not empty: the id of a run, an agent or a tool, for example.
    Name,
    "text that is not empty",
    |text| !text.is_empty()
);

impl Name {
    /// A name that the program itself spells.
    pub fn new(text: impl AsRef<str>) -> Self {
        text.as_ref().parse().expect("names that the program spells are not empty")
    }
}
