"""Each transport against its real server. Run through `make test-transports`."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest
from broker import Topics
from change_events import Registry
from deployment import Deployment


@pytest.fixture
def new_database() -> Iterator[Callable[[], str]]:
    dsn, names = os.environ["GLASSBOX_TEST_POSTGRES_DSN"], []
    with closing(psycopg2.connect(dsn)) as server:
        server.autocommit = True

        def create() -> str:
            names.append(f"transports_{secrets.token_hex(6)}")
            server.cursor().execute(f"CREATE DATABASE {names[-1]}")
            return urlsplit(dsn)._replace(path=names[-1]).geturl()

        yield create
        for name in names:
            server.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def deployment(tmp_path: Path) -> Iterator[Deployment]:
    """On SQLite."""
    with closing(Deployment(tmp_path)) as deployment:
        yield deployment


@pytest.fixture
def on_postgres(tmp_path: Path, new_database: Callable[[], str]) -> Iterator[Deployment]:
    with closing(Deployment(tmp_path, new_database())) as deployment:
        yield deployment


@pytest.fixture
def registry() -> Iterator[Registry]:
    with closing(Registry()) as registry:
        yield registry


@pytest.fixture
def topics() -> Topics:
    return Topics()
