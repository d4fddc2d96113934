"""The three receipt routes."""

import time

import pytest
from harness.scenario import Scenario

# For this long after a change, a read may still have come before it.
CLOCK_SKEW_SECONDS = 5
UNKNOWN = f"gbx:receipt:sha256:{'0' * 64}"


@pytest.fixture(scope="module")
def held(site):
    """Three stale decisions, then two that were made after the change."""
    Scenario(site).ingest().decide()
    scenario = Scenario(site).hold(runs=3)
    time.sleep(CLOCK_SKEW_SECONDS)
    return scenario.decide(runs=2)


def runs(items):
    return sorted(item["run_id"] for item in items)


def test_each_filter_narrows_the_list(site, held):
    listed, names, decisions = site.api.receipts, list(held.spans), held.decisions()
    later = decisions[3]["ended_at"]

    assert len(listed()) > 5
    assert runs(listed(agent=held.agent)) == runs(listed(urn=held.dataset)) == names
    assert runs(listed(run_id=names[1])) == [names[1]]
    assert runs(listed(trace_id=held.spans[names[2]]["traceId"])) == [names[2]]
    assert runs(listed(agent=held.agent, state="STALE")) == names[:3]
    assert runs(listed(agent=held.agent, state="UNAFFECTED")) == names[3:]
    assert runs(listed(agent=held.agent, since=later)) == names[3:]
    assert runs(listed(agent=held.agent, until=later)) == names[:3]
    assert listed(agent="nobody") == []


def test_pages_hold_each_receipt_once(site, held):
    pages, cursor = [], None
    for _ in range(3):
        page = site.api.get("/api/v1/receipts", agent=held.agent, limit=2, cursor=cursor).json()
        pages.append(page["items"])
        cursor = page["next"]

    assert ([len(page) for page in pages], cursor) == ([2, 2, 1], None)
    assert runs(item for page in pages for item in page) == list(held.spans)


def test_a_receipt_is_served_as_it_was_signed(site, held):
    receipt = held.receipt_ids()[0]
    body = site.api.receipt(receipt).content

    assert receipt.encode() in site.glassbox("verify", "-", stdin=body).stdout


def test_the_status_says_why_a_decision_is_held(site, held):
    stale, *_, fresh = map(site.api.status, held.receipt_ids())

    assert (stale["state"], stale["quarantined"], stale["superseded_by"]) == ("STALE", True, None)
    (finding,) = stale["findings"]
    assert (finding["asset"], finding["change"]) == (held.dataset, "amount retyped")
    assert (fresh["state"], fresh["quarantined"], fresh["findings"]) == ("UNAFFECTED", False, [])


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (f"/{UNKNOWN}", 404),
        (f"/{UNKNOWN}/status", 404),
        ("/nonsense", 400),
        ("?agnet=misspelt", 400),
        ("?state=FINE", 400),
        ("?limit=0", 400),
        ("?limit=1001", 400),
        ("?cursor=next", 400),
        ("?agent=%00", 400),
    ],
)
def test_a_bad_request_is_answered_with_its_cause(site, path, status):
    response = site.api.request("GET", f"/api/v1/receipts{path}")

    assert response.status_code == status
    assert response.json()["error"]["message"]
