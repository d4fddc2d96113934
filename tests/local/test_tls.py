"""Real handshakes under a private CA: to each listener, to DataHub and to PostgreSQL."""

import re
import socket

import pytest
import requests
from harness import spans
from harness.authority import Authority
from harness.clients import catalog_server
from harness.outpost import SERVE, accepted, decision, send
from harness.postgres import tls_only_server
from harness.process import eventually, glassbox, run

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ca")


@pytest.fixture
def tls(authority, tmp_path):
    """A server's flags."""
    certificate, key = authority.issue(tmp_path)
    return [f"--tls-cert-file={certificate}", f"--tls-key-file={key}"]


def is_vouched_for(url, authority):
    try:
        return requests.get(f"{url}/healthz", verify=authority.certificate, timeout=60).ok
    except requests.exceptions.SSLError:
        return False


def test_otlp_is_served_over_tls_and_no_other_way(outpost, authority, tls):
    server = outpost.receiver(*tls)
    runs = {"schemaUrl": spans.SCHEMA_URL, "spans": [decision("pricer", "secure")]}
    body = {"resourceSpans": [{"scopeSpans": [runs]}]}
    url = f"{server.url}/v1/traces"
    assert accepted(requests.post(url, json=body, verify=authority.certificate, timeout=60))
    with pytest.raises(requests.ConnectionError):
        requests.post(url.replace("https", "http"), json=body, timeout=60)

    curl = ["curl", "--silent", "--noproxy", "*", "--http2", "--cacert", authority.certificate]
    curl += ["--dump-header", "-", "--header", "content-type: application/grpc"]
    answer = run(
        *curl, "--data-binary", "@-", server.urls["OTLP over gRPC"] + EXPORT, stdin=bytes(5)
    )
    assert answer.stdout.startswith(b"HTTP/2 200")
    assert b"grpc-status: 0" in answer.stdout


def test_the_api_and_the_intake_are_served_over_tls(outpost, authority, tls):
    server, session = outpost.control(*tls, GLASSBOX_API_TOKEN="token"), requests.Session()
    session.verify, session.trust_env = str(authority.certificate), False

    bearer = {"authorization": "Bearer token"}
    assert session.get(f"{server.url}/api/v1/receipts", headers=bearer).json()["items"] == []

    announced = r"the event intake listens on (https\S+)"
    intake = eventually(lambda: re.search(announced, server.log.read_text()), "the intake")[1]
    assert session.post(f"{intake}/v1/events", json={"position": "1", "event": None}).ok


def test_a_certificate_is_renewed_without_a_restart(outpost, authority, tls, tmp_path):
    server, successor = outpost.receiver(*tls), Authority(tmp_path / "successor")
    assert not is_vouched_for(server.url, successor)

    certificate, key = successor.issue(tmp_path / "successor")
    key.replace(tmp_path / key.name)
    eventually(
        lambda: is_vouched_for(server.url, authority) and "stays in use" in server.log.read_text(),
        "half a renewal to be ignored",
    )
    assert "cannot use" in run(*SERVE, *tls, "--port=0", env=outpost.env, status=2).stderr

    saved = "\ufeff" + certificate.read_text().replace("\n", " \r\n")
    (tmp_path / certificate.name).write_text(saved)
    eventually(lambda: is_vouched_for(server.url, successor), "the new certificate")


def test_a_handshake_that_never_ends_holds_up_no_other(outpost, authority, tls):
    server = outpost.receiver(*tls, "--max-connections=4")
    address = ("127.0.0.1", int(server.url.rpartition(":")[2]))
    for _ in range(10):
        outpost.enter_context(socket.create_connection(address)).sendall(b"\x16\x03")
    assert is_vouched_for(server.url, authority)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_datahub_is_believed_only_under_its_ca(outpost, authority, tls, tmp_path, variable):
    (tmp_path / "secure").mkdir()
    url = outpost.enter_context(catalog_server(tmp_path / "secure", *tls)).url
    run_ = decision("pricer", "secure")

    refusal = send(outpost.receiver(DATAHUB_GMS_URL=url), run_)
    assert refusal.status_code == 503
    assert "UnknownIssuer" in refusal.text

    roots = {
        "SSL_CERT_FILE": authority.certificate,
        "SSL_CERT_DIR": f"/etc/ssl/certs:{authority.trusted}",
    }
    assert accepted(
        send(outpost.receiver(DATAHUB_GMS_URL=url, **{variable: roots[variable]}), run_)
    )


@pytest.fixture
def postgres(authority):
    with tls_only_server(authority, "127.0.0.1") as dsn:
        yield dsn


def test_postgres_is_believed_only_under_its_ca_and_its_name(authority, postgres):
    def migrate(settings, host="127.0.0.1", status=0, **env):
        dsn = f"{postgres.replace('127.0.0.1', host)}?{settings}"
        return glassbox("migrate", env=env | {"GLASSBOX_STATE_POSTGRES_DSN": dsn}, status=status)

    verified = f"sslmode=verify-full&sslrootcert={authority.certificate}"
    migrate(verified)
    migrate("sslmode=verify-full", SSL_CERT_DIR=f"/etc/ssl/certs:{authority.trusted}")
    assert "UnknownIssuer" in migrate("sslmode=verify-full", status=2).stderr
    assert "not valid for name" in migrate(verified, host="localhost", status=2).stderr
    assert "no encryption" in migrate("sslmode=disable", status=2).stderr
