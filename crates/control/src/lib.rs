//! Change intake, campaigns and recovery.
