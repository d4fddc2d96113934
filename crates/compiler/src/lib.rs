//! Spans to runs to receipts.
