"""`kubectl glassbox`, with nothing but a kubeconfig."""

import json

import pytest
from harness import plugin
from harness.process import run
from harness.scenario import ECHO


@pytest.fixture
def kubectl_glassbox(site, tmp_path):
    path = plugin.install(tmp_path)

    def use(*arguments, env=None, **options):
        command = ["kubectl", "glassbox", "-n", site.kubectl.name, *arguments]
        return run(*command, env={"PATH": path} | (env or {}), **options)

    return use


def test_an_administrator_looks_and_plans(site, scenario, kubectl_glassbox, tmp_path):
    (run_id,) = scenario.hold().spans
    said = kubectl_glassbox("explain", run_id).stdout
    assert f"kubectl glassbox -n {site.kubectl.name} replay plan {scenario.quarantine}" in said

    (fixes := tmp_path / "fixes.json").write_text(json.dumps(scenario.corrections()))
    flags = [f"--corrections={fixes}", f"--image={site.image('shell')}"]
    plan = kubectl_glassbox("replay", "plan", scenario.quarantine, *flags, "--", "sh", "-c", ECHO)
    assert json.loads(plan.stdout)["agent"] == scenario.agent


def test_a_viewer_looks_with_the_token_and_cannot_enter_the_pod(site, kubectl_glassbox):
    site.kubectl("create", "rolebinding", "vic", "--role=glassbox-viewer", "--user=vic")
    token = {"GLASSBOX_API_TOKEN": site.api.token}

    assert "held" in kubectl_glassbox("status", "--as=vic", env=token).stdout
    assert "set GLASSBOX_API_TOKEN" in kubectl_glassbox("status", "--as=vic", status=2).stderr
    assert "Forbidden" in kubectl_glassbox("refusals", "--as=vic", env=token, status=1).stderr
