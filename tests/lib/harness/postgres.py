"""A database, or a server, of a test's own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

from harness.marker import unpacked
from harness.process import glassbox

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda it: int(it.parent.name))
PARTS = ("receiver", "operator", "forensics")


def query(dsn, statement):
    with closing(psycopg2.connect(dsn)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def tls_only_server(authority, address):
    """Gives its connection string. PostgreSQL refuses to run as root."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home, data = Path(name), Path(name) / "data"
        certificate, key = authority.issue(home, [f"IP:{address}"])
        (home / "hba.conf").write_text("hostssl all all all trust\n")
        for path in (home, key) if user else ():
            shutil.chown(path, user)
        with socket.create_server((address, 0)) as free:
            port = free.getsockname()[1]

        def tool(program, *words):
            command = [PROGRAMS / program, f"--pgdata={data}", *words]
            subprocess.run(command, user=user, cwd=home, stdout=subprocess.DEVNULL, check=True)

        settings = f"-h {address} -p {port} -k {home} -c hba_file={home}/hba.conf -c ssl=on"
        settings += f" -c ssl_cert_file={certificate} -c ssl_key_file={key}"
        tool("initdb", "--username=postgres", "--auth=trust", "--no-sync")
        tool("pg_ctl", "start", f"--log={home}/log", f"--options={settings}")
        try:
            yield f"postgresql://postgres@{address}:{port}/postgres"
        finally:
            tool("pg_ctl", "stop", "--mode=immediate")


class Database:
    def __init__(self, server_dsn):
        self._server, self.name = server_dsn, f"test_{secrets.token_hex(6)}"
        self.dsn = f"{server_dsn.rpartition('/')[0]}/{self.name}"

    def __enter__(self):
        query(self._server, f"CREATE DATABASE {self.name}")
        return self

    def __exit__(self, *_):
        query(self._server, f"DROP DATABASE {self.name} WITH (FORCE)")
        query(self._server, f"DROP ROLE IF EXISTS {', '.join(map(self.role, PARTS))}")

    def role(self, part):
        return f"{self.name}_{part}"

    def dsn_of(self, part):
        return f"{self.dsn}?user={self.role(part)}"

    def create_roles(self):
        for part in PARTS:
            query(self._server, f"CREATE ROLE {self.role(part)} LOGIN")

    def with_roles(self):
        """Migrates, and gives each part a role of its own."""
        self.create_roles()
        self.grant()
        return self

    def grant(self, **options):
        flags = [f"--{part}-role={self.role(part)}" for part in PARTS]
        return glassbox("migrate", *flags, env={"GLASSBOX_STATE_POSTGRES_DSN": self.dsn}, **options)

    def dump(self):
        """Every row of every table, with bytes in hex, and then what is compressed in them."""
        tables = query(self.dsn, "SELECT relid::regclass::text FROM pg_stat_user_tables")
        each = (query(self.dsn, f"SELECT it::text, * FROM {table} it") for (table,) in tables)
        rows = [row for table in each for row in table]
        return "\n".join(row[0] for row in rows) + unpacked(rows).decode()

    def set_read_only(self, read_only):
        """As a primary is after a failover. Sessions are ended, since they keep their settings."""
        setting = f"default_transaction_read_only = {read_only}"
        query(self._server, f"ALTER DATABASE {self.name} SET {setting}")
        sessions = f"pg_stat_activity WHERE datname = '{self.name}'"
        query(self._server, f"SELECT pg_terminate_backend(pid, 10000) FROM {sessions}")
