//! Recovery: from a held decision to its successor.
//!
//! A [`Bundle`] describes the replay of one decision, by digests, and an [`Adoption`] names a fresh run
//! in its place. A [`Plan`] holds many of either, and an [`Approval`] is signed consent to one plan. Each
//! ends in a [`Supersession`] with its [`Diff`], and a recovery's [`Stage`] is derived from those facts.

mod adoption;
mod approval;
mod bundle;
mod corrections;
mod diff;
mod image;
mod obstacle;
mod plan;
mod policy;
mod release;
mod script;
mod stage;
mod successor;

pub use adoption::Adoption;
pub use approval::{Approval, ApprovalId, Authorized, Denial, Jurisdiction, Statement};
pub use bundle::{Bundle, BundleId, Substitution};
pub use corrections::{Corrections, CorrectionsError, Remedy, Supplied};
pub use diff::{Comparison, Diff, Difference, DifferenceKind, JsonType};
pub use image::{Image, Repository};
pub use obstacle::Obstacle;
pub use plan::{Installation, Limits, Plan, PlanId, Program, QuarantineName};
pub use policy::{Policy, PolicyError, PolicyId, Ruling};
pub use release::{Release, ReleaseDenial, Terms, Waiver};
pub use stage::{End, Progress, STATE_MACHINE_VERSION, Stage};
pub use successor::{Execution, Isolation, Supersession, SupersessionId};
