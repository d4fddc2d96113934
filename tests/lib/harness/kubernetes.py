"""The estate's cluster, through kubectl."""

import json
import os
import re
import subprocess
import threading
from pathlib import Path

from harness.process import eventually, run


def setting(name):
    """Only `tests/estate/cluster exec` sets these, so no test can reach any other cluster."""
    return os.environ[f"GLASSBOX_CLUSTER_{name}"]


def conditions(resource):
    """The status of each condition, by type."""
    return {it["type"]: it["status"] for it in resource.get("status", {}).get("conditions", [])}


def _ready(resource):
    listed = resource.get("status", {}).get("conditions", [])
    return next((it for it in listed if it["type"] == "Ready"), {})


def reason(resource):
    return _ready(resource).get("reason")


def message(resource):
    return _ready(resource).get("message")


class Namespace:
    def __init__(self, name):
        setting("NODE_IP")
        self.name, self.command = name, ["kubectl", f"--namespace={name}"]

    def __call__(self, *arguments, **options):
        return run(*self.command, *arguments, **options)

    def get(self, *what):
        return json.loads(self("get", *what, "--output=json").stdout)

    def items(self, *what):
        return self.get(*what)["items"]

    def apply(self, resource, *flags, **options):
        return self("apply", "--filename=-", *flags, stdin=json.dumps(resource), **options)

    def patch_spec(self, name, spec, *flags, **options):
        patch = json.dumps({"spec": spec})
        return self("patch", name, "--type=merge", f"--patch={patch}", *flags, **options)

    def await_status(self, name, holds):
        """The object, once it exists and `holds` is true of the status of its present spec."""
        found = {}

        def look():
            nonlocal found
            found = json.loads(self("get", name, "--ignore-not-found", "-ojson").stdout or "{}")
            status, generation = found.get("status"), found.get("metadata", {}).get("generation")
            return (
                status
                and status.get("observedGeneration", generation) == generation
                and holds(status)
            )

        try:
            eventually(look, name, seconds=180)
        except AssertionError as error:
            error.add_note(f"Its status is {found.get('status')}")
            raise
        return found

    def await_phase(self, name, phase):
        return self.await_status(name, lambda status: status.get("phase") == phase)

    def await_reason(self, name, why):
        return self.await_status(name, lambda status: reason({"status": status}) == why)

    def columns(self, name, *flags):
        """What `kubectl get` prints of one object, by heading."""
        headings, row = self("get", name, *flags).stdout.splitlines()
        cells = re.finditer(r"(\S+) +|(\S+)$", headings)
        return {
            it[0].strip(): row[it.start() : it.end() if it[1] else None].strip() for it in cells
        }

    def await_events(self, resource, wanted):
        """Waits for events on an object, each given as its type and reason."""
        selector = f"--field-selector=involvedObject.uid={resource['metadata']['uid']}"

        def seen():
            return {(event["type"], event["reason"]) for event in self.items("events", selector)}

        eventually(lambda: seen() >= wanted, f"the events {wanted}")

    def run_pod(self, name, image, script):
        """Runs a shell script, unconfined, to its successful end."""
        self("run", name, f"--image={image}", "--restart=Never", "--", "/bin/sh", "-c", script)
        self.await_phase(f"pod/{name}", "Succeeded")


class Background:
    """A kubectl that keeps running, with its output in a file."""

    def __init__(self, namespace, arguments, output):
        self._command, self.output = [*namespace.command, *arguments], output

    def __enter__(self):
        with self.output.open("wb") as output:
            self._process = subprocess.Popen(self._command, stdout=output)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def lines(self):
        if self._process.poll() is not None:
            raise AssertionError(f"{self._command} has ended")
        return self.output.read_text().split("\n")[:-1]


class PodWatch(Background):
    """Every pod that a namespace has had, however briefly."""

    def __init__(self, namespace, output):
        # From what the API server has cached: the estate's etcd is too old to say that it is fresh.
        path = f"/api/v1/namespaces/{namespace.name}/pods?watch=true&resourceVersion=0"
        super().__init__(namespace, ["get", f"--raw={path}"], output)

    def pods(self):
        """The last that was seen of each, by name."""
        versions = (json.loads(line)["object"] for line in self.lines())
        return {pod["metadata"]["name"]: pod for pod in versions}

    def of(self, approval):
        """An approval's name ends with the start of its id, and its pods' names begin with it."""
        prefix = f"replay-{approval['metadata']['name'][-6:]}"
        return [pod for name, pod in self.pods().items() if name.startswith(prefix)]

    def await_running(self, approval):
        def running():
            return [pod for pod in self.of(approval) if pod["status"]["phase"] == "Running"]

        return eventually(running, "a replay pod")[0]


class PodLogs:
    """The kubelet's log files. They are held open, so that they can be read after their pods."""

    def __enter__(self):
        self._files, self._done = {}, threading.Event()
        self._thread = threading.Thread(target=self._collect)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        for _path, file in self._files.values():
            file.close()

    def _collect(self):
        while not self._done.wait(0.1):
            try:
                for path in Path(setting("POD_LOGS")).glob("*/*/*.log"):
                    if (inode := path.stat().st_ino) not in self._files:
                        self._files[inode] = (path, path.open("rb"))
            except FileNotFoundError:
                continue

    def contents(self):
        """By `pod/container`."""
        logs = {}
        for path, file in list(self._files.values()):
            name = f"{path.parents[1].name.split('_')[1]}/{path.parent.name}"
            file.seek(0)
            logs[name] = logs.get(name, b"") + file.read()
        return logs
