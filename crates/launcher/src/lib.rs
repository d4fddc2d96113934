//! The host's side of `glassbox-launcher`, the static program that confines a replay inside its container.
//!
//! The library holds only the wire types, so that a host links none of the confinement itself.

pub mod protocol;
