"""Running programs, and waiting for what they do."""

import json
import os
import re
import signal
import subprocess
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
BIN = Path(os.environ.get("GLASSBOX_BIN", REPOSITORY / "target" / "debug"))
CACHE = Path.home() / ".cache" / "glassbox"
# The Python that has the agent frameworks and the OpenTelemetry SDK.
AGENTS = CACHE / "agents" / "bin"


def environment(extra=None):
    """Ours, without the settings that a developer may have for a GlassBox of their own."""
    theirs = re.compile("GLASSBOX_(?!BIN)|OTEL_|AWS_|DATAHUB_GMS_|RUST_LOG")
    kept = {name: value for name, value in os.environ.items() if not theirs.match(name)}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def run(*command, stdin="", env=None, status=0, timeout=240):
    """Runs a command to its end, which must be `status` unless that is None."""
    result = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        env=environment(env),
        capture_output=True,
        text=isinstance(stdin, str),
        timeout=timeout,
        check=False,
    )
    if status is not None and result.returncode != status:
        said = f"{result.stdout}\n{result.stderr}"
        raise AssertionError(f"{result.args} exited with {result.returncode}:\n{said}")
    return result


def glassbox(*arguments, **options):
    return run(BIN / "glassbox", *arguments, **options)


def new_key(name, policy):
    """Makes a key beside `policy`, which then trusts it."""
    key = policy.with_name(f"{name}.key")
    glassbox("keys", "new", name, "--policy", policy, "--out", key)
    return key


def edit_json(path, change):
    """Replaces the file at once, as a server may be reading it."""
    document = json.loads(path.read_text())
    change(document)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(document))
    draft.replace(path)


@cache
def image(action, name):
    """The pinned reference of an image that the estate builds."""
    return run(REPOSITORY / "tests" / "estate" / "images", action, name).stdout.strip()


def now():
    return datetime.now(UTC).isoformat()


def eventually(probe, what, seconds=90):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


class Server:
    """A process that picks free ports when it first starts, and keeps them across restarts.

    `ports` maps each flag that sets a port to the name under which the log announces it.
    """

    def __init__(self, command, ports, log, env=None):
        self.command, self.log, self.env = [str(word) for word in command], log, env
        self._ports, self.urls, self.process = ports, {}, None

    def start(self):
        chosen = {name: url.rpartition(":")[2] for name, url in self.urls.items()}
        flags = [f"{flag}={chosen.get(name, 0)}" for flag, name in self._ports.items()]
        with self.log.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                [*self.command, *flags], env=environment(self.env), stdout=log, stderr=log
            )
        try:
            self.urls = eventually(lambda: self._announced(offset), f"{self.command} to listen")
        except BaseException:
            self.kill()
            raise
        return self

    @property
    def url(self):
        """The address of the first of its ports."""
        return self.urls[next(iter(self._ports.values()))]

    def _announced(self, offset):
        said = self.log.read_bytes()[offset:].decode(errors="replace")
        if self.process.poll() is not None:
            raise AssertionError(f"{self.command} exited:\n{said}")
        urls = dict(re.findall(r"INFO (.+?) listens on (\S+)\n", said))
        return urls if urls.keys() >= set(self._ports.values()) else None

    def stop(self, how=signal.SIGTERM):
        """Returns its exit status."""
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
