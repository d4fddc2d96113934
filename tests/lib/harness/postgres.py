"""A database of a test's own."""

import secrets
from contextlib import closing

import psycopg2

from harness.process import glassbox


def query(dsn, statement):
    with closing(psycopg2.connect(dsn)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


PARTS = ("receiver", "operator", "forensics")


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

    def with_roles(self):
        """Migrates, and gives each part a role of its own."""
        for part in PARTS:
            query(self._server, f"CREATE ROLE {self.role(part)} LOGIN")
        self.grant()
        return self

    def grant(self, **options):
        flags = [f"--{part}-role={self.role(part)}" for part in PARTS]
        return glassbox("migrate", *flags, env={"GLASSBOX_STATE_POSTGRES_DSN": self.dsn}, **options)

    def dump(self):
        """Every row of every table, with bytes in hex."""
        tables = query(self.dsn, "SELECT relid::regclass::text FROM pg_stat_user_tables")
        rows = (query(self.dsn, f"SELECT it::text FROM {table} it") for (table,) in tables)
        return "\n".join(text for table in rows for (text,) in table)

    def set_read_only(self, read_only):
        """As a primary is after a failover. Sessions are ended, since they keep their settings."""
        setting = f"default_transaction_read_only = {read_only}"
        query(self._server, f"ALTER DATABASE {self.name} SET {setting}")
        sessions = f"pg_stat_activity WHERE datname = '{self.name}'"
        query(self._server, f"SELECT pg_terminate_backend(pid, 10000) FROM {sessions}")
