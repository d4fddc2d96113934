"""Backups that are older than the spending or revoking of an approval, restored with real tools."""

import os
import shutil
import socket
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import yaml
from harness.postgres import PROGRAMS, query
from harness.process import eventually, glassbox, now, run
from harness.scenario import Scenario
from harness.split import Split

# PostgreSQL will not run as root.
OWNER = (
    ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"]
    if os.geteuid() == 0
    else []
)
REFUSAL = "restored or moved"


def tool(name, *arguments):
    return run("env", "--chdir=/", *OWNER, PROGRAMS / name, *arguments)


@contextmanager
def server(data):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
    tool("pg_ctl", "start", f"--pgdata={data}", f"--options={options}", f"--log={data}.log")
    try:
        yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
    finally:
        tool("pg_ctl", "stop", f"--pgdata={data}", "--mode=immediate")


@pytest.fixture
def clusters():
    """A directory that the server's account can enter."""
    with tempfile.TemporaryDirectory() as directory:
        if OWNER:
            shutil.chown(directory, "postgres")
        yield Path(directory)


def held(site):
    scenario = Scenario(site).ingest().decide()
    flags = [f"--to={now()}", "--reason=A bad load", f"--datahub-server={site.catalog.url}"]
    site.glassbox("declare", scenario.dataset, *flags)
    return scenario.await_hold()


def offer(site, approval, place):
    """What a database with no workers says to an approval."""
    env = place | {"GLASSBOX_APPROVER_TRUST_POLICY_PATH": site.approvers}
    stdin = yaml.safe_dump(approval)
    return glassbox(
        "replay", "apply", "-", "--wait-seconds=0", stdin=stdin, env=env, status=None
    ).stdout


def restore(dsn, backup):
    """Whether it was done. It locks every table, so it may lose a deadlock with a worker."""
    flags = ["--clean", "--single-transaction", f"--dbname={dsn}"]
    result = run(PROGRAMS / "pg_restore", *flags, backup, status=None)
    assert result.returncode == 0 or "deadlock detected" in result.stderr, result.stderr
    return result.returncode == 0


def test_no_old_approval_runs_after_pg_restore_even_under_running_servers(tmp_path):
    with Split(tmp_path) as site:
        dsn, backup, scenario = site.database.dsn, tmp_path / "glassbox.dump", held(site)
        spent, revoked = scenario.approval(), scenario.approval()
        under_way = scenario.approval("sleep 600", "--timeout-seconds=600")
        site.apply(under_way, "--wait-seconds=0", status=1)
        run(PROGRAMS / "pg_dump", "--format=custom", f"--file={backup}", dsn)

        site.apply(under_way, "--revoke")
        site.apply(revoked, "--revoke")
        later = scenario.approval("exit 3")
        site.recover(spent)
        eventually(site.is_idle, "the writeback")
        eventually(lambda: restore(dsn, backup), "the restore")
        # In place of waiting for the lease that was backed up.
        query(dsn, "UPDATE obligations SET leased_until = 0")

        for approval in [spent, revoked, under_way]:
            assert REFUSAL in site.apply(approval, status=1).stdout
        assert "no such plan" in site.apply(later, status=1).stdout
        assert scenario.states() == ["STALE"]
        site.glassbox("state", "verify")

        site.recover(scenario.approval())
        assert scenario.states() == ["SUPERSEDED"]


def test_promotion_is_no_restore_until_someone_says_so(tmp_path, clusters, monkeypatch):
    primary, standby = clusters / "primary", clusters / "standby"
    tool("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", primary)
    with server(primary) as dsn:
        monkeypatch.setenv("GLASSBOX_TEST_POSTGRES_DSN", dsn)
        with Split(tmp_path) as site:
            scenario = held(site)
            first, second = scenario.approval(), scenario.approval()
            flags = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
            tool("pg_basebackup", f"--dbname={dsn}", f"--pgdata={standby}", *flags)
            (standby / "postgresql.auto.conf").write_text("")

    with server(standby) as dsn:
        place = {"GLASSBOX_STATE_POSTGRES_DSN": f"{dsn.rpartition('/')[0]}/{site.database.name}"}
        tool("pg_ctl", "promote", f"--pgdata={standby}")
        assert offer(site, first, place).startswith("Authorized")
        glassbox("state", "restored", env=place)
        assert REFUSAL in offer(site, second, place)


def test_a_copy_of_sqlite_runs_no_old_approval(site, scenario, tmp_path):
    approval = scenario.hold().approval()
    with closing(sqlite3.connect(site.data / "state.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / "state.sqlite3")])
    export = site.glassbox("state", "export").stdout
    site.recover(approval)

    assert REFUSAL in offer(site, approval, {"GLASSBOX_DATA_DIR": tmp_path})
    for name, stream, answer in [
        ("older", export, REFUSAL),
        ("newer", None, "1 of 1 decisions recovered"),
    ]:
        place = {"GLASSBOX_DATA_DIR": tmp_path / name}
        stdin = stream or site.glassbox("state", "export").stdout
        glassbox(
            "state",
            "import",
            "-",
            f"--exporter-trust-policy={site.signers}",
            stdin=stdin,
            env=place,
        )
        assert answer in offer(site, approval, place)
