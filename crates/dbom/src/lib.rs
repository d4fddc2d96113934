//! Decision receipts: canonical form, signing, verification and signer trust.
