"""Change-log records as DataHub's SDK builds them, in its own Avro schema; and a registry of it."""

import base64
import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import fastavro
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.metadata import schema_classes as model

SCHEMA_ID = 41
SCHEMA_TEXT = files("datahub.metadata.schemas").joinpath("MetadataChangeLog.avsc").read_text()
SCHEMA = fastavro.parse_schema(json.loads(SCHEMA_TEXT))


def dataset(table: str) -> str:
    return f"urn:li:dataset:(urn:li:dataPlatform:postgres,shop.{table},PROD)"


def schema(native_type: str) -> model.SchemaMetadataClass:
    kind = model.StringTypeClass() if native_type == "TEXT" else model.NumberTypeClass()
    amount = model.SchemaFieldClass("amount", model.SchemaFieldDataTypeClass(kind), native_type)
    platform = "urn:li:dataPlatform:postgres"
    return model.SchemaMetadataClass("table", platform, 0, "", model.MySqlDDLClass(""), [amount])


def retyped(table: str) -> bytes:
    """The table's column has just become text."""
    return record(
        dataset(table), "schemaMetadata", json_of(schema("TEXT")), json_of(schema("NUMERIC"))
    )


def described(text: str = "café ✓") -> bytes:
    """A change that bears on nothing."""
    properties = model.DatasetPropertiesClass(description=text)
    return record(dataset("other"), "datasetProperties", json_of(properties))


def assertion_result(table: str) -> bytes:
    urn = "urn:li:assertion:freshness"
    result = model.AssertionResultClass(type="SUCCESS")
    run = model.AssertionRunEventClass(_now(), "run", dataset(table), "COMPLETE", urn, result)
    return record(urn, "assertionRunEvent", json_of(run))


def json_of(aspect: Any) -> bytes:
    return Proposal(entityUrn=dataset("any"), aspect=aspect).make_mcp().aspect.value


def record(urn: str, name: str, aspect: bytes, previous: bytes | None = None) -> bytes:
    event = model.MetadataChangeLogClass(
        entityType=urn.split(":")[2],
        entityUrn=urn,
        changeType="UPSERT",
        aspectName=name,
        aspect=model.GenericAspectClass(aspect, "application/json"),
        previousAspectValue=previous and model.GenericAspectClass(previous, "application/json"),
        systemMetadata=model.SystemMetadataClass(lastObserved=_now(), runId="ingestion"),
        created=model.AuditStampClass(_now(), "urn:li:corpuser:datahub"),
    )
    datum = io.BytesIO()
    fastavro.schemaless_writer(datum, SCHEMA, event.to_obj(tuples=True))
    return framed(datum.getvalue())


def framed(datum: bytes, schema_id: int = SCHEMA_ID) -> bytes:
    return b"\0" + schema_id.to_bytes(4) + datum


def _now() -> int:
    return time.time_ns() // 1_000_000 + 1


class Registry(ThreadingHTTPServer):
    """Serves the one schema. `outage` is a status to give instead; `login` is user:password."""

    outage: int | None = None
    login: str | None = None

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, path: str, authorization: str | None) -> tuple[int, Any]:
        if self.outage:
            return self.outage, {}
        if (
            self.login
            and authorization != f"Basic {base64.b64encode(self.login.encode()).decode()}"
        ):
            return 401, {}
        routes = {f"/schemas/ids/{SCHEMA_ID}": {"schema": SCHEMA_TEXT}, "/subjects": []}
        return (200, routes[path]) if path in routes else (404, {"error_code": 40403})


class _Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        status, answer = self.server.answer(self.path.split("?")[0], self.headers["Authorization"])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_: Any) -> None:
        pass
