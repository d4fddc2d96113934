"""What `kubectl glassbox` asks of kubectl, which a script stands for. tests/e2e has a real one."""

import json

import pytest
from harness import plugin
from harness.process import run

KUBECTL = """#!/usr/bin/env bash
echo "$*" >>"$HERE/asked"
case "$*" in
  *--all-namespaces=false*) echo '{"items": []}' ;;
  *"get pods"*) cat "$HERE/pods.json" ;;
  *"get secret"*) [[ -n $SECRET ]] || { echo Forbidden >&2; exit 1; }; echo "$SECRET" ;;
  *port-forward*) echo "Forwarding from ${API#http://} -> 8788"; exec sleep 300 ;;
  *exec*) cat; exit 1 ;;
esac
"""


@pytest.fixture
def laptop(recall, tmp_path):
    api, path = recall.site.api, plugin.install(tmp_path)
    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o755)
    reference = {"secretKeyRef": {"name": "api", "key": "token"}}
    env = [{"name": "GLASSBOX_API_TOKEN", "valueFrom": reference}] if api.token else []

    def use(*arguments, namespaces=("recall",), secret=api.token or "", args=(), **options):
        """Its result, and what it asked of kubectl."""
        spec = {"containers": [{"env": env, "args": args}]}
        pods = [{"metadata": {"name": "op", "namespace": it}, "spec": spec} for it in namespaces]
        (tmp_path / "pods.json").write_text(json.dumps({"items": pods}))
        (tmp_path / "asked").write_text("")
        variables = {"PATH": path, "HERE": tmp_path, "API": api.url, "SECRET": secret}
        result = run(tmp_path / "kubectl-glassbox", *arguments, env=variables, **options)
        return result, (tmp_path / "asked").read_text().splitlines()

    return use


def test_looking_goes_through_a_forwarded_port(recall, laptop):
    result, asked = laptop("--context", "prod", "status", recall.runs[2], "--as=ana")

    assert result.stdout.startswith("STALE")
    assert all(line.startswith("--context prod --as=ana") for line in asked)
    assert any("--namespace=recall port-forward --address=127.0.0.1 op" in line for line in asked)
    if recall.site.api.token:
        assert "set GLASSBOX_API_TOKEN" in laptop("status", secret="", status=2)[0].stderr


def test_looking_runs_in_a_pod_that_serves_tls(laptop):
    _, asked = laptop("status", args=["--tls-cert-file=tls.crt"], status=1)

    assert asked[-1].endswith("op -- glassbox status")


def test_planning_runs_in_the_pod_on_a_file_that_is_here(laptop, tmp_path):
    (fixes := tmp_path / "fixes.json").write_text("[]")
    plan, rest = "replay plan q --corrections", f"--image sha256:{'0' * 64} -- agent -n 1"

    result, asked = laptop(*plan.split(), fixes, *rest.split(), status=1)

    assert asked[-1].endswith(f"op -- glassbox {plan} - {rest}")
    assert result.stdout == "[]"


def test_offline_commands_ask_nothing_of_the_cluster(recall, laptop):
    receipt = recall.site.api.receipt(recall.held[0]).text

    result, asked = laptop("-n", "recall", "verify", "-", stdin=receipt)

    assert (result.stdout.split()[0], asked) == ("VALID", [])


def test_no_installation_or_several_is_explained(laptop):
    for namespaces, advice in [([], "name its namespace with -n"), ("ab", "runs in a and b")]:
        assert advice in laptop("status", namespaces=namespaces, status=2)[0].stderr
