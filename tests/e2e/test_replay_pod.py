"""The confinement of a replay pod."""

import socket

import pytest
from harness.kubernetes import setting
from harness.process import eventually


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


def test_a_replay_cannot_reach_a_listener_that_another_pod_can(site, scenario):
    """The estate enforces no NetworkPolicy, so this is the launcher's doing alone."""
    with socket.create_server((setting("NODE_IP"), 0)) as listener:
        listener.setblocking(False)
        address, port = listener.getsockname()
        call = f"nc -w 5 {address} {port} -e true"

        site.kubectl.run_pod("unconfined", site.image("shell"), call)
        listener.accept()[0].close()

        site.recover(scenario.hold().approval(f"""printf '"%s"' "$({call} 2>&1)" """))
        (complaint,) = scenario.new_outputs()
        assert complaint.startswith("nc: socket")
        with pytest.raises(BlockingIOError):
            listener.accept()
