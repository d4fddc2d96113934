"""A catalog, receivers and control planes that a test starts with flags of its own."""

import json
from contextlib import ExitStack

from harness import spans
from harness.clients import Api, Catalog, Client, catalog_server, schema
from harness.process import BIN, Server, glassbox, new_key

DATASET = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)"
SERVE = [BIN / "glassbox-otlp-receiver", "serve", "--environment=PROD"]
SERVE += ["--output-kind=agent-decision", "--output-mime-type=application/json"]


def decision(agent, run_id, **members):
    """The one span of a whole run."""
    span = spans.agent_span(agent, run_id, DATASET, "amount", given=1, read=2, decided=3)
    return span | members


class Outpost(ExitStack):
    """On SQLite, unless it is given a connection string."""

    def __init__(self, directory, dsn=None):
        super().__init__()
        self.directory, self.signers = directory, directory / "signers.json"
        self.signing_key, self.keys = new_key("first", self.signers), directory / "keys.json"
        self.env = {"GLASSBOX_STATE_POSTGRES_DSN": dsn} if dsn else {"GLASSBOX_DATA_DIR": directory}
        self.env["GLASSBOX_SIGNER_TRUST_POLICY_PATH"] = self.signers
        self.env["GLASSBOX_RECEIPT_SIGNING_KEY_FILE"] = self.signing_key
        self._started = 0

    def __enter__(self):
        self.catalog = Catalog(self.enter_context(catalog_server(self.directory)).url)
        self.catalog.emit(DATASET, schema({"amount": "integer"}))
        self.env["DATAHUB_GMS_URL"] = self.catalog.url
        return self

    def receiver(self, *flags, **env):
        ports = {"--port": "the OTLP receiver", "--grpc-port": "OTLP over gRPC"}
        return self._start([*SERVE, *flags], ports, env)

    def control(self, *flags, **env):
        command = [BIN / "glassbox", "control", "--actions-listen=127.0.0.1:0", *flags]
        command.append(f"--approver-trust-policy={self.signers}")
        return self._start(command, {"--api-port": "the API", "--port": "the health check"}, env)

    def api(self):
        return Api(self.control().url)

    def _start(self, command, ports, env):
        self._started += 1
        log = self.directory / f"{self._started}.log"
        return self.enter_context(Server(command, ports, log, self.env | env))

    def issue(self, name, *flags):
        """A new ingestion key."""
        out = self.directory / f"{name}.token"
        glassbox("keys", "ingestion", "new", name, f"--keys={self.keys}", f"--out={out}", *flags)
        return out.read_text().strip()

    def refusals(self):
        return json.loads(glassbox("refusals", "--json", env=self.env).stdout)


def send(server, *runs, token=None):
    return spans.export(Client(server.url, token), list(runs))


def accepted(response):
    return (response.status_code, response.json()) == (200, {})
