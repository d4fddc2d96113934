"""What the console and `kubectl glassbox` need of the chart."""

import pytest
from rendering import EVERYTHING, PRODUCTION, TRIAL, command_line, named, pods, render, variables


def test_the_console_has_a_service_only_behind_a_token():
    closed, exposed = render(*PRODUCTION), render(*EVERYTHING)

    assert "--api-bind 127.0.0.1" in command_line(pods(closed)["glassbox-operator"])
    assert "glassbox-api" not in [item["metadata"]["name"] for item in closed]
    assert named(exposed, "Service", "glassbox-api")["spec"]["ports"][0]["port"] == 8788
    settings = variables(pods(exposed)["glassbox-operator"])
    assert settings["GLASSBOX_API_TOKEN"] == ("api", "token")
    assert settings["DATAHUB_UI_URL"] == "https://datahub.example"


@pytest.mark.parametrize(("options", "component"), [(TRIAL, "trial"), (PRODUCTION, "operator")])
def test_the_pod_that_serves_it_has_the_labels_that_the_plugin_looks_for(options, component):
    deployment = named(render(*options), "Deployment", f"glassbox-{component}")

    labels = deployment["spec"]["template"]["metadata"]["labels"]
    assert labels["app.kubernetes.io/name"] == "glassbox"
    assert labels["app.kubernetes.io/component"] == component
