//! Replays in pods.
//!
//! The pod's main process only idles. The launcher is started in it by `exec`, because that stream,
//! unlike a container's own, is neither logged nor stored.

mod spec;

use std::time::Duration;

use glassbox_control::{Executor, ExecutorError, Job, Labels, Sandbox};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::{AttachParams, DeleteParams, ListParams, PostParams};
use kube::core::Selector;
use kube::runtime::wait::await_condition;
use kube::{Api, Client, ResourceExt as _};

const START_TIMEOUT: Duration = Duration::from_mins(5);

/// Where replay pods run.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Replay pods")]
pub struct PodArgs {
    /// The namespace for replay pods. It should hold no secrets
    #[arg(long, value_name = "NAME")]
    replay_namespace: String,
    /// The image that brings the launcher into each pod
    #[arg(long, value_name = "IMAGE")]
    launcher_image: String,
    /// A Secret in that namespace for pulling images
    #[arg(long, value_name = "NAME")]
    replay_pull_secret: Vec<String>,
}

/// The executor that uses pods.
#[derive(Debug, Clone)]
pub struct Pods {
    api: Api<Pod>,
    settings: PodArgs,
}

impl Pods {
    /// An executor for the cluster of `client`.
    pub fn new(client: Client, settings: PodArgs) -> Self {
        Self { api: Api::namespaced(client, &settings.replay_namespace), settings }
    }

    async fn running(&self, name: &str) -> Result<Pod, ExecutorError> {
        let decided = |pod: Option<&Pod>| pod.is_none_or(|pod| readiness(pod).is_some());
        let pod = tokio::time::timeout(START_TIMEOUT, await_condition(self.api.clone(), name, decided)).await;
        let pod = pod.map_err(|_| unavailable("it did not start in time"))?.map_err(unavailable)?;
        let pod = pod.ok_or_else(|| unavailable("it was deleted"))?;
        readiness(&pod).unwrap_or(Ok(())).map_err(unavailable)?;
        Ok(pod)
    }
}

impl Executor for Pods {
    async fn start(&self, job: Job<'_>) -> Result<Sandbox, ExecutorError> {
        if job.program.image.repository().is_none() {
            return Err(ExecutorError::Altered("a kubelet would take a bare image id for a tag".to_owned()));
        }
        let wanted = spec::pod(job, &self.settings);
        let admitted = self.api.create(&PostParams::default(), &wanted).await.map_err(unavailable)?;
        spec::check_admitted(&wanted, &admitted)?;
        let pod = self.running(&admitted.name_any()).await?;
        spec::check_admitted(&wanted, &pod)?;

        let command = [spec::LAUNCHER.to_owned()].into_iter().chain(job.arguments());
        let streams = AttachParams::default().container(spec::CONTAINER).stdin(true).stdout(true).stderr(false);
        let streams = streams.max_stdin_buf_size(64 << 10).max_stdout_buf_size(64 << 10);
        let mut process =
            self.api.exec(&pod.name_any(), command.collect::<Vec<_>>(), &streams).await.map_err(unavailable)?;
        let (input, output) = process.stdin().zip(process.stdout()).ok_or_else(|| unavailable("it gave no streams"))?;
        Ok(Sandbox {
            runtime: "KUBERNETES_POD",
            observed_image_id: containers(&pod).last().map(|status| status.image_id.clone()).unwrap_or_default(),
            input: Box::pin(input),
            output: Box::pin(output),
            connection: Box::new(process),
        })
    }

    async fn remove(&self, labels: &Labels) -> Result<(), ExecutorError> {
        let selector: Selector = labels.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        let labelled = ListParams::default().labels_from(&selector);
        self.api.delete_collection(&DeleteParams::default(), &labelled).await.map(drop).map_err(unavailable)
    }
}

/// The init container, then the agent's.
fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().chain(&status.container_statuses).flatten())
}

/// That the pod runs, or why it will not; none while that is open. Only the kubelet's reasons are
/// repeated, since a termination message is the image's own text.
fn readiness(pod: &Pod) -> Option<Result<(), String>> {
    let stuck = containers(pod).find_map(|status| {
        let reason = status.state.as_ref()?.waiting.as_ref()?.reason.as_deref()?;
        (!matches!(reason, "PodInitializing" | "ContainerCreating")).then(|| format!("{}: {reason}", status.name))
    });
    match (stuck, pod.status.as_ref()?.phase.as_deref()?) {
        (Some(reason), _) => Some(Err(reason)),
        (None, "Running") => Some(Ok(())),
        (None, "Failed" | "Succeeded") => Some(Err("it ended before it was used".to_owned())),
        _ => None,
    }
}

fn unavailable(cause: impl std::fmt::Display) -> ExecutorError {
    ExecutorError::Unavailable(format!("the replay pod is unavailable: {cause}"))
}
