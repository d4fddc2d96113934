//! The replay pod: what is asked for, and whether that is what was admitted.

use glassbox_control::{ExecutorError, Job, REPLAY_USER, SCRATCH_MIB};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::PodArgs;
use crate::MANAGER;

pub(super) const CONTAINER: &str = "agent";
pub(super) const LAUNCHER: &str = "/glassbox/launcher";

/// Added to a plan's own time, for pulling the image and for the operator's work between decisions.
const SPARE_SECONDS: u64 = 900;

/// The parts of a pod that decide what runs and what it can reach. Admission may set the rest.
const GUARDED: [&str; 11] = [
    "initContainers",
    "containers",
    "ephemeralContainers",
    "volumes",
    "securityContext",
    "automountServiceAccountToken",
    "enableServiceLinks",
    "shareProcessNamespace",
    "hostNetwork",
    "hostPID",
    "hostIPC",
];

pub(super) fn pod(job: Job, settings: &PodArgs) -> Pod {
    let limits = job.program.limits;
    let seconds = job.decisions as u64 * (u64::from(limits.timeout_seconds) + 1) + SPARE_SECONDS;
    let seconds = seconds.min(i32::MAX.unsigned_abs().into());
    let container = |name: &str, image: &str, command: Value, mounts: Value| {
        json!({
            "name": name,
            "image": image,
            "command": command,
            "volumeMounts": mounts,
            "resources": {
                "requests": {"cpu": cpu(limits.millicores.min(100)), "memory": memory(limits.memory_mib)},
                "limits": {"cpu": cpu(limits.millicores), "memory": memory(limits.memory_mib)},
            },
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        })
    };
    let mut labels = job.own_labels();
    labels.extend([("app.kubernetes.io/managed-by", MANAGER.into()), ("sidecar.istio.io/inject", "false".into())]);
    let pod = json!({
        "metadata": {
            "generateName": format!("replay-{}-", job.approval.0.short()),
            "labels": labels,
            "annotations": {"linkerd.io/inject": "disabled"},
        },
        "spec": {
            "restartPolicy": "Never",
            "activeDeadlineSeconds": seconds,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "imagePullSecrets": settings.replay_pull_secret.iter().map(|name| json!({"name": name})).collect::<Value>(),
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": REPLAY_USER,
                "runAsGroup": REPLAY_USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "volumes": [
                {"name": "launcher", "emptyDir": {}},
                // In memory, so that raw values never reach the node's disk.
                {"name": "scratch", "emptyDir": {"medium": "Memory", "sizeLimit": memory(SCRATCH_MIB)}},
            ],
            "initContainers": [container(
                "launcher",
                &settings.launcher_image,
                json!(["/usr/local/bin/glassbox-launcher", "install", LAUNCHER]),
                json!([{"name": "launcher", "mountPath": "/glassbox"}]),
            )],
            "containers": [container(
                CONTAINER,
                job.program.image.as_str(),
                json!([LAUNCHER, "idle", seconds.to_string()]),
                json!([
                    {"name": "launcher", "mountPath": "/glassbox", "readOnly": true},
                    {"name": "scratch", "mountPath": "/tmp"},
                ]),
            )],
        },
    });
    serde_json::from_value(pod).expect("the template is a pod")
}

/// Refuses a pod that admission has altered or injected into.
pub(super) fn check_admitted(wanted: &Pod, admitted: &Pod) -> Result<(), ExecutorError> {
    let comparable = |pod: &Pod| {
        let mut spec = pod.spec.clone().unwrap_or_default();
        for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
            // When the image is pulled makes no difference to an image that is pinned.
            container.image_pull_policy = None;
            // Nor does a ceiling on the node's disk, which a LimitRange adds to every container.
            let resources = container.resources.iter_mut();
            for amounts in resources.flat_map(|it| it.requests.iter_mut().chain(&mut it.limits)) {
                amounts.remove("ephemeral-storage");
            }
        }
        json!(spec)
    };
    let (wanted, admitted) = (comparable(wanted), comparable(admitted));
    match GUARDED.into_iter().find(|part| wanted[part] != admitted[part]) {
        Some(part) => Err(ExecutorError::Altered(format!("admission changed the pod's {part}"))),
        None => Ok(()),
    }
}

// Quantities are spelled as the API server spells them back.

fn cpu(millicores: u32) -> String {
    if millicores.is_multiple_of(1000) { (millicores / 1000).to_string() } else { format!("{millicores}m") }
}

fn memory(mebibytes: u32) -> String {
    if mebibytes.is_multiple_of(1024) { format!("{}Gi", mebibytes / 1024) } else { format!("{mebibytes}Mi") }
}
