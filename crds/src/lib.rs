//! The three resource types of `glassbox.dev/v1alpha1`, and the only source of their CRDs.
//!
//! A resource is identified by what its spec says, never by its name or UID. Its status is a
//! projection of the database: counts and a short sample, however many decisions are behind it.

mod approval;
mod campaign;
mod parts;
mod quarantine;
mod status;

pub use approval::{RecoveryDetail, ReplayApproval, ReplayApprovalSpec};
pub use campaign::{Campaign, CampaignDetail, CampaignSpec, FieldChange};
use kube::CustomResourceExt as _;
pub use parts::{ApproverSignature, InvalidSpec, Period};
pub use quarantine::{Quarantine, QuarantineDetail, QuarantineSpec, ReleaseSpec, Subject};
use serde_json::json;
pub use status::{Counts, Health, Observation, Status};

/// The API group.
pub const GROUP: &str = "glassbox.dev";

/// The three CRDs, as YAML documents.
pub fn manifests() -> String {
    let document = |crd| {
        let mut crd = json!(crd);
        // An object with no status at all would pass for healthy.
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["default"] =
            json!({"observedGeneration": -1});
        format!("---\n{}", serde_saphyr::to_string(&crd).expect("JSON is YAML"))
    };
    let documents = [Campaign::crd(), Quarantine::crd(), ReplayApproval::crd()].map(document);
    format!("# Generated from the Rust types by `make crds`.\n{}", documents.concat())
}
