"""TLS, database roles and keys."""

import pytest
from rendering import (
    HERE,
    PRODUCTION,
    command_line,
    container,
    named,
    pods,
    render,
    variables,
    volume_at,
)

DSN = "GLASSBOX_STATE_POSTGRES_DSN"
servers = pytest.mark.parametrize("name", ["glassbox-receiver", "glassbox-operator"])


@pytest.fixture(scope="module")
def guarded():
    return render(*PRODUCTION, f"--values={HERE / 'access.yaml'}")


def test_only_the_migration_connects_as_the_owner(guarded):
    found = {name: variables(pod).get(DSN) for name, pod in pods(guarded).items()}
    assert found == {
        "glassbox-migrate": ("database", "dsn"),
        "glassbox-operator": ("roles", "operator-dsn"),
        "glassbox-receiver": ("roles", "receiver-dsn"),
    }
    operator = variables(pods(guarded)["glassbox-operator"])
    assert operator["GLASSBOX_FORENSICS_POSTGRES_DSN"] == ("roles", "forensics-dsn")
    assert command_line(pods(guarded)["glassbox-migrate"]) == (
        "glassbox migrate --forensics-role=reader --operator-role=control --receiver-role=ingest"
    )


@servers
def test_the_certificate_and_the_signing_key_can_be_replaced_in_place(guarded, name):
    pod = pods(guarded)[name]
    assert "--tls-cert-file=/etc/glassbox/tls/tls.crt" in command_line(pod)
    assert volume_at(pod, "/etc/glassbox/tls") == {"secret": {"secretName": "certificate"}}

    assert "--signing-key-id" not in command_line(pod)
    assert variables(pod)["GLASSBOX_RECEIPT_SIGNING_KEY_FILE"] == "/etc/glassbox/signing/key"
    only_the_key = {"secretName": "signing", "items": [{"key": "signing-key", "path": "key"}]}
    assert volume_at(pod, "/etc/glassbox/signing") == {"secret": only_the_key}


def test_every_pod_trusts_the_private_authority(guarded):
    for pod in pods(guarded).values():
        assert variables(pod)["SSL_CERT_DIR"] == "/etc/ssl/certs:/etc/glassbox/ca"
        assert volume_at(pod, "/etc/glassbox/ca") == {"configMap": {"name": "authorities"}}


def test_probes_and_services_follow_the_scheme(guarded):
    for name, scheme in [("glassbox-receiver", "HTTPS"), ("glassbox-operator", "HTTP")]:
        assert container(pods(guarded)[name])["readinessProbe"]["httpGet"]["scheme"] == scheme
    ports = named(guarded, "Service", "glassbox-receiver")["spec"]["ports"]
    assert {port["appProtocol"] for port in ports} == {"https"}
    tested = command_line(named(guarded, "Pod", "glassbox-test")["spec"])
    assert tested == "glassbox ready https://glassbox-receiver.recall.svc:4318"


def test_keys_stand_in_for_the_token_and_limits_reach_the_receiver(guarded):
    pod = pods(guarded)["glassbox-receiver"]
    assert "GLASSBOX_OTLP_BEARER_TOKEN" not in variables(pod)
    assert volume_at(pod, "/etc/glassbox/ingestion")["configMap"]["name"] == "teams"
    flags = "--ingestion-keys=/etc/glassbox/ingestion/keys.json --max-memory-bytes=536870912"
    assert command_line(pod).endswith(flags)
