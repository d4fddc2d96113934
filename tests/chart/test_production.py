"""The production workloads start the binaries as those expect."""

from pathlib import PurePosixPath

import pytest
from rendering import (
    EVERYTHING,
    PRODUCTION,
    command_line,
    container,
    named,
    of_kind,
    pods,
    render,
    variables,
    volume_at,
)


@pytest.fixture(scope="module")
def least():
    return render(*PRODUCTION)


@pytest.fixture(scope="module")
def most():
    return render(*EVERYTHING)


def test_migrations_run_first_and_hold_only_the_dsn(most):
    hook = named(most, "Job", "glassbox-migrate")["metadata"]["annotations"]["helm.sh/hook"]
    assert hook == "pre-install,pre-upgrade"
    pod = pods(most)["glassbox-migrate"]
    assert command_line(pod) == "glassbox migrate"
    assert variables(pod) == {
        "RUST_LOG": "info",
        "GLASSBOX_LOG_FORMAT": "text",
        "GLASSBOX_STATE_POSTGRES_DSN": ("database", "dsn"),
    }


def test_the_receiver_listens_behind_a_token(least):
    pod = pods(least)["glassbox-receiver"]
    assert command_line(pod) == (
        "glassbox-otlp-receiver serve --bind 0.0.0.0 --port 4318 --signing-key-id receipts-1"
        " --environment PROD --output-kind agent-decision --output-mime-type application/json"
    )
    assert variables(pod)["GLASSBOX_OTLP_BEARER_TOKEN"] == ("otlp", "token")


def test_by_default_the_api_stays_on_loopback(least):
    assert command_line(pods(least)["glassbox-operator"]) == (
        "glassbox-operator --bind 0.0.0.0 --port 8081 --namespace recall"
        " --replay-namespace recall-replay --launcher-image glassbox:0.2.0"
        " --signing-key-id receipts-1 --kafka-bootstrap-servers kafka:9092"
        " --pipeline-name glassbox --versioned-topic MetadataChangeLog_Versioned_v1"
        " --timeseries-topic MetadataChangeLog_Timeseries_v1"
        " --api-bind 127.0.0.1 --api-port 8788"
    )
    assert [item["metadata"]["name"] for item in of_kind(least, "Service")] == ["glassbox-receiver"]


def test_a_token_opens_the_api(most):
    pod = pods(most)["glassbox-operator"]
    assert "--api-bind 0.0.0.0" in command_line(pod)
    assert variables(pod)["GLASSBOX_API_TOKEN"] == ("api", "token")
    selector = named(most, "Service", "glassbox-api")["spec"]["selector"]
    assert selector["app.kubernetes.io/component"] == "operator"


def test_options_reach_the_operator(most):
    pod = pods(most)["glassbox-operator"]
    for arguments in (
        "--replay-namespace sandbox",
        "--replay-pull-secret first --replay-pull-secret second",
        "--kafka-properties /etc/glassbox/kafka/kafka.properties",
        "--schema-registry-url http://schemas:8081",
        "--owner-webhook-url https://owners.example/hook",
    ):
        assert arguments in command_line(pod)
    assert variables(pod)["DATAHUB_GMS_TOKEN"] == ("datahub", "token")
    assert variables(pod)["GLASSBOX_OWNER_WEBHOOK_SECRET"] == ("webhook", "secret")
    assert variables(pod)["GLASSBOX_SCHEMA_REGISTRY_LOGIN"] == ("schemas", "login")
    assert volume_at(pod, "/etc/glassbox/kafka") == {"secret": {"secretName": "kafka"}}


def test_pgqueue_can_take_the_place_of_kafka():
    objects = render(*PRODUCTION, "--set=kafka.bootstrapServers=,pgQueue.dsnSecret.name=queue")
    pod = pods(objects)["glassbox-operator"]
    assert (
        "receipts-1 --pgqueue --pgqueue-schema queue --pgqueue-table-prefix metadata_queue"
        " --pipeline-name glassbox"
    ) in command_line(pod)
    assert variables(pod)["GLASSBOX_PGQUEUE_DSN"] == ("queue", "dsn")


def test_the_actions_intake_has_a_token_and_a_service():
    objects = render(*PRODUCTION, "--set=kafka.bootstrapServers=,actions.tokenSecret.name=intake")
    pod = pods(objects)["glassbox-operator"]
    assert "receipts-1 --actions-listen 0.0.0.0:8789 --api-bind" in command_line(pod)
    assert variables(pod)["GLASSBOX_INTAKE_TOKEN"] == ("intake", "token")
    (port,) = named(objects, "Service", "glassbox-intake")["spec"]["ports"]
    assert {"name": port["targetPort"], "containerPort": 8789} in container(pod)["ports"]


def test_a_digest_pins_the_launcher_too(most):
    pod = pods(most)["glassbox-operator"]
    image = container(pod)["image"]
    assert image.startswith("images.example/glassbox@sha256:")
    assert f"--launcher-image {image} " in command_line(pod)


def test_without_a_value_store_the_operator_has_one_secret(least, most):
    assert variables(pods(least)["glassbox-operator"])["GLASSBOX_VALUE_STORE"] == (
        "secret://glassbox-values"
    )
    assert [secret["metadata"]["name"] for secret in of_kind(least, "Secret")] == [
        "glassbox-values"
    ]
    assert of_kind(most, "Secret") == []
    pod = pods(most)["glassbox-operator"]
    volume = volume_at(pod, variables(pod)["GLASSBOX_VALUE_STORE"])
    assert volume == {"persistentVolumeClaim": {"claimName": "values"}}


@pytest.mark.parametrize(
    ("workload", "role", "config_map", "key"),
    [
        ("glassbox-receiver", "SIGNER", "glassbox-signers", "policy.json"),
        ("glassbox-operator", "SIGNER", "glassbox-signers", "policy.json"),
        ("glassbox-operator", "APPROVER", "approvers", "keys.json"),
    ],
)
def test_a_trust_policy_is_where_its_variable_says(least, workload, role, config_map, key):
    pod = pods(least)[workload]
    path = PurePosixPath(variables(pod)[f"GLASSBOX_{role}_TRUST_POLICY_PATH"])
    assert volume_at(pod, path.parent) == {
        "configMap": {"name": config_map, "items": [{"key": key, "path": path.name}]}
    }


def test_a_new_signer_policy_arrives_unchanged_and_restarts_nothing(least, tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text('{\n  "policy_id": "caf\\u00e9 {{ .Release.Name }}"\n}\n')
    changed = render(*PRODUCTION, f"--set-file=trust.signers.policy={policy}")

    data = named(changed, "ConfigMap", "glassbox-signers")["data"]
    assert data == {"policy.json": policy.read_text()}
    for name in ("glassbox-receiver", "glassbox-operator"):
        before, after = (named(item, "Deployment", name)["spec"] for item in (least, changed))
        assert before["template"] == after["template"]
