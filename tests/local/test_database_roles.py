"""What each role is denied. That the grants suffice is shown by every test on a `Split` site."""

import os

import psycopg2.errors
import pytest
from harness.outpost import SERVE, Outpost, accepted, decision, send
from harness.postgres import Database, query
from harness.process import eventually, glassbox, run

DSN = "GLASSBOX_STATE_POSTGRES_DSN"
CONSENT = {"plans", "approvals", "approval_ends", "supersessions", "releases", "released"}


@pytest.fixture
def database():
    with Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]) as database:
        yield database.with_roles()


def tables(database, part, rights):
    """Those to which the part has any of the rights."""
    allowed = f"has_table_privilege('{database.role(part)}', relid, '{rights}')"
    rows = query(database.dsn, f"SELECT relname FROM pg_stat_user_tables WHERE {allowed}")
    return {name for (name,) in rows}


def test_each_part_may_write_only_its_own(database):
    writes, staging = "INSERT, UPDATE, DELETE, TRUNCATE", {"fragments", "fragment_keys", "traces"}
    assert tables(database, "forensics", writes) == set()
    assert tables(database, "operator", writes) >= CONSENT
    assert not tables(database, "operator", writes) & staging
    assert not tables(database, "receiver", writes) & (CONSENT | {"endings", "withdrawals"})
    assert tables(database, "receiver", "DELETE, TRUNCATE") == staging
    for part in ("receiver", "operator", "forensics"):
        for statement in ("DROP TRIGGER append_only ON receipts", "DELETE FROM receipts"):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                query(database.dsn_of(part), statement)


def test_granting_again_takes_away_what_is_not_needed(database):
    query(database.dsn, f"GRANT ALL ON approvals TO {database.role('forensics')}")
    database.grant()
    assert tables(database, "forensics", "INSERT") == set()


def test_a_table_with_no_stated_grant_is_an_error(database):
    query(database.dsn, "CREATE TABLE novelty (id bigint)")
    assert "no grant is stated for the table novelty" in database.grant(status=2).stderr


def test_a_role_that_no_grant_can_limit_is_refused(database):
    for flags, cause in [
        (["--receiver-role=postgres"], "can act as the tables' owner"),
        (["--receiver-role=x", "--operator-role=x"], "a role of its own"),
        (['--receiver-role=no"body'], 'role "no"body" does not exist'),
    ]:
        assert cause in glassbox("migrate", *flags, env={DSN: database.dsn}, status=2).stderr


def test_a_receiver_stages_indexes_refuses_and_expires_under_its_role(database, tmp_path):
    with Outpost(tmp_path, database.dsn_of("receiver")) as outpost:
        server, agent = outpost.receiver("--staging-seconds=1"), decision("pricer", "long")
        below = {"parentSpanId": agent["spanId"], "attributes": [], "events": []}
        steps = [agent | below | {"spanId": f"{number:016x}"} for number in range(1, 200)]
        assert accepted(send(server, agent, *steps))
        assert "partialSuccess" in send(server, decision("pricer", "long")).json()
        eventually(lambda: not query(database.dsn, "SELECT 1 FROM fragments"), "the expiry")
        assert "permission denied" not in server.log.read_text()

        outpost.env[DSN] = database.dsn_of("forensics")
        assert [it["code"] for it in outpost.refusals()] == ["AMBIGUOUS_AGENT_SPAN"]


def test_a_server_that_may_not_migrate_says_who_may(database, tmp_path):
    query(database.dsn, "DELETE FROM _sqlx_migrations")
    env = Outpost(tmp_path, database.dsn_of("receiver")).env
    assert "`glassbox migrate` does as its owner" in run(*SERVE, env=env, status=2).stderr
