//! Recovery: from a held decision to its successor.
//!
//! A [`Bundle`] describes the replay of one decision, by digests. A [`Plan`] names bundles and the
//! image that replays them. An [`Approval`] is signed consent to one plan. Each replay ends in a
//! successor receipt and a [`Supersession`], and a recovery's [`Stage`] is derived from those facts.

mod approval;
mod bundle;
mod corrections;
mod image;
mod plan;
mod release;
mod stage;
mod successor;

pub use approval::{Approval, ApprovalId, Authorized, Denial, Statement};
pub use bundle::{Bundle, BundleId, Held, Obstacle, Substitution};
pub use corrections::{Corrections, CorrectionsError};
pub use image::Image;
pub use plan::{Installation, Limits, Plan, PlanId, QuarantineName};
pub use release::{Release, ReleaseDenial, Terms, Waiver};
pub use stage::{End, Progress, STATE_MACHINE_VERSION, Stage};
pub use successor::{Execution, Isolation, Supersession, SupersessionId};
