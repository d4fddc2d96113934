//! The Campaign, Quarantine and ReplayApproval resource types.
