"""In every mode, the release holds no secret and no more power than it needs."""

import pytest
from rendering import MODES, command_line, container, named, of_kind, pods, render, variables

READ = {"get", "list", "watch"}


@pytest.fixture(scope="module", params=MODES)
def release(request):
    return render(*MODES[request.param])


@pytest.fixture
def replay_namespace(release):
    (namespace,) = of_kind(release, "Namespace")
    return namespace["metadata"]["name"]


def grants(role):
    result = {}
    for rule in role["rules"]:
        if rule.get("resourceNames") == ["glassbox-values"]:
            assert (rule["resources"], rule["verbs"]) == (["secrets"], ["get", "patch"])
            continue
        for group in rule["apiGroups"]:
            for resource in rule["resources"]:
                result.setdefault((group, resource), set()).update(rule["verbs"])
    return result


def test_the_roles_grant_exactly_this(release, replay_namespace):
    roles = {
        (role["metadata"]["namespace"], role["metadata"]["name"]): grants(role)
        for role in of_kind(release, "Role")
    }
    assert roles == {
        ("recall", "glassbox-operator"): {
            ("glassbox.dev", "campaigns"): READ | {"create", "delete"},
            ("glassbox.dev", "quarantines"): READ | {"create", "delete"},
            ("glassbox.dev", "replayapprovals"): READ,
            ("glassbox.dev", "campaigns/status"): {"patch"},
            ("glassbox.dev", "quarantines/status"): {"patch"},
            ("glassbox.dev", "replayapprovals/status"): {"patch"},
            ("coordination.k8s.io", "leases"): {"create", "get", "patch"},
            ("events.k8s.io", "events"): {"create", "patch"},
        },
        (replay_namespace, "glassbox-operator"): {
            ("", "pods"): READ | {"create", "delete", "deletecollection"},
            ("", "pods/exec"): {"get", "create"},
        },
        ("recall", "glassbox-viewer"): {
            ("glassbox.dev", "campaigns"): READ,
            ("glassbox.dev", "quarantines"): READ,
            ("glassbox.dev", "replayapprovals"): READ,
            ("", "pods"): {"get", "list"},
            ("", "pods/portforward"): {"get", "create"},
        },
        ("recall", "glassbox-approver"): {
            ("glassbox.dev", "campaigns"): READ,
            ("glassbox.dev", "quarantines"): READ | {"patch"},
            ("glassbox.dev", "replayapprovals"): READ | {"create", "patch"},
        },
    }


def test_only_the_operator_is_bound_and_never_cluster_wide(release, replay_namespace):
    assert of_kind(release, "ClusterRole", "ClusterRoleBinding") == []
    bindings = of_kind(release, "RoleBinding")
    assert {item["metadata"]["namespace"] for item in bindings} == {"recall", replay_namespace}
    for binding in bindings:
        assert binding["roleRef"]["kind"] == "Role"
        assert binding["roleRef"]["name"] == "glassbox-operator"
        assert binding["subjects"] == [
            {"kind": "ServiceAccount", "name": "glassbox-operator", "namespace": "recall"}
        ]


def test_only_the_reconciling_pod_gets_a_kubernetes_token(release):
    for name, pod in pods(release).items():
        if name in {"glassbox-operator", "glassbox-trial"}:
            assert pod["serviceAccountName"] == "glassbox-operator"
        else:
            assert pod["automountServiceAccountToken"] is False


def test_secrets_arrive_only_by_reference(release):
    assert not any({"data", "stringData"} & set(it) for it in of_kind(release, "Secret"))
    for pod in pods(release).values():
        # Kubernetes would expand $(NAME) into the arguments, which any process can read.
        assert "$(" not in command_line(pod)
        for name, source in variables(pod).items():
            assert isinstance(source, tuple) == name.endswith(
                ("_DSN", "_KEY", "_LOGIN", "_SECRET", "_TOKEN")
            )


def test_every_pod_is_hardened(release):
    for pod in pods(release).values():
        assert pod["securityContext"]["runAsNonRoot"] is True
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container(pod)["resources"]["limits"]["memory"]
        assert container(pod)["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_replay_namespace_is_restricted_closed_and_otherwise_empty(release, replay_namespace):
    labels = named(release, "Namespace", replay_namespace)["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"

    inside = [item for item in release if item["metadata"].get("namespace") == replay_namespace]
    assert sorted(item["kind"] for item in inside) == ["NetworkPolicy", "Role", "RoleBinding"]
    assert named(inside, "NetworkPolicy", "deny-all")["spec"] == {
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
    }
