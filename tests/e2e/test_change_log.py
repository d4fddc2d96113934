"""The operator as a consumer of Apache Kafka."""

import io
import json
import time
from importlib.resources import files

import fastavro
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.metadata import schema_classes as model
from harness.clients import schema
from harness.process import eventually

SCHEMA_ID = 18


def retyping(dataset):
    """An event written with the SDK's own classes and Avro schema, and framed as DataHub does."""

    def aspect(amount):
        proposal = MetadataChangeProposalWrapper(
            entityUrn=dataset, aspect=schema({"amount": amount})
        )
        return proposal.make_mcp().aspect

    stamp = model.AuditStampClass(time.time_ns() // 10**6 + 1, "urn:li:corpuser:ingestion")
    event = model.MetadataChangeLogClass(
        entityType="dataset",
        entityUrn=dataset,
        changeType="UPSERT",
        aspectName="schemaMetadata",
        aspect=aspect("text"),
        previousAspectValue=aspect("integer"),
        systemMetadata=model.SystemMetadataClass(properties={"a": "b"}, aspectModified=stamp),
        headers={"If-Version-Match": "1"},
        created=stamp,
    )
    layout = json.loads((files("datahub.metadata.schemas") / "MetadataChangeLog.avsc").read_text())
    body = io.BytesIO()
    fastavro.schemaless_writer(body, layout, event.to_obj(tuples=True))
    return b"\0" + SCHEMA_ID.to_bytes(4) + body.getvalue()


def test_an_event_from_the_sdk_is_read_once_even_behind_an_unreadable_one(site, scenario):
    # With no schema: the sweep after the unreadable event would find that it had changed back.
    site.catalog.emit(scenario.dataset, model.StatusClass(removed=False))
    scenario.decide()
    event = retyping(scenario.dataset)
    for framed in (b"not Avro", event, event):
        site.produce(scenario.dataset, framed)
    site.settle()

    _, campaign = site.hold_of(scenario.await_hold().quarantine)
    assert campaign["spec"]["summary"] == "amount retyped"
    assert len(site.catalog.incidents(scenario.dataset)) == 1


def test_the_offset_passes_a_change_only_once_it_is_durable(site, scenario):
    def failures():
        return site.api.metric("glassbox_worker_failures_total", worker="intake")

    scenario.ingest().decide()
    site.settle()
    offset = site.change_log.committed()
    site.database.set_read_only(True)
    try:
        failed = failures()
        scenario.ingest(amount="text")
        # For longer than a client's automatic commit would take, and through a clean exit.
        eventually(lambda: failures() >= failed + 6, "the operator to try the change")
        site.stop_operator()
        assert (site.change_log.written(), site.change_log.committed()) == (offset + 1, offset)
    finally:
        site.database.set_read_only(False)
        site.start_operator()

    site.settle()
    assert site.change_log.committed() > offset
    assert scenario.await_hold().states() == ["STALE"]
