//! The cluster, as the identity that runs the doctor sees it. In the operator's pod, that is the operator's.

use std::time::Duration;

use anyhow::{Context as _, ensure};
use glassbox_crds::{Campaign, Quarantine, ReplayApproval};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client, Resource as _};

use super::report::{Check, Report};

const PATIENCE: Duration = Duration::from_secs(15);

/// An API group, its resources, and the verbs that are needed on each.
type Need = (&'static str, &'static [&'static str], &'static [&'static str]);

const RECONCILING: &[Need] = &[
    ("glassbox.dev", &["campaigns", "quarantines"], &["list", "watch", "create", "delete"]),
    ("glassbox.dev", &["replayapprovals"], &["list", "watch"]),
    ("glassbox.dev", &["campaigns/status", "quarantines/status", "replayapprovals/status"], &["patch"]),
    ("coordination.k8s.io", &["leases"], &["create"]),
];
const REPLAYING: &[Need] =
    &[("", &["pods"], &["create", "list", "watch", "deletecollection"]), ("", &["pods/exec"], &["get", "create"])];

const SERVER: Check = Check::vital("cluster", "Run the doctor in the operator's pod, or set KUBECONFIG.");
const KINDS: Check = Check::vital("cluster.crds", "Install the chart with crds.enabled, or apply crds/crds.yaml.");
const ACCESS: Check =
    Check::vital("cluster.access", "Upgrade the chart, which restores the operator's Role and its binding.");
const REPLAYS: Check =
    Check::vital("cluster.replays", "Upgrade the chart, which restores the replay namespace and the Role in it.");

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Check the cluster, with the resources in this namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The namespace for replay pods [default: the other, with -replay]
    #[arg(long, value_name = "NAME", requires = "namespace")]
    replay_namespace: Option<String>,
}

impl ClusterArgs {
    pub async fn check(self, report: &mut Report) {
        let Some(namespace) = self.namespace else { return report.skip(&SERVER, "give --namespace") };
        let Some((client, _)) =
            report.take(&SERVER, patiently(connect()).await, |(_, version)| format!("Kubernetes {version}"))
        else {
            return;
        };
        let replays = self.replay_namespace.unwrap_or_else(|| format!("{namespace}-replay"));
        report.judge(&KINDS, patiently(kinds(&client)).await);
        report.judge(&ACCESS, patiently(access(&client, &namespace, RECONCILING)).await);
        report.judge(&REPLAYS, patiently(access(&client, &replays, REPLAYING)).await);
    }
}

async fn connect() -> anyhow::Result<(Client, String)> {
    let client = Client::try_default().await?;
    let version = client.apiserver_version().await?.git_version;
    Ok((client, version))
}

async fn kinds(client: &Client) -> anyhow::Result<&'static str> {
    let version = Campaign::api_version(&());
    let served = client.list_api_group_resources(&version).await.with_context(|| format!("{version} is not served"))?;
    for kind in [Campaign::kind(&()), Quarantine::kind(&()), ReplayApproval::kind(&())] {
        ensure!(served.resources.iter().any(|resource| resource.kind == kind), "{kind} is not served");
    }
    Ok("all three kinds are served")
}

async fn access(client: &Client, namespace: &str, needs: &[Need]) -> anyhow::Result<String> {
    let (reviews, mut denied) = (Api::<SelfSubjectAccessReview>::all(client.clone()), Vec::new());
    for (group, resources, verbs) in needs {
        for (path, verb) in resources.iter().flat_map(|path| verbs.iter().map(move |verb| (*path, *verb))) {
            let mut parts = path.split('/').map(str::to_owned);
            let attributes = ResourceAttributes {
                namespace: Some(namespace.to_owned()),
                group: Some((*group).to_owned()),
                resource: parts.next(),
                subresource: parts.next(),
                verb: Some(verb.to_owned()),
                ..ResourceAttributes::default()
            };
            let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
            let review = SelfSubjectAccessReview { spec, ..Default::default() };
            if !reviews.create(&PostParams::default(), &review).await?.status.is_some_and(|status| status.allowed) {
                denied.push(format!("{verb} {path}"));
            }
        }
    }
    ensure!(denied.is_empty(), "not allowed in {namespace}: {}", denied.join(", "));
    Ok(format!("all that is needed in {namespace} is allowed"))
}

async fn patiently<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::time::timeout(PATIENCE, work).await.ok().context("the API server does not answer")?
}
