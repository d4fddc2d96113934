//! Confines a replay inside its container.
