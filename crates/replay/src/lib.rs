//! Replay bundles, plans, approvals and the recovery state machine.
