"""Every write that GlassBox has sent to the catalog, as DataHub's SDK would have it."""

import json

from datahub.emitter.mcp_patch_builder import MetadataPatchProposal
from datahub.emitter.request_helper import OpenApiRequest
from datahub.metadata import schema_classes as model
from datahub.specific.aspect_helpers.tags import HasTagsPatch
from harness.aspects import assert_sdk_parses
from harness.clients import QUARANTINED, document_urn


class DocumentPatch(HasTagsPatch, MetadataPatchProposal):
    """The SDK has no patch builder for documents, only the parts of one."""


def sent(site, method):
    """The path, URN, aspect and value of each write."""
    for request in (it for it in site.tap.writes() if it.method == method):
        for element in json.loads(request.body):
            urn = element.pop("urn")
            yield from ((request.path, urn, name, it["value"]) for name, it in element.items())


def test_the_sdk_parses_every_aspect_that_was_sent(site, aftermath):
    writes = list(sent(site, "POST"))

    for *_, aspect, value in writes:
        assert_sdk_parses(aspect, value)
    assert {aspect for _, _, aspect, _ in writes} >= {"documentInfo", "incidentInfo"}


def test_the_tag_patches_are_the_sdks_own(site, aftermath):
    document = document_urn(*aftermath.receipt_ids())

    def as_sent(patch):
        (proposal,) = patch.build()
        request = OpenApiRequest.from_mcp(proposal, gms_server="")
        (element,) = request.payload
        return (request.url, element["urn"], "globalTags", element["globalTags"]["value"])

    assert [write for write in sent(site, "PATCH") if write[1] == document] == [
        as_sent(DocumentPatch(document).add_tag(model.TagAssociationClass(QUARANTINED))),
        as_sent(DocumentPatch(document).remove_tag(QUARANTINED)),
    ]
