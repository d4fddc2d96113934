"""Whichever pod receives spans takes gRPC, and is given the configuration file."""

import json
from pathlib import PurePosixPath

import pytest
import yaml
from rendering import PRODUCTION, TRIAL, container, named, pods, refusal, render, volume_at

RECEIVERS = [(TRIAL, "glassbox-trial"), (PRODUCTION, "glassbox-receiver")]


def config(effect):
    return {"agents": {"support": {"tools": {"refund": {"effect": effect}}}}}


def with_config(options, value):
    return render(*options, f"--set-json=config={json.dumps(value)}")


@pytest.mark.parametrize(("options", "name"), RECEIVERS)
def test_the_service_leads_to_the_grpc_port(options, name):
    release = render(*options)
    service = named(release, "Service", "glassbox-receiver")["spec"]
    (target,) = (port["targetPort"] for port in service["ports"] if port["port"] == 4317)
    assert {"name": target, "containerPort": 4317} in container(pods(release)[name])["ports"]


@pytest.mark.parametrize(("options", "name"), RECEIVERS)
def test_the_configuration_is_where_the_flag_says(options, name):
    release = with_config(options, config("IRREVERSIBLE"))
    pod = pods(release)[name]
    arguments = container(pod)["args"]
    path = PurePosixPath(arguments[arguments.index("--config") + 1])
    files = named(release, "ConfigMap", volume_at(pod, path.parent)["configMap"]["name"])["data"]
    assert yaml.safe_load(files[path.name]) == config("IRREVERSIBLE")


@pytest.mark.parametrize(("options", "name"), RECEIVERS)
def test_a_new_configuration_rolls_the_pod(options, name):
    before, after = (
        named(with_config(options, config(effect)), "Deployment", name)["spec"]["template"]
        for effect in ("READ_ONLY", "IRREVERSIBLE")
    )
    assert before != after


def test_an_unknown_section_is_refused():
    assert "databses" in refusal(*TRIAL, "--set-json=config.databses=[]")
