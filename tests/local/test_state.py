"""`glassbox state`, on a store that has seen holds, a release and a recovery."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from harness.dev import Dev
from harness.postgres import Database, query
from harness.process import edit_json, glassbox, new_key

from_one_site = pytest.mark.parametrize("recall", [Dev], ids=["sqlite"], indirect=True)


class Target:
    """A database with no servers, and a key with which to export it."""

    def __init__(self, directory, signers, dsn=None):
        self.dsn, self.file = dsn, directory / "data" / "state.sqlite3"
        self.policy = directory / "signers.json"
        self.policy.write_text(signers.read_text())
        place = (
            {"GLASSBOX_STATE_POSTGRES_DSN": dsn} if dsn else {"GLASSBOX_DATA_DIR": self.file.parent}
        )
        self.env = place | {
            "GLASSBOX_SIGNER_TRUST_POLICY_PATH": self.policy,
            "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("exports", self.policy).read_text(),
        }

    def run(self, *arguments, **options):
        return glassbox(*arguments, env=self.env, **options)

    def load(self, export, **options):
        return self.run("state", "import", "-", stdin=export, **options)

    def sql(self, statement):
        if self.dsn:
            return query(self.dsn, statement)
        with closing(sqlite3.connect(self.file, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def unlock(self):
        for (name,) in self.sql("SELECT name FROM sqlite_schema WHERE type = 'trigger'"):
            self.sql(f"DROP TRIGGER {name}")


@pytest.fixture(scope="module")
def export(recall):
    return recall.site.glassbox("state", "export").stdout


@pytest.fixture
def sqlite(recall, tmp_path):
    return Target(tmp_path, recall.site.signers)


@pytest.fixture(params=["to-sqlite", "to-postgres"])
def target(request, recall, tmp_path):
    with Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]) as database:
        dsn = database.dsn if request.param == "to-postgres" else None
        yield Target(tmp_path, recall.site.signers, dsn)


def rows(export):
    records = [json.loads(line) for line in export.splitlines()[1:-1]]
    return {(record["table"], *row) for record in records for row in record["rows"]}


def test_everything_arrives_and_the_store_goes_on(recall, export, target):
    target.load(export)

    assert "is sound" in target.run("state", "verify").stderr
    again = target.run("state", "export").stdout
    # An import is audited, and owes a look at each asset.
    assert {(table, "survey" in row) for table, *row in rows(export) - rows(again)} == {
        ("obligations", True)
    }
    assert {table for table, *_ in rows(again) - rows(export)} == {"audit", "obligations"}
    kept = {"installation", "receipts", "findings", "released", "replays", "supersessions"}
    assert kept <= {table for table, *_ in rows(again)}
    holds = recall.site.glassbox("quarantines", "--json").stdout
    assert target.run("quarantines", "--json").stdout == holds

    with pytest.raises(Exception, match="append-only"):
        target.sql("DELETE FROM receipts")
    target.run("hold", recall.successors[0], "--reason=Numbered after the others")
    assert "is not empty" in target.load(export, status=1).stderr


@from_one_site
def test_a_file_that_is_not_whole_and_trusted_leaves_nothing(recall, export, target):
    header, *records, seal = export.splitlines(keepends=True)
    for lines, cause in [
        ([header, *records], "cut short"),
        ([header, records[0][:40]], "line 2 is damaged"),
        ([header, *records[1:], seal], "does not sign this content"),
        ([header, *records, seal, records[0]], "follows the seal"),
        ([header, '{"table":"pg_authid","rows":[[1]]}\n', seal], "do not fit"),
        ([header.replace('"schema_version":1', '"schema_version":99')], "upgrade GlassBox"),
        ([header.replace('"home"', '"away"')], "tables are not this database's"),
        ([], "not a glassbox.state.v1 export"),
    ]:
        assert cause in target.load("".join(lines), status=1).stderr
    strangers = target.policy.with_name("strangers.json")
    new_key("stranger", strangers)
    flag = f"--exporter-trust-policy={strangers}"
    assert (
        "UNKNOWN_KEY_ID" in target.run("state", "import", "-", flag, stdin=export, status=1).stderr
    )

    assert target.sql("SELECT count(*) FROM receipts") == [(0,)]
    # As a Windows editor would save it, and long after its key was retired.
    edit_json(target.policy, lambda policy: policy["signers"][0].update(status="RETIRED"))
    target.load(("\ufeff" + export + "\n").replace("\n", " \r\n").encode())


@from_one_site
def test_a_large_table_travels_in_small_records(export, sqlite, tmp_path):
    sqlite.load(export)
    sqlite.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)"
        " INSERT INTO audit SELECT 1000 + i, 'padding', 'é''\"', hex(zeroblob(5000)), 0 FROM n"
    )
    sqlite.run("state", "export", f"--out={tmp_path / 'export'}")

    lines = (tmp_path / "export").read_text().splitlines()
    assert sum(map(len, lines)) > 3_000_000 > 1_100_000 > max(map(len, lines))
    assert sum("padding" in row for row in rows("\n".join(lines))) == 300


@from_one_site
def test_verify_finds_each_kind_of_damage(export, sqlite):
    sqlite.load(export)
    sqlite.unlock()
    for damage, flaw in [
        ("UPDATE approvals SET body = x'7b7d'", "approvals: row"),
        (
            "UPDATE plans SET body = CAST(replace(body, '/bin/sh', '/bin/ls') AS BLOB)",
            "plans: row",
        ),
        ("DELETE FROM releases", "rows of releases that are gone"),
        ("DELETE FROM findings", "rows of findings that are gone"),
        ("DELETE FROM dependencies WHERE run = 1", "a change could miss it"),
        ("DELETE FROM obligations WHERE duty = 'receipt'", "never owed to the catalog"),
        (
            "UPDATE receipts SET body = (SELECT body FROM receipts WHERE run = 1) WHERE run = 2",
            "receipts: row",
        ),
    ]:
        assert flaw not in sqlite.run("state", "verify", status=None).stdout
        sqlite.sql(damage)
        assert flaw in sqlite.run("state", "verify", status=1).stdout
    edit_json(sqlite.policy, lambda policy: policy["signers"][0].update(status="REVOKED"))
    assert "SIGNER_REVOKED" in sqlite.run("state", "verify", status=1).stdout


@from_one_site
def test_a_newer_database_is_refused(target):
    target.run("migrate")
    target.sql("UPDATE _sqlx_migrations SET version = 99")
    for command in [["migrate"], ["state", "verify"], ["state", "export"]]:
        assert "schema version 99, which is newer" in target.run(*command, status=2).stderr


@from_one_site
def test_a_bad_transfer_file_exits_with_one(sqlite):
    refused = sqlite.run("state", "import-receipts", "-", stdin="{}", status=1)
    assert "Nothing was imported: the file fails SCHEMA_INVALID" in refused.stderr
