//! Replays in a Docker container, for use without a cluster.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use bollard::container::LogOutput;
use bollard::errors::Error as DockerError;
use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, CreateImageOptionsBuilder, InspectImageOptions, ListContainersOptionsBuilder,
    RemoveContainerOptionsBuilder,
};
use futures::{TryStreamExt as _, future};
use glassbox_replay::Image;
use tokio_util::io::StreamReader;

use crate::{Executor, ExecutorError, Job, Labels, REPLAY_USER, SCRATCH_MIB, Sandbox};

const LAUNCHER: &str = "/glassbox-launcher";

/// The Docker engine of this machine, found as its own client would find it.
#[derive(Debug, Clone)]
pub struct Docker {
    launcher: PathBuf,
}

impl From<DockerError> for ExecutorError {
    fn from(error: DockerError) -> Self {
        Self::Unavailable(format!("Docker failed: {error}"))
    }
}

impl Docker {
    /// An executor that mounts the static `launcher` into each container. It connects when it is needed.
    pub fn new(launcher: PathBuf) -> Self {
        Self { launcher }
    }

    /// Succeeds if the engine answers, and the launcher can run in an image that has no C library.
    pub async fn check(&self) -> anyhow::Result<()> {
        let path = self.launcher.display();
        let program = std::fs::read(&self.launcher).map_err(|error| anyhow::anyhow!("cannot read {path}: {error}"))?;
        anyhow::ensure!(is_static(&program) == Some(true), "{path} is not a statically linked program");
        Ok(connect().await.map(drop).map_err(ExecutorError::from)?)
    }

    fn container(&self, job: Job<'_>) -> ContainerCreateBody {
        let limits = job.program.limits;
        let memory = i64::from(limits.memory_mib) << 20;
        let launcher = Mount {
            typ: Some(MountType::BIND),
            source: Some(self.launcher.to_string_lossy().into_owned()),
            target: Some(LAUNCHER.to_owned()),
            read_only: Some(true),
            ..Mount::default()
        };
        let scratch = format!("noexec,nosuid,nodev,mode=1777,size={SCRATCH_MIB}m");
        let host_config = HostConfig {
            network_mode: Some("none".to_owned()),
            readonly_rootfs: Some(true),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            memory: Some(memory),
            memory_swap: Some(memory),
            nano_cpus: Some(i64::from(limits.millicores) * 1_000_000),
            // The launcher's own threads count here too.
            pids_limit: Some(i64::from(limits.processes) + 8),
            mounts: Some(vec![launcher]),
            tmpfs: Some([("/tmp".to_owned(), scratch)].into()),
            // Its output is raw values.
            log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
            ..HostConfig::default()
        };
        ContainerCreateBody {
            image: Some(job.program.image.to_string()),
            entrypoint: Some(vec![LAUNCHER.to_owned()]),
            cmd: Some(job.arguments()),
            user: Some(format!("{REPLAY_USER}:{REPLAY_USER}")),
            labels: Some(job.own_labels().into_iter().map(|(name, value)| (name.to_owned(), value)).collect()),
            // A health check would run the image's code outside the launcher.
            healthcheck: Some(HealthConfig { test: Some(vec!["NONE".to_owned()]), ..HealthConfig::default() }),
            open_stdin: Some(true),
            // So the launcher ends when we do, however we do.
            stdin_once: Some(true),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        }
    }
}

impl Executor for Docker {
    async fn start(&self, job: Job<'_>) -> Result<Sandbox, ExecutorError> {
        let docker = connect().await?;
        let observed_image_id = fetch(&docker, &job.program.image).await?;
        let id = docker.create_container(None, self.container(job)).await?.id;
        let streams = AttachContainerOptionsBuilder::new().stream(true).stdin(true).stdout(true).build();
        let attached = docker.attach_container(&id, Some(streams)).await?;
        docker.start_container(&id, None).await?;

        let stdout = attached.output.map_err(io::Error::other).try_filter_map(|chunk| {
            future::ok(if let LogOutput::StdOut { message } = chunk { Some(message) } else { None })
        });
        let output = Box::pin(StreamReader::new(stdout));
        Ok(Sandbox {
            runtime: "DOCKER_CONTAINER",
            observed_image_id,
            input: attached.input,
            output,
            connection: Box::new(docker),
        })
    }

    async fn remove(&self, labels: &Labels) -> Result<(), ExecutorError> {
        let docker = connect().await?;
        let filters = HashMap::from([(
            "label",
            labels.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>(),
        )]);
        let listing = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
        for id in docker.list_containers(Some(listing)).await?.into_iter().filter_map(|container| container.id) {
            docker
                .remove_container(&id, Some(RemoveContainerOptionsBuilder::new().force(true).v(true).build()))
                .await?;
        }
        Ok(())
    }
}

/// Whether a 64-bit ELF file names no loader among its program headers.
fn is_static(program: &[u8]) -> Option<bool> {
    const INTERPRETER: [u8; 4] = 3_u32.to_ne_bytes();
    let short = |at: usize| Some(usize::from(u16::from_ne_bytes(*program.get(at..)?.first_chunk()?)));
    let start = usize::from_ne_bytes(*program.strip_prefix(b"\x7fELF\x02")?.get(27..)?.first_chunk()?);
    let mut headers = program.get(start..)?.chunks(short(54)?.max(1)).take(short(56)?);
    Some(!headers.any(|header| header.starts_with(&INTERPRETER)))
}

async fn connect() -> Result<bollard::Docker, DockerError> {
    bollard::Docker::connect_with_defaults()?.negotiate_version().await
}

/// The engine's id for `image`, which is pulled if it is not there.
async fn fetch(docker: &bollard::Docker, image: &Image) -> Result<String, ExecutorError> {
    let inspect = || docker.inspect_image(image.as_str(), None::<InspectImageOptions>);
    let found = match inspect().await {
        Err(DockerError::DockerResponseServerError { status_code: 404, .. }) if image.repository().is_some() => {
            let pull = CreateImageOptionsBuilder::new().from_image(image.as_str()).build();
            docker.create_image(Some(pull), None, None).try_for_each(|_| future::ok(())).await?;
            inspect().await?
        }
        found => found?,
    };
    // The engine would mount each as writable space that outlives a decision.
    if found.config.and_then(|config| config.volumes).is_some_and(|volumes| !volumes.is_empty()) {
        return Err(ExecutorError::Altered("the image declares a VOLUME".to_owned()));
    }
    Ok(found.id.unwrap_or_default())
}
