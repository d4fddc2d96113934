"""A PostgreSQL primary and its synchronous standby, each on a small tmpfs that only they see."""

import signal
import subprocess
from contextlib import contextmanager

import psycopg2
from harness.postgres import PROGRAMS, query
from harness.process import eventually, run
from hosts import Holder

PORT = 5433
SETTINGS = """
unix_socket_directories = ''
synchronous_standby_names = '*'
shared_buffers = 32MB
max_wal_size = 32MB
min_wal_size = 2MB
wal_keep_size = 32MB
wal_retrieve_retry_interval = 200ms
"""


class Replicated:
    """Only the primary listens, so a standby that is promoted takes over its address."""

    def __init__(self, address, directory):
        self.dsn = f"postgresql://postgres@{address}:{PORT}/postgres"
        self._address, self._log = address, directory / "postgres.log"
        self._mounts, self._servers = Holder("mount"), {}
        self._owner = [*self._mounts.enter, "setpriv", "--reuid=postgres", "--regid=postgres"]
        self._owner += ["--init-groups", "env", "--chdir=/"]
        self._primary, self._standby = "/mnt/one", "/mnt/other"

    def start(self):
        run(*self._mounts.enter, "mount", "--types=tmpfs", "--options=size=1m", "tmpfs", "/mnt")
        for disk in (self._primary, self._standby):
            options = ["--mkdir", "--types=tmpfs", "--options=size=256m"]
            run(*self._mounts.enter, "mount", *options, "tmpfs", disk)
        data = f"{self._primary}/data"
        flags = ["--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--wal-segsize=1"]
        run(*self._owner, PROGRAMS / "initdb", *flags, data)
        run(*self._owner, "tee", "--append", f"{data}/postgresql.conf", stdin=SETTINGS)
        access = "host all all all trust\nhost replication all all trust\n"
        run(*self._owner, "tee", f"{data}/pg_hba.conf", stdin=access)
        self._serve()
        self._make_standby()

    def close(self):
        for disk in list(self._servers):
            self._stop(disk, signal.SIGQUIT)
        self._mounts.close()

    @contextmanager
    def restarted(self):
        with self._stopped(signal.SIGINT):
            yield

    @contextmanager
    def crashed(self):
        with self._stopped(signal.SIGQUIT):
            yield

    @contextmanager
    def promoted(self):
        """The primary is lost with its disk."""
        self._stop(self._primary, signal.SIGQUIT)
        yield
        self._primary, self._standby = self._standby, self._primary
        run(*self._owner, PROGRAMS / "pg_ctl", "promote", f"--pgdata={self._primary}/data")
        self._stop(self._primary, signal.SIGINT)
        self._serve()
        self._make_standby()

    @contextmanager
    def full(self):
        ballast = f"{self._primary}/ballast"
        filling = ["dd", "if=/dev/zero", f"of={ballast}", "bs=1M", "count=257"]
        assert "No space left" in run(*self._owner, *filling, status=1).stderr
        yield
        run(*self._owner, "rm", ballast)
        self._serve()
        self._await_standby()

    @contextmanager
    def _stopped(self, how):
        self._stop(self._primary, how)
        yield
        self._serve()
        self._await_standby()

    def _start(self, disk, address):
        flags = ["-D", f"{disk}/data", "-h", address, "-p", str(PORT)]
        # A server must listen on something.
        flags += ["-k", disk]
        with self._log.open("ab") as log:
            command = [*self._owner, PROGRAMS / "postgres", *flags]
            self._servers[disk] = subprocess.Popen(command, stdout=log, stderr=log)

    def _stop(self, disk, how):
        server = self._servers.pop(disk)
        server.send_signal(how)
        server.wait(timeout=90)

    def _holds(self, statement):
        """A server that ran out of space may have given up, and is started again."""
        if self._primary not in self._servers or self._servers[self._primary].poll() is not None:
            self._start(self._primary, self._address)
        try:
            return query(self.dsn, statement)
        except psycopg2.OperationalError:
            return False

    def _serve(self):
        eventually(lambda: self._holds("SELECT 1"), "the primary")

    def _make_standby(self):
        data = f"{self._standby}/data"
        run(*self._owner, "rm", "-rf", data)
        flags = ["--checkpoint=fast", "--write-recovery-conf", "--no-manifest", "--no-sync"]
        run(*self._owner, PROGRAMS / "pg_basebackup", *flags, "-d", self.dsn, "-D", data)
        self._start(self._standby, "")
        self._await_standby()

    def _await_standby(self):
        """Promoting one that is behind would lose what no program could keep."""
        level = "SELECT 1 FROM pg_stat_replication WHERE sync_state='sync' AND state='streaming'"
        eventually(lambda: self._holds(level), "the standby")
