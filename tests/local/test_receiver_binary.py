"""`glassbox-otlp-receiver`, on both databases, with the settings that the manual gives."""

import json
import os
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest
from datahub.metadata import schema_classes as model
from harness import spans
from harness.clients import Catalog, Client, catalog_server, document_urn
from harness.postgres import Database
from harness.process import BIN, Server, new_key, run
from harness.scenario import Scenario

RECEIVER = BIN / "glassbox-otlp-receiver"
KEY_ID = "glassbox-prod-2026-08"
SERVE = [
    *(RECEIVER, "serve"),
    *("--signing-key-id", KEY_ID),
    *("--environment", "PROD"),
    *("--output-kind", "agent-decision"),
    *("--output-mime-type", "application/json"),
]
KEY, TOKEN = "GLASSBOX_RECEIPT_SIGNING_KEY", "GLASSBOX_OTLP_BEARER_TOKEN"
DSN = "GLASSBOX_STATE_POSTGRES_DSN"

on_both = pytest.mark.parametrize("database", ["postgres", "sqlite"])


class Intake:
    """A catalog and a receiver, with as much of a site as a scenario needs in order to decide."""

    def __init__(self, directory, state, stack):
        self.values, policy = directory, directory / "trusted-signers.json"
        catalog_token = secrets.token_hex()
        server = catalog_server(directory, env={"GLASSBOX_CATALOG_TOKEN": catalog_token})
        self.catalog_server = stack.enter_context(server)
        self.catalog = Catalog(server.url, catalog_token)
        self.env = state | {
            KEY: new_key(KEY_ID, policy).read_text().strip(),
            TOKEN: secrets.token_hex(),
            "GLASSBOX_SIGNER_TRUST_POLICY_PATH": policy,
            "DATAHUB_GMS_TOKEN": catalog_token,
            "DATAHUB_GMS_URL": server.url,
        }
        self.server = stack.enter_context(self.serve(directory / "receiver.log"))
        self.receiver = Client(self.server.url, self.env[TOKEN])

    def serve(self, log, *flags, wrapper=(), **changes):
        ports = {"--port": "the OTLP receiver"}
        return Server([*wrapper, *SERVE, *flags], ports, log, self.env | changes)

    def send(self, *runs):
        return spans.export(self.receiver, list(runs))

    def drain(self, limit=100, status=0, **changes):
        result = run(RECEIVER, "drain", "--limit", limit, env=self.env | changes, status=status)
        return json.loads(result.stdout)

    def published(self):
        """The properties of each Document, by run."""
        documents = self.catalog.entities("document").values()
        properties = [it["documentInfo"]["value"]["customProperties"] for it in documents]
        return {it["glassbox.run_id"]: it for it in properties}


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def site(database, tmp_path):
    with ExitStack() as stack:
        if database == "postgres":
            own = stack.enter_context(Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]))
            yield Intake(tmp_path, {DSN: own.dsn}, stack)
        else:
            yield Intake(tmp_path, {"GLASSBOX_DATA_DIR": tmp_path / "state"}, stack)


@pytest.fixture
def scenario(site):
    return Scenario(site).ingest()


@on_both
def test_a_200_means_that_nothing_is_left_to_do(site, scenario):
    scenario.decide(runs=3)
    site.server.kill()

    assert site.published().keys() == scenario.spans.keys()
    assert site.drain() == {"published": 0, "failed": 0, "remaining": 0, "errors": []}


@on_both
def test_drain_publishes_receipts_that_were_registered_in_an_outage(site, scenario):
    # The receiver now knows the dataset, so it can sign without the catalog.
    scenario.decide()
    site.catalog_server.kill()
    response = site.send(*(scenario.new_run() for _ in range(3)))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    site.server.stop()

    failed = site.drain(status=1)
    assert (failed["published"], failed["remaining"]) == (0, 3)
    assert "DataHub is unavailable" in failed["errors"][0]

    site.catalog_server.start()
    first = site.drain(limit=2, **{KEY: ""})
    assert (first["published"], first["remaining"], len(site.published())) == (2, 1, 3)
    assert site.drain(**{KEY: ""})["published"] == 1
    assert site.published().keys() == scenario.spans.keys()


@on_both
def test_drain_signs_and_publishes_a_run_that_was_only_staged(site, scenario):
    site.catalog_server.kill()
    assert site.send(scenario.new_run()).status_code == 503
    site.server.kill()
    site.catalog_server.start()

    assert KEY in site.drain(status=1, **{KEY: ""})["errors"][0]
    assert site.published() == {}
    assert site.drain()["published"] == 1
    assert site.published().keys() == scenario.spans.keys()


@on_both
def test_a_completed_redelivery_reads_and_does_not_write(site, scenario):
    (span,) = scenario.decide().spans.values()
    reads, writes = site.catalog.reads(), site.catalog.writes()

    assert site.send(span).status_code == 200
    assert site.catalog.reads() > reads
    assert site.catalog.writes() == writes

    site.catalog_server.kill()
    assert site.send(span).status_code == 503


@on_both
def test_a_redelivery_repairs_drift(site, scenario):
    (span,) = scenario.decide().spans.values()
    (properties,) = site.published().values()
    receipt = properties["glassbox.receipt_id"]
    sealed = site.catalog.document(receipt)["documentInfo"]["value"]
    edited = model.DocumentInfoClass.from_obj(sealed | {"title": "Edited"})
    site.catalog.emit(document_urn(receipt), edited)
    assert site.catalog.document(receipt)["documentInfo"]["value"] != sealed

    assert site.send(span).status_code == 200
    assert site.catalog.document(receipt)["documentInfo"]["value"] == sealed


@pytest.mark.parametrize("token", [None, "wrong"])
def test_spans_without_the_token_are_refused(site, scenario, token):
    response = spans.export(Client(site.receiver.url, token), [scenario.new_run()])

    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert site.drain()["published"] == 0
    assert site.published() == {}


def test_a_bad_run_is_refused_alone_and_with_its_reason(site, scenario):
    good, bad = scenario.new_run(), scenario.new_run() | {"droppedEventsCount": 1}
    response = site.send(good, bad)

    assert response.status_code == 200
    assert "dropped" in response.json()["partialSuccess"]["errorMessage"].lower()
    assert list(site.published()) == list(scenario.spans)[:1]


def test_listening_beyond_loopback_needs_a_token_or_the_override(site, tmp_path):
    # A network of its own, so that nothing is exposed.
    alone, everywhere = ["unshare", "--map-root-user", "--net"], "--bind=0.0.0.0"
    no_token = {TOKEN: ""}
    refused = run(*alone, *SERVE, everywhere, env=site.env | no_token, status=2)
    assert TOKEN in refused.stderr

    for flags, changes in [([], {}), (["--allow-unauthenticated-remote"], no_token)]:
        with site.serve(tmp_path / "log", everywhere, *flags, wrapper=alone, **changes) as server:
            assert server.url.startswith("http://0.0.0.0:")


def test_no_secret_is_in_the_process_listing_the_help_or_the_log(site, scenario):
    scenario.decide()
    listing = Path(f"/proc/{site.server.process.pid}/cmdline").read_text()
    shown = listing + run(*SERVE, "--help", env=site.env).stdout + site.server.log.read_text()

    assert KEY_ID in listing
    for name in (KEY, TOKEN, "DATAHUB_GMS_TOKEN"):
        assert site.env[name] not in shown


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        (KEY, "hunter2"),
        (KEY, "hunter2".ljust(43, "A")),
        (DSN, "hunter2"),
        (DSN, "postgresql://glassbox:hunter2@127.0.0.1:port/state"),
    ],
    ids=["malformed key", "untrusted key", "no URL", "malformed URL"],
)
def test_an_unusable_secret_is_not_repeated_in_the_error(site, variable, value):
    env = site.env | {variable: value}
    if variable == DSN:
        del env["GLASSBOX_DATA_DIR"]
    refused = run(*SERVE, "--port=0", env=env, status=2, timeout=60)

    assert refused.stderr.startswith("error: ")
    assert "hunter2" not in refused.stdout + refused.stderr
