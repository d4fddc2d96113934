"""The confinement of a replay pod."""

import secrets
from contextlib import contextmanager

import pytest
from harness.kubernetes import message, setting
from harness.misbehaviour import Misbehaviour
from harness.process import eventually
from harness.release import name_of

RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
RESTRICTED_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "probe"},
    "spec": {"containers": [{"name": "probe", "image": "unused", "securityContext": RESTRICTED}]},
}

# Pod Security lets each of these pass.
ALTERATIONS = {
    "sidecar": """JSONPatch{op: "add", path: "/spec/containers/-", value: Object.spec.containers{
        name: "sidecar", image: object.spec.containers[0].image, command: ["sleep", "60"],
        securityContext: object.spec.containers[0].securityContext}}""",
    "image": """JSONPatch{op: "replace", path: "/spec/containers/0/image",
        value: object.spec.containers[0].image.split("@")[0] + ":latest"}""",
    "token": 'JSONPatch{op: "add", path: "/spec/automountServiceAccountToken", value: true}',
}


def test_the_pod_is_pinned_restricted_and_removed(site, scenario):
    # Many clusters give every container such a default, which must not count as tampering.
    limits = [{"type": "Container", "default": {"ephemeral-storage": "1Gi"}}]
    metadata = {"name": "disk"}
    site.replays.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": limits}}
    )
    probe = """printf '"%s %s"' $(id -u) $(touch /file 2>/dev/null || echo read-only)"""
    approval = scenario.hold().approval(probe, "--memory-mib=64", "--millicores=500")
    site.recover(approval)
    site.replays("delete", "limitrange/disk")

    (pod,) = site.replay_pods.of(approval)
    spec = pod["spec"]
    containers = spec["initContainers"] + spec["containers"]
    assert [it["image"] for it in containers] == [site.image("product"), site.image("shell")]
    for container in containers:
        assert container["securityContext"]["readOnlyRootFilesystem"]
        wanted = {"cpu": "500m", "memory": "64Mi", "ephemeral-storage": "1Gi"}
        assert container["resources"]["limits"] == wanted
    assert spec["automountServiceAccountToken"] is False
    assert all("emptyDir" in volume for volume in spec["volumes"])
    assert scenario.new_outputs() == ["65533 read-only"]
    eventually(lambda: not site.replays.items("pods"), "the pod to go")

    # It was admitted where an ordinary pod is not.
    ordinary = site.replays("run", "ordinary", f"--image={site.image('shell')}", status=1)
    assert 'violates PodSecurity "restricted' in ordinary.stderr


def test_misbehaving_tools_fail_alone(site, pod_logs):
    """The estate enforces no NetworkPolicy, so closing the network is the launcher's doing."""
    with Misbehaviour(site, setting("NODE_IP")) as plan:
        site.kubectl.run_pod("unconfined", site.image("shell"), plan.call)
        assert plan.was_called()

        site.apply(plan.approved)
        plan.check(message(site.kubectl.await_phase(name_of(plan.approved), "Failed")))

    logs = pod_logs.contents()
    pods = [pod["metadata"]["name"] for pod in site.replay_pods.of(plan.approved)]
    assert {logs[f"{pod}/agent"] for pod in pods} == {b""}


@contextmanager
def admission(site, patch):
    """Has the API server alter every pod in the replay namespace, as a mesh or a mirror would."""
    kubectl, name = site.replays, f"alter-{secrets.token_hex(3)}"
    common = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "metadata": {"name": name}}
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    mark = 'JSONPatch{op: "add", path: "/spec/hostname", value: "altered"}'
    policy = {
        "matchConstraints": {
            "resourceRules": [pods | {"operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kubectl.name}},
        },
        "reinvocationPolicy": "Never",
        "mutations": [
            {"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{patch}, {mark}]"}}
        ],
    }

    def is_in_force():
        return "altered" in kubectl.apply(RESTRICTED_POD, "--dry-run=server", "-ojson").stdout

    kubectl.apply(common | {"kind": "MutatingAdmissionPolicy", "spec": policy})
    kubectl.apply(common | {"kind": "MutatingAdmissionPolicyBinding", "spec": {"policyName": name}})
    try:
        eventually(is_in_force, "admission to begin altering pods")
        yield
    finally:
        kubectl("delete", "mutatingadmissionpolicy,mutatingadmissionpolicybinding", name)
        eventually(lambda: not is_in_force(), "admission to leave pods alone")


@pytest.mark.parametrize("patch", ALTERATIONS.values(), ids=ALTERATIONS)
def test_a_pod_that_admission_alters_is_refused(site, scenario, patch):
    approval = scenario.hold(runs=2).approval()
    with admission(site, patch):
        site.apply(approval)
        failed = site.kubectl.await_phase(name_of(approval), "Failed")

    assert "2 failed: SANDBOX_ALTERED" in message(failed)
    assert scenario.states() == ["STALE"] * 2
    eventually(lambda: not site.replays.items("pods"), "the pod to go")
