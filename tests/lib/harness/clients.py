"""Clients of the catalog and of GlassBox's API."""

import re

import requests
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.metadata import schema_classes as model

from harness.process import BIN, Server

QUARANTINED = "urn:li:tag:glassbox.quarantined"


def schema(columns):
    """The schema of a table whose `columns` map names to SQL types."""

    def field(name, native):
        kind = model.NumberTypeClass() if native == "integer" else model.StringTypeClass()
        return model.SchemaFieldClass(name, model.SchemaFieldDataTypeClass(kind), native)

    return model.SchemaMetadataClass(
        schemaName="table",
        platform="urn:li:dataPlatform:postgres",
        version=0,
        hash="",
        platformSchema=model.OtherSchemaClass(rawSchema=""),
        fields=[field(name, native) for name, native in columns.items()],
    )


def document_urn(receipt_id):
    return f"urn:li:document:glassbox.receipt.{receipt_id.rpartition(':')[2]}"


def catalog_server(directory, *arguments, env=None):
    command = [BIN / "glassbox", "catalog", "--data-dir", directory / "catalog", *arguments]
    return Server(command, {"--port": "the catalog"}, directory / "catalog.log", env)


class Client:
    def __init__(self, url, token=None):
        self.url, self.token = url, token

    def request(self, method, path, timeout=60, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return requests.request(
            method, self.url + path, headers=headers, timeout=timeout, **options
        )

    def get(self, path, **query):
        response = self.request("GET", path, params=query)
        response.raise_for_status()
        return response

    def answers(self):
        try:
            return requests.get(f"{self.url}/readyz", timeout=2).ok
        except requests.RequestException:
            return False

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics").text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for has, value in series if all(pair in has for pair in wanted))


class Catalog(Client):
    def emit(self, urn, aspect):
        """Writes as anyone else would: with DataHub's own SDK."""
        emitter = DataHubRestEmitter(self.url, token=self.token, retry_max_times=0)
        emitter.emit(MetadataChangeProposalWrapper(entityUrn=urn, aspect=aspect))

    def entities(self, kind=None):
        listing = self.get("/embedded/entities", type=kind).json()
        return {entity.pop("urn"): entity for entity in listing}

    def document(self, receipt_id):
        return self.entities("document").get(document_urn(receipt_id))

    def is_tagged(self, receipt_id):
        tags = self.document(receipt_id).get("globalTags", {}).get("value", {}).get("tags", [])
        return QUARANTINED in [tag["tag"] for tag in tags]

    def incidents(self, asset):
        """The state of each incident on an asset, by URN."""
        incidents = self.entities("incident").items()
        infos = {urn: entity["incidentInfo"]["value"] for urn, entity in incidents}
        return {urn: it["status"]["state"] for urn, it in infos.items() if asset in it["entities"]}

    def writes(self):
        return self.metric("catalog_write_requests_total")

    def reads(self):
        return self.metric("catalog_requests_total") - self.writes()


class Api(Client):
    def receipts(self, **filters):
        return self.get("/api/v1/receipts", **filters).json()["items"]

    def every_receipt(self, **filters):
        items, cursor = [], None
        while True:
            page = self.get("/api/v1/receipts", limit=1000, cursor=cursor, **filters).json()
            items += page["items"]
            if not (cursor := page["next"]):
                return items

    def receipt(self, receipt_id):
        return self.get(f"/api/v1/receipts/{receipt_id}")

    def status(self, receipt_id):
        return self.get(f"/api/v1/receipts/{receipt_id}/status").json()
