"""What the API server itself refuses, by the CRDs' schemas and CEL rules."""

import pytest
from harness.kubernetes import Namespace
from harness.manual import example

KINDS = ("Campaign", "Quarantine", "ReplayApproval")
DIGEST = "0" * 64
CAMPAIGN, RECEIPT = f"gbx:invalidation:sha256:{DIGEST}", f"gbx:receipt:sha256:{DIGEST}"
# The later moment has the text that sorts first.
BACKWARDS = {"from": "2026-03-01T02:00:00Z", "to": "2026-03-01T03:00:00+02:00"}
ONLY_CHECK = "--dry-run=server"


@pytest.fixture(scope="module")
def kubectl(site):
    """A namespace that no operator watches, with the manual's example of each kind."""
    kubectl = Namespace(f"{site.kubectl.name}-unwatched")
    kubectl("create", "namespace", kubectl.name)
    for kind in KINDS:
        kubectl.apply(example(kind, "example"))
    yield kubectl
    kubectl("delete", "namespace", kubectl.name, "--wait=false")


@pytest.mark.parametrize(
    ("kind", "without", "spec", "complaint"),
    [
        ("Campaign", ["window"], {}, "give a window and a reason"),
        ("Campaign", ["reason"], {}, "give a window and a reason"),
        ("Campaign", [], {"id": CAMPAIGN}, "give a window and a reason"),
        ("Campaign", [], {"asset": "orders"}, "must be a DataHub URN"),
        ("Campaign", [], {"window": BACKWARDS}, "from must not be later than to"),
        ("Campaign", [], {"window": {"to": "yesterday"}}, "date-time"),
        ("Campaign", [], {"fields": ["amount"] * 65}, "at most 64"),
        ("Campaign", [], {"dryrun": True}, "unknown field"),
        ("Quarantine", ["window"], {}, "give receipts and a reason"),
        ("Quarantine", ["agent"], {}, "give receipts and a reason"),
        ("Quarantine", ["reason"], {}, "give receipts and a reason"),
        ("Quarantine", [], {"receipts": [RECEIPT]}, "give receipts and a reason"),
        ("Quarantine", [], {"campaign": CAMPAIGN}, "give receipts and a reason"),
        ("Quarantine", [], {"window": BACKWARDS}, "from must not be later than to"),
        ("Quarantine", ["agent", "window"], {"receipts": ["price-1001"]}, "should match"),
        ("Quarantine", ["agent", "window"], {"receipts": [RECEIPT] * 1001}, "at most 1000"),
        ("ReplayApproval", [], {"image": "example.com/shop:1"}, "must be pinned by digest"),
        ("ReplayApproval", [], {"decisions": 0}, "greater than or equal to 1"),
        ("ReplayApproval", [], {"plan": DIGEST}, "should match"),
        ("ReplayApproval", ["expiresAt"], {}, "Required value"),
    ],
)
def test_a_spec_that_makes_no_sense_is_refused(kubectl, kind, without, spec, complaint):
    refused = kubectl.apply(example(kind, "new", *without, **spec), ONLY_CHECK, status=1)
    assert complaint in refused.stderr


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("Campaign", {"asset": "urn:li:tag:other"}),
        ("Campaign", {"fields": None}),
        ("Campaign", {"fields": ["country"]}),
        ("Campaign", {"window": {"from": None}}),
        ("Campaign", {"reason": "Another"}),
        ("Campaign", {"summary": "Added"}),
        ("Quarantine", {"agent": "other"}),
        ("Quarantine", {"window": {"to": "2027-01-01T00:00:00Z"}}),
        ("Quarantine", {"reason": "Another"}),
        ("Quarantine", {"agent": None, "window": None, "receipts": [RECEIPT]}),
        ("ReplayApproval", {"quarantine": "other"}),
        ("ReplayApproval", {"decisions": 4}),
        ("ReplayApproval", {"image": f"example.com/shop@sha256:{DIGEST}"}),
        ("ReplayApproval", {"image": None}),
        ("ReplayApproval", {"adopted": 1}),
        ("ReplayApproval", {"reason": "Another"}),
        ("ReplayApproval", {"expiresAt": "2999-01-01T00:00:00Z"}),
        ("ReplayApproval", {"plan": f"gbx:replay-plan:sha256:{DIGEST}"}),
        ("ReplayApproval", {"installation": DIGEST[:32]}),
        ("ReplayApproval", {"signatures": None}),
    ],
)
def test_a_spec_is_immutable(kubectl, kind, edit):
    assert "immutable" in kubectl.patch_spec(f"{kind}/example", edit, ONLY_CHECK, status=1).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_spec_cannot_be_shed_to_make_way_for_another(kubectl, kind):
    assert "Required" in kubectl.patch_spec(f"{kind}/example", None, ONLY_CHECK, status=1).stderr


@pytest.mark.parametrize(
    ("kind", "edit", "undoings", "complaint"),
    [
        ("Campaign", {"dryRun": False}, [{"dryRun": True}], "immutable"),
        ("ReplayApproval", {"revoked": True}, [{"revoked": False}, {"revoked": None}], "undone"),
    ],
)
def test_the_edits_that_are_allowed_go_one_way(kubectl, kind, edit, undoings, complaint):
    kubectl.apply(example(kind, "edited"))
    kubectl.patch_spec(f"{kind}/edited", edit)

    for undoing in undoings:
        assert complaint in kubectl.patch_spec(f"{kind}/edited", undoing, status=1).stderr


def test_the_largest_hold_is_within_the_cost_of_its_rules(kubectl):
    receipts = [f"gbx:receipt:sha256:{number:064x}" for number in range(1000)]
    kubectl.apply(example("Quarantine", "largest", "agent", "window", receipts=receipts))
    kubectl.patch_spec("quarantine/largest", {"release": {"reason": "Checked"}})

    refused = kubectl.patch_spec("quarantine/largest", {"receipts": receipts[1:]}, status=1)
    assert "immutable" in refused.stderr
