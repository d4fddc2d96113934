"""Renders the chart with `helm template`, and finds things in the result."""

import subprocess
from pathlib import Path

import yaml

HERE = Path(__file__).parent
CHART = HERE.parents[1] / "charts" / "glassbox"

TRIAL = ("--set=trial.enabled=true",)
PRODUCTION = (f"--values={HERE / 'production.yaml'}",)
EVERYTHING = (*PRODUCTION, f"--values={HERE / 'everything.yaml'}")
MODES = {"trial": TRIAL, "production": PRODUCTION, "everything": EVERYTHING}


def helm_template(*options):
    command = ["helm", "template", "glassbox", CHART, "--namespace=recall", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def render(*options):
    """The release's objects."""
    result = helm_template(*options)
    assert result.returncode == 0, result.stderr
    return [document for document in yaml.safe_load_all(result.stdout) if document]


def refusal(*options):
    """What Helm says when it refuses the values."""
    result = helm_template(*options)
    assert result.returncode != 0, "the values were accepted"
    return result.stderr


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def named(objects, kind, name):
    (match,) = (item for item in of_kind(objects, kind) if item["metadata"]["name"] == name)
    return match


def pods(objects):
    """The spec of each workload's pod, by the workload's name."""
    workloads = of_kind(objects, "Deployment", "Job")
    return {item["metadata"]["name"]: item["spec"]["template"]["spec"] for item in workloads}


def container(pod):
    (only,) = pod["containers"]
    return only


def command_line(pod):
    return " ".join(container(pod)["command"] + container(pod).get("args", []))


def variables(pod):
    """Each variable's value or field, or the (Secret, key) that it comes from."""

    def source(variable):
        if "value" in variable:
            return variable["value"]
        if "fieldRef" in variable["valueFrom"]:
            return variable["valueFrom"]["fieldRef"]["fieldPath"]
        reference = variable["valueFrom"]["secretKeyRef"]
        return reference["name"], reference["key"]

    return {variable["name"]: source(variable) for variable in container(pod)["env"]}


def volume_at(pod, path):
    """The source of the volume that is mounted, whole, at the path."""
    (mount,) = (item for item in container(pod)["volumeMounts"] if item["mountPath"] == str(path))
    assert "subPath" not in mount
    (volume,) = (item for item in pod["volumes"] if item["name"] == mount["name"])
    return {key: value for key, value in volume.items() if key != "name"}
