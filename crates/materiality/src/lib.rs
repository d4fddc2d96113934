//! Changes, campaigns and verdicts.
