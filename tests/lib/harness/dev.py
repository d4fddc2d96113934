"""`glassbox dev`."""

import yaml

from harness.clients import Api, Catalog, Client
from harness.process import BIN, Server, glassbox, image
from harness.site import Site

PORTS = {
    "--port": "the OTLP receiver",
    "--grpc-port": "OTLP over gRPC",
    "--catalog-port": "the catalog",
    "--api-port": "the API",
}


class Dev(Site):
    def __init__(self, directory, *flags):
        self.data = directory / "data"
        self.values = self.data / "values"
        self.values.mkdir(parents=True)
        keys = self.data / "keys"
        self.approver_key = keys / "approver.key"
        self.approvers, self.signers = keys / "approvers.json", keys / "signers.json"
        # The most talkative level, so that the search for raw values covers every message.
        env = {"GLASSBOX_LAUNCHER": BIN / "static" / "glassbox-launcher", "RUST_LOG": "trace"}
        command = [BIN / "glassbox", "dev", "--data-dir", self.data, *flags]
        self.server = Server(command, PORTS, directory / "dev.log", env | self.value_settings())

    def __enter__(self):
        urls = self.server.start().urls
        self.receiver, self.grpc_url = Client(urls["the OTLP receiver"]), urls["OTLP over gRPC"]
        self.api, self.catalog = Api(urls["the API"]), Catalog(urls["the catalog"])
        return self

    def __exit__(self, *_):
        # Gracefully, so that it removes its containers.
        self.server.stop()

    def glassbox(self, *arguments, **options):
        env = {"GLASSBOX_DATA_DIR": self.data, **self.value_settings()}
        return glassbox(*arguments, env=env, **options)

    def image(self, name):
        return image("load", name)

    def apply(self, approval, *flags, **options):
        stdin = yaml.safe_dump(approval)
        return self.glassbox("replay", "apply", "-", *flags, stdin=stdin, **options)

    def recover(self, approval):
        self.apply(approval)
