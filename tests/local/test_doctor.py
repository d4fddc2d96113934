"""`glassbox doctor`: all is well with a sound installation, and each check can fail."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import yaml
from harness.clients import Catalog, catalog_server
from harness.doctor import findings, troubles
from harness.postgres import Database, query
from harness.process import BIN, edit_json, eventually, glassbox, new_key
from harness.tap import Tap

STATIC = f"--launcher={BIN / 'static' / 'glassbox-launcher'}"


def answer(status, body):
    return SimpleNamespace(status_code=status, content=json.dumps(body).encode())


class Flawed(Tap):
    """The catalog, but for the requests that hold each of `words`, which `flaw` deals with."""

    def __init__(self, upstream, words, flaw):
        super().__init__("127.0.0.1", upstream)
        self.words, self.flaw = words, flaw

    def forward(self, method, url, headers, body):
        def onward(body=body):
            return Tap.forward(self, method, url, {"Content-Type": "application/json"}, body)

        request = f"{method} {url} {body.decode()}"
        return self.flaw(onward, body) if all(word in request for word in self.words) else onward()


def says(status, body=()):
    return lambda *_: answer(status, body)


def rewrites_request(old, new):
    return lambda onward, body: onward(body.replace(old, new))


def rewrites_answer(old, new):
    def flaw(onward, _):
        real = onward()
        return SimpleNamespace(status_code=real.status_code, content=real.content.replace(old, new))

    return flaw


def keeps_part_of_a_refused_batch(onward, body):
    onward(json.dumps(json.loads(body)[-1:]).encode())
    return onward()


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with catalog_server(tmp_path_factory.mktemp("catalog")) as server:
        yield Catalog(server.url)


@pytest.fixture
def doctor(tmp_path, catalog):
    """With keys of its own, and no database unless one is given."""
    signers, approvers = tmp_path / "signers.json", tmp_path / "approvers.json"
    new_key("ana", approvers)
    settings = {
        "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("receipts", signers).read_text(),
        "GLASSBOX_SIGNER_TRUST_POLICY_PATH": signers,
        "GLASSBOX_APPROVER_TRUST_POLICY_PATH": approvers,
        "DATAHUB_GMS_URL": catalog.url,
    }
    return lambda *flags, **env: glassbox(
        "doctor", "--json", *flags, env=settings | env, status=None
    )


def test_a_sound_site_passes_and_is_left_as_it_was(own_site, tmp_path):
    (tmp_path / "config.yaml").write_text("agents: {}\n")
    flags = [f"--datahub-server={own_site.catalog.url}", f"--config={tmp_path / 'config.yaml'}"]
    eventually(lambda: own_site.api.metric("glassbox_change_log_lag_seconds") < 60, "intake")
    found = findings(own_site.glassbox("doctor", "--json", "--docker", STATIC, *flags))

    others = {name: it["status"] for name, it in found.items() if it["status"] != "ok"}
    assert others == {"cluster": "skip", "change-log": "skip"}
    assert "datahub.clean-up" in found
    own_site.settle()
    assert own_site.catalog.entities() == {}
    assert own_site.api.metric("glassbox_change_events_total", result="recorded") == 0

    writes = own_site.catalog.writes()
    assert "0 failed" in own_site.glassbox("doctor", "--read-only", *flags).stdout
    assert own_site.catalog.writes() == writes


FLAWS = [
    ("datahub", "fail", ["/config"], says(200, {"status": "a frontend"})),
    ("datahub.version", "warn", ["/config"], says(200, {"noCode": "true"})),
    ("datahub.reads", "fail", ["/openapi"], says(401)),
    (
        "datahub.reads",
        "fail",
        ["document/batchGet"],
        lambda _, body: answer(200, [{"urn": json.loads(body)[0]["urn"]}]),
    ),
    ("datahub.writes", "warn", ["action=delete"], says(403)),
    ("datahub.documents", "fail", ["document?async"], says(200)),
    ("datahub.documents", "fail", ["document/batchGet"], rewrites_answer(b"auditStamp", b"other")),
    (
        "datahub.conditions",
        "fail",
        ["document?async"],
        rewrites_request(b"If-Version-Match", b"Xx-Version-Match"),
    ),
    ("datahub.conditions", "fail", ["refused batch"], keeps_part_of_a_refused_batch),
    ("datahub.tags", "fail", ["PATCH", "globalTags"], says(200)),
    ("datahub.incidents", "fail", ["incident?async"], says(403)),
    ("datahub.summaries", "warn", ["PATCH", "incidentsSummary"], says(403)),
    ("datahub.lineage", "warn", ["/relationships"], says(200, {"total": 0})),
]


@pytest.mark.parametrize(("check", "status", "words", "flaw"), FLAWS, ids=[it[0] for it in FLAWS])
def test_each_flaw_of_datahub_is_named_and_nothing_is_left(
    doctor, catalog, check, status, words, flaw
):
    wait = 1 if check == "datahub.lineage" else 30
    with Flawed(catalog.url, words, flaw) as flawed:
        result = doctor(f"--wait-seconds={wait}", DATAHUB_GMS_URL=flawed.url)
    assert troubles(result, "datahub")[check] == status
    assert wait == 1 or len(troubles(result, "datahub")) == 1
    assert catalog.entities() == {}


def test_a_missing_hook_and_entities_that_stay_are_named(doctor, tmp_path):
    with catalog_server(tmp_path) as own:
        with Flawed(own.url, ["batchGet", "incidentsSummary"], says(200)) as flawed:
            result = doctor("--wait-seconds=1", DATAHUB_GMS_URL=flawed.url)
        assert troubles(result)["datahub.incident-hook"] == "warn"
        with Flawed(own.url, ["action=delete", "document"], says(500)) as flawed:
            left = findings(doctor(DATAHUB_GMS_URL=flawed.url))["datahub.clean-up"]
        (document,) = Catalog(own.url).entities("document")
        assert (left["status"], left["detail"]) == ("fail", f"left: {document}")


def test_keys_and_configuration(doctor, tmp_path):
    def set_first(name, **members):
        edit_json(tmp_path / name, lambda policy: policy["signers"][0].update(members))

    (tmp_path / "config.yaml").write_text("agnets: {}\n")
    found = findings(doctor("--read-only", f"--config={tmp_path / 'config.yaml'}"))
    assert (found["config"]["status"], "agnets" in found["config"]["detail"]) == ("fail", True)

    shared = doctor("--read-only", GLASSBOX_APPROVER_TRUST_POLICY_PATH=tmp_path / "signers.json")
    assert troubles(shared, "keys") == {"keys.separation": "warn"}
    set_first("approvers.json", not_after=f"{datetime.now(UTC) + timedelta(days=2):%FT%TZ}")
    assert troubles(doctor("--read-only"), "keys") == {"keys.expiry": "warn"}
    set_first("approvers.json", status="REVOKED")
    set_first("signers.json", status="RETIRED")
    assert troubles(doctor("--read-only"), "keys") == {
        "keys.signing": "fail",
        "keys.approvers": "fail",
    }


def test_the_database(doctor, tmp_path):
    assert troubles(doctor("--read-only", GLASSBOX_DATA_DIR=tmp_path), "database") == {
        "database": "fail"
    }
    glassbox("migrate", f"--data-dir={tmp_path}")
    with closing(sqlite3.connect(tmp_path / "state.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO obligations (duty, subject, due_at, opened_at, last_error)"
            " VALUES ('tag', zeroblob(32), 0, 0, 'DataHub said no')"
        )
    result = doctor("--read-only", GLASSBOX_DATA_DIR=tmp_path)
    assert troubles(result, "database") == {"database.outboxes": "warn", "database.intake": "warn"}
    assert "DataHub said no" in findings(result)["database.outboxes"]["detail"]

    with Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]) as database:
        glassbox("migrate", env={"GLASSBOX_STATE_POSTGRES_DSN": database.dsn})
        query(
            database.dsn,
            "CREATE FUNCTION statement_timestamp() RETURNS timestamptz"
            " RETURN now() - interval '1 h';"
            f"ALTER DATABASE {database.name} SET search_path = public, pg_catalog;"
            f"ALTER DATABASE {database.name} SET synchronous_commit = off",
        )
        found = troubles(doctor("--read-only", GLASSBOX_STATE_POSTGRES_DSN=database.dsn))
    assert (found["database.durability"], found["database.clock"]) == ("fail", "warn")


def test_docker(doctor, tmp_path):
    dynamic = findings(doctor("--read-only", "--docker", "--launcher=/bin/sh"))["docker"]
    assert (dynamic["status"], "not a statically linked" in dynamic["detail"]) == ("fail", True)
    absent = doctor("--read-only", "--docker", STATIC, DOCKER_HOST=f"unix://{tmp_path}/none")
    assert troubles(absent, "docker") == {"docker": "fail"}


class ApiServer(Tap):
    """Serves the CRDs or not, and allows all but `denied`."""

    def __init__(self, kinds, denied):
        super().__init__("127.0.0.1", "")
        self.kinds, self.denied = kinds, denied

    def forward(self, method, url, headers, body):
        if "selfsubjectaccessreviews" in url:
            review = json.loads(body)
            allowed = self.denied not in review["spec"]["resourceAttributes"].values()
            return answer(201, review | {"status": {"allowed": allowed}})
        if url.startswith("/version"):
            members = "buildDate compiler gitCommit gitTreeState gitVersion goVersion"
            members += " major minor platform"
            return answer(200, dict.fromkeys(members.split(), "v1"))
        resource = {"name": "x", "singularName": "x", "namespaced": True, "verbs": []}
        resources = [resource | {"kind": kind} for kind in self.kinds]
        return answer(200, {"groupVersion": "glassbox.dev/v1alpha1", "resources": resources})


def test_the_cluster(doctor, tmp_path):
    def check(url):
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": url}}],
            "users": [{"name": "it", "user": {}}],
        }
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        result = doctor("--read-only", "--namespace=recall", KUBECONFIG=tmp_path / "kubeconfig")
        return set(troubles(result, "cluster"))

    kinds = ["Campaign", "Quarantine", "ReplayApproval"]
    for served, denied, failing in [
        (kinds, None, set()),
        (kinds[:2], None, {"cluster.crds"}),
        (kinds, "status", {"cluster.access"}),
        (kinds, "exec", {"cluster.replays"}),
    ]:
        with ApiServer(served, denied) as server:
            assert check(server.url) == failing
    assert check(server.url) == {"cluster"}
