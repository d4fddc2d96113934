"""GlassBox as production runs it, without a cluster: processes, database roles and tokens."""

import os
import secrets
from contextlib import ExitStack

from harness.clients import Api, Catalog, Client, catalog_server
from harness.dev import Dev
from harness.postgres import Database
from harness.process import BIN, Server, glassbox, new_key


class Split(Dev):
    """It reads no change log, so changes must be declared."""

    def __init__(self, directory, *flags):
        self._directory, self._flags, self._stack = directory, flags, ExitStack()
        self.values = directory / "values"
        self.values.mkdir()
        self.approvers, self.signers = directory / "approvers.json", directory / "signers.json"
        self.approver_key = new_key("approver", self.approvers)

    def __enter__(self):
        with ExitStack() as stack:
            self.database = stack.enter_context(Database(os.environ["GLASSBOX_TEST_POSTGRES_DSN"]))
            dsn_of = self.database.with_roles().dsn_of
            self.catalog = Catalog(stack.enter_context(catalog_server(self._directory)).url)
            self.env = {
                "GLASSBOX_STATE_POSTGRES_DSN": dsn_of("operator"),
                "GLASSBOX_FORENSICS_POSTGRES_DSN": dsn_of("forensics"),
                "GLASSBOX_SIGNER_TRUST_POLICY_PATH": self.signers,
                "GLASSBOX_APPROVER_TRUST_POLICY_PATH": self.approvers,
                "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("receipts", self.signers).read_text(),
                "GLASSBOX_VALUE_STORE": self.values,
                "DATAHUB_GMS_URL": self.catalog.url,
            }
            token = secrets.token_hex()
            env = self.env | {
                "GLASSBOX_LAUNCHER": BIN / "static" / "glassbox-launcher",
                "GLASSBOX_API_TOKEN": token,
            }
            control = [BIN / "glassbox", "control", "--actions-listen=127.0.0.1:0", *self._flags]
            ports = {"--api-port": "the API", "--port": "the health check"}
            self.server = Server(control, ports, self._directory / "control.log", env).start()
            stack.callback(self.server.stop)
            self.api = Api(self.server.url, token)

            serve = [BIN / "glassbox-otlp-receiver", "serve", "--environment=PROD"]
            serve += ["--output-kind=agent-decision", "--output-mime-type=application/json"]
            ports = {"--port": "the OTLP receiver", "--grpc-port": "OTLP over gRPC"}
            env = env | {"GLASSBOX_STATE_POSTGRES_DSN": dsn_of("receiver")}
            receiver = Server(serve, ports, self._directory / "receiver.log", env)
            self.receiver = Client(stack.enter_context(receiver).url)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def glassbox(self, *arguments, **options):
        return glassbox(*arguments, env=self.env, **options)
