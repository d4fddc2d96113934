"""GlassBox without a cluster, as processes on loopback: catalog, receiver and control plane."""

import json
import os
import re
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import requests
from change_events import dataset, schema
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.emitter.rest_emitter import DataHubRestEmitter

ROOT = Path(__file__).parents[2]
BINARIES = Path(os.environ.get("GLASSBOX_BIN", ROOT / "target" / "debug"))
PATIENCE_SECONDS = 60

T = TypeVar("T")


def eventually(check: Callable[[], T], what: str) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def metric(url: str, series: str) -> float:
    """The sum of the series whose name and labels start so."""
    lines = requests.get(f"{url}/metrics", timeout=10).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(series))


class Process:
    def __init__(self, command: list[Any], variables: dict[str, str], log: Path) -> None:
        self._log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [str(part) for part in command], env=variables, stdout=output, stderr=output
            )

    @property
    def log(self) -> str:
        return self._log.read_text()

    def says(self, pattern: str) -> re.Match[str]:
        def found() -> re.Match[str] | None:
            exited = self._process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not exited, f"it exited without saying {pattern!r}"
            return match

        return eventually(found, f"{pattern!r} in {self._log.name}")

    def address(self, server: str) -> str:
        return self.says(rf"{server} listens on (http://\S+)\n")[1]

    def send(self, how: signal.Signals) -> None:
        self._process.send_signal(how)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.send(how)
        return self.wait()

    def wait(self) -> int:
        return self._process.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)


class Control(Process):
    """`glassbox control`."""

    def metric(self, series: str) -> float:
        return metric(self.address("the health check"), series)

    def taken(self) -> list[str]:
        """The positions of the readable events that it has made durable, repeats included."""
        return re.findall(r'took in an event position="(.*)"', self.log)

    def takes(self, *positions: str) -> None:
        eventually(lambda: set(positions) <= set(self.taken()), f"intake of {positions[:3]}")

    def gate(self, run_id: str, **terms: int) -> Any:
        url = f"{self.address('the API')}/api/v1/gate"
        return requests.get(url, params={"run_id": run_id, **terms}, timeout=30).json()

    def read_until(self) -> datetime | None:
        as_of = self.gate("any")["as_of"]
        return datetime.fromisoformat(as_of) if as_of else None

    def catches_up(self) -> None:
        """Waits until the gate knows that the log is read up to the time of this call."""
        now = datetime.now(UTC)
        eventually(lambda: (time := self.read_until()) and time >= now, "the log to be read")

    def comes_to_rest(self) -> None:
        eventually(lambda: self.metric("glassbox_open_obligations") == 0, "the outboxes to empty")


class Deployment:
    def __init__(self, directory: Path, postgres_dsn: str | None = None) -> None:
        self.directory = directory
        self.processes: list[Process] = []
        policy, key = directory / "policy.json", directory / "receipts.key"
        state = (
            {"GLASSBOX_STATE_POSTGRES_DSN": postgres_dsn}
            if postgres_dsn
            else {"GLASSBOX_DATA_DIR": str(directory / "state")}
        )
        self._variables = {
            **state,
            "DATAHUB_TELEMETRY_ENABLED": "false",
            "GLASSBOX_APPROVER_TRUST_POLICY_PATH": str(policy),
            "GLASSBOX_SIGNER_TRUST_POLICY_PATH": str(policy),
            "RUST_LOG": "info,glassbox_control::intake=debug",
        }
        self.glassbox("keys", "new", "receipts", "--policy", policy, "--out", key)
        self.glassbox("migrate")
        self._variables["GLASSBOX_RECEIPT_SIGNING_KEY"] = key.read_text()
        catalog = self.start([BINARIES / "glassbox", "catalog", "--port=0"])
        self.catalog = self._variables["DATAHUB_GMS_URL"] = catalog.address("the catalog")

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
            print(process.log[-4000:])  # pytest shows it if the test failed

    def start(self, command: list[Any], kind: type[Process] = Process, **variables: str) -> Any:
        log = self.directory / f"{len(self.processes)}-{Path(command[0]).name}.log"
        self.processes.append(kind(command, self._variables | variables, log))
        return self.processes[-1]

    def control(self, *flags: Any, **variables: str) -> Control:
        # Short, so that the work of a process that a test has killed is soon taken over.
        usual = ["--port=0", "--api-port=0", "--lease-duration-ms=3000"]
        return self.start([BINARIES / "glassbox", "control", *usual, *flags], Control, **variables)

    def glassbox(self, *arguments: Any) -> str:
        command = [BINARIES / "glassbox", *arguments]
        return subprocess.check_output(command, env=self._variables, text=True)

    def misses(self) -> list[tuple[str, str, str]]:
        """What `glassbox events` lists, oldest first."""
        items = json.loads(self.glassbox("events", "--json"))["items"]
        return [(item["kind"], item["position"], item["cause"]) for item in reversed(items)]

    def catalog_writes(self) -> float:
        return metric(self.catalog, "catalog_write_requests_total")

    def define(self, table: str, native_type: str) -> None:
        proposal = Proposal(entityUrn=dataset(table), aspect=schema(native_type))
        DataHubRestEmitter(self.catalog, retry_max_times=0).emit(proposal)

    def decide(self, table: str) -> str:
        """Records a decision that read the table's one column. Returns its trace id."""
        self.define(table, "NUMERIC")
        flags = ["--environment=DEV", "--output-kind=price", "--output-mime-type=text/plain"]
        receiver = self.start([BINARIES / "glassbox-otlp-receiver", "serve", "--port=0", *flags])
        trace_id = secrets.token_hex(16)
        url = f"{receiver.address('the OTLP receiver')}/v1/traces"
        answer = requests.post(url, json=_run(trace_id, dataset(table)), timeout=30)
        assert (answer.status_code, answer.json()) == (200, {})
        receiver.stop()
        return trace_id

    def quarantines(self, control: Control, trace_id: str) -> None:
        """Waits until the decision is held, and DataHub has been told."""
        api = f"{control.address('the API')}/api/v1/receipts"
        (item,) = requests.get(api, params={"trace_id": trace_id}, timeout=10).json()["items"]
        status = f"{api}/{item['receipt_id']}/status"
        eventually(lambda: requests.get(status, timeout=10).json()["quarantined"], "a quarantine")
        control.comes_to_rest()


def _run(trace_id: str, urn: str) -> dict[str, Any]:
    def attributes(values: dict[str, str]) -> list[dict[str, Any]]:
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    now = str(time.time_ns())
    read = {
        "glassbox.datahub.urn": urn,
        "glassbox.datahub.schema_field_urn": f"urn:li:schemaField:({urn},amount)",
        "glassbox.evidence.entity_type": "dataset",
        "glassbox.evidence.role": "INPUT",
        "glassbox.evidence.state": "OBSERVED",
    }
    agent = {
        "gen_ai.agent.id": "pricing",
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.workflow.name": "quote",
        "glassbox.output.digest": "0" * 64,
        "glassbox.run.id": trace_id,
        "glassbox.run.status": "SUCCEEDED",
    }
    evidence = {"name": "glassbox.evidence.observed", "timeUnixNano": now}
    span = {
        "traceId": trace_id,
        "spanId": trace_id[:16],
        "name": "invoke_agent",
        "kind": 1,
        "startTimeUnixNano": now,
        "endTimeUnixNano": now,
        "attributes": attributes(agent),
        "events": [evidence | {"attributes": attributes(read)}],
    }
    scope = {"schemaUrl": "https://opentelemetry.io/schemas/gen-ai/1.42.0", "spans": [span]}
    return {"resourceSpans": [{"scopeSpans": [scope]}]}
