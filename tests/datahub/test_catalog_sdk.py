"""DataHub's own SDK, unchanged, against the embedded catalog."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest
from datahub.configuration.common import OperationalError
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.emitter.mcp_patch_builder import MetadataPatchProposal
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.errors import ItemNotFoundError
from datahub.ingestion.graph.client import DataHubGraph
from datahub.ingestion.graph.config import DatahubClientConfig
from datahub.metadata import schema_classes as model
from datahub.sdk.dataset import Dataset
from datahub.sdk.document import Document
from datahub.sdk.main_client import DataHubClient
from datahub.specific.aspect_helpers.tags import HasTagsPatch
from datahub.specific.dataset import DatasetPatchBuilder

if TYPE_CHECKING:
    from harness.process import Server

DATASET = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)"
DOCUMENT = "urn:li:document:receipt"
STAMP = model.AuditStampClass(time=1, actor="urn:li:corpuser:ana")


class DocumentPatch(HasTagsPatch, MetadataPatchProposal):
    """The SDK has no patch builder for documents, only the parts of one."""


@pytest.fixture
def graph(catalog: Server) -> DataHubGraph:
    return DataHubGraph(DatahubClientConfig(server=catalog.url, retry_max_times=0))


@pytest.fixture(params=[False, True], ids=["restli", "openapi"])
def emitter(catalog: Server, request: pytest.FixtureRequest) -> DataHubRestEmitter:
    emitter = DataHubRestEmitter(catalog.url, openapi_ingestion=request.param, retry_max_times=0)
    emitter.test_connection()
    return emitter


def document_info(asset: str = DATASET) -> model.DocumentInfoClass:
    return model.DocumentInfoClass(
        status=model.DocumentStatusClass(state="PUBLISHED"),
        contents=model.DocumentContentsClass(text="café ✓"),
        created=STAMP,
        lastModified=STAMP,
        relatedAssets=[model.RelatedAssetClass(asset=asset)],
    )


def schema() -> model.SchemaMetadataClass:
    amount = model.SchemaFieldClass(
        fieldPath="amount",
        type=model.SchemaFieldDataTypeClass(model.NumberTypeClass()),  # type: ignore[no-untyped-call]
        nativeDataType="NUMERIC(10,2)",
    )
    return model.SchemaMetadataClass(
        schemaName="orders",
        platform="urn:li:dataPlatform:postgres",
        version=0,
        hash="",
        platformSchema=model.MySqlDDLClass(tableSchema=""),
        fields=[amount],
    )


def test_what_is_written_reads_back_by_every_route(
    emitter: DataHubRestEmitter, graph: DataHubGraph
) -> None:
    emitter.emit(Proposal(entityUrn=DATASET, aspect=schema()))
    emitter.emit_mcps([Proposal(entityUrn=DOCUMENT, aspect=document_info())])

    assert graph.get_aspect(DATASET, model.SchemaMetadataClass) == schema()
    assert graph.get_entity_semityped(DOCUMENT)["documentInfo"] == document_info()
    urns = ["urn:li:document:absent", DOCUMENT]
    found = graph.get_entities("document", urns, ["documentInfo"], with_system_metadata=True)
    assert list(found) == [DOCUMENT]
    info, metadata = found[DOCUMENT]["documentInfo"]
    assert info == document_info()
    assert metadata is not None
    assert metadata.version == "1"


def test_a_timeseries_point_is_accepted(emitter: DataHubRestEmitter, graph: DataHubGraph) -> None:
    urn = "urn:li:assertion:fresh"
    run = model.AssertionRunEventClass(
        timestampMillis=1, runId="run", asserteeUrn=DATASET, assertionUrn=urn, status="COMPLETE"
    )
    emitter.emit(Proposal(entityUrn=urn, aspect=run))

    assert graph.get_entities("assertion", [urn])[urn]["assertionRunEvent"][0] == run


def test_refusals_reach_the_caller_with_their_reason(emitter: DataHubRestEmitter) -> None:
    with pytest.raises(OperationalError, match="relatedAssets"):
        emitter.emit(Proposal(entityUrn=DOCUMENT, aspect=document_info(asset=DOCUMENT)))

    once = Proposal(entityUrn=DOCUMENT, aspect=document_info(), headers={"If-Version-Match": "-1"})
    emitter.emit(once)
    with pytest.raises(OperationalError, match="Expected version -1, actual version 1"):
        emitter.emit(once)


def test_a_document_is_tagged_and_untagged(
    emitter: DataHubRestEmitter, graph: DataHubGraph
) -> None:
    held, kept = (model.TagAssociationClass(f"urn:li:tag:{name}") for name in ("held", "kept"))
    emitter.emit_mcps(DocumentPatch(DOCUMENT).add_tag(held).add_tag(kept).build())
    assert graph.get_tags(DOCUMENT) == model.GlobalTagsClass([held, kept])

    emitter.emit_mcps(DocumentPatch(DOCUMENT).remove_tag(held.tag).build())
    assert graph.get_tags(DOCUMENT) == model.GlobalTagsClass([kept])


def test_the_dataset_patch_builder_works(emitter: DataHubRestEmitter, graph: DataHubGraph) -> None:
    owner = model.OwnerClass(owner="urn:li:corpuser:ana", type="TECHNICAL_OWNER")
    term = model.GlossaryTermAssociationClass("urn:li:glossaryTerm:revenue")
    upstream = model.UpstreamClass(DATASET.replace("orders", "carts"), type="TRANSFORMED")
    patch = DatasetPatchBuilder(DATASET).add_owner(owner).add_term(term)
    emitter.emit_mcps(patch.add_upstream_lineage(upstream).add_custom_property("a/b", "c").build())

    stored = graph.get_entity_semityped(DATASET)
    assert stored["ownership"].owners == [owner]
    assert stored["glossaryTerms"].terms == [term]
    assert stored["upstreamLineage"].upstreams == [upstream]
    assert stored["datasetProperties"].customProperties == {"a/b": "c"}


def test_a_delete_proposal_removes_the_entity(
    emitter: DataHubRestEmitter, graph: DataHubGraph
) -> None:
    emitter.emit(Proposal(entityUrn=DATASET, aspect=schema()))
    assert graph.exists(DATASET)
    emitter.emit(Proposal(entityUrn=DATASET, aspectName="datasetKey", changeType="DELETE"))
    assert not graph.exists(DATASET)


def test_the_high_level_client_manages_a_documents_life(graph: DataHubGraph) -> None:
    entities = DataHubClient(graph=graph).entities
    entities.create(Document.create_document(id="receipt", title="Old", text="café ✓"))
    document = entities.get(DOCUMENT)
    assert isinstance(document, Document)
    document.set_title("New")
    entities.update(document)
    info = graph.get_entity_semityped(DOCUMENT)["documentInfo"]
    assert (info.title, info.contents.text) == ("New", "café ✓")

    entities.delete(DOCUMENT)
    assert graph.get_aspect(DOCUMENT, model.StatusClass) == model.StatusClass(removed=True)
    entities.delete(DOCUMENT, hard=True)
    with pytest.raises(ItemNotFoundError):
        entities.get(DOCUMENT)


def test_the_high_level_client_upserts_a_dataset(graph: DataHubGraph) -> None:
    entities = DataHubClient(graph=graph).entities
    entities.upsert(Dataset(platform="postgres", name="shop.orders", schema=[("amount", "int")]))

    dataset = entities.get(DATASET)
    assert isinstance(dataset, Dataset)
    assert dataset["amount"].native_type == "int"


def test_an_acknowledged_write_survives_a_kill(catalog: Server, graph: DataHubGraph) -> None:
    graph.emit(Proposal(entityUrn=DOCUMENT, aspect=document_info()))
    catalog.kill()
    catalog.start()

    assert graph.get_aspect(DOCUMENT, model.DocumentInfoClass) == document_info()
