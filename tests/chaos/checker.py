"""Compares what clients were told with the database, the API, the catalog and the resources.

It shares no code with GlassBox, and works out from the ledger what each state must be.
"""

import time
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from harness.clients import QUARANTINED, document_urn

HISTORY = ("receipts", "campaigns", "findings", "approvals", "replays", "supersessions", "audit")


class Violation(NamedTuple):
    promise: str
    subject: str


class Replay(NamedTuple):
    """What a successor's own signed receipt says of how it was made."""

    source: str
    runtime: str
    ended: float
    # The tests' agent answers with its request, so this is the input that it was given.
    given: str

    @classmethod
    def of(cls, rig, successor):
        receipt = rig.api.receipt(successor).json()
        return cls(
            source=receipt_id(bytes.fromhex(receipt["replay"]["prior_receipt_digest"]["value"])),
            runtime=receipt["extensions"]["glassbox.replay"]["isolation"]["runtime"],
            ended=datetime.fromisoformat(receipt["run"]["ended_at"]).timestamp(),
            given=rig.output(receipt)["input"],
        )


def history(rig):
    rows = (f"SELECT '{table} ' || md5(it::text) FROM {table} it" for table in HISTORY)
    return {row for (row,) in rig.query(" UNION ALL ".join(rows))}


def receipt_id(digest):
    return f"gbx:receipt:sha256:{digest.hex()}"


class Evidence:
    """What the rig holds now."""

    def __init__(self, rig):
        self.history, self.committed = history(rig), rig.unruly.committed
        self.receipts = {}
        for run_id, digest in rig.query("SELECT run_id, id FROM receipts JOIN runs ON run = seq"):
            self.receipts.setdefault(run_id, []).append(receipt_id(digest))
        links = rig.query("SELECT source, successor FROM supersessions")
        self.successors = {receipt_id(old): receipt_id(new) for old, new in links}
        self.outcomes = {}
        for approval, outcome in rig.query("SELECT approval, outcome FROM replays"):
            self.outcomes.setdefault(approval.hex(), Counter())[outcome] += 1

        replayed = (ids for run_id, ids in self.receipts.items() if run_id.startswith("replay-"))
        self.replays = {it: Replay.of(rig, it) for ids in replayed for it in ids}
        self.states = {item["receipt_id"]: item["state"] for item in rig.api.every_receipt()}
        self.documents = rig.catalog.entities("document")
        self.incidents = [
            it["incidentInfo"]["value"] for it in rig.catalog.entities("incident").values()
        ]
        self.resources = rig.kubectl.items("quarantines,replayapprovals")

    def of_kind(self, kind):
        return [it for it in self.resources if it["kind"] == kind]

    def is_tagged(self, receipt):
        aspect = self.documents.get(document_urn(receipt), {}).get("globalTags", {})
        return QUARANTINED in [tag["tag"] for tag in aspect.get("value", {}).get("tags", [])]

    def decisions(self, scenario):
        return [receipt for run_id in scenario.spans for receipt in self.receipts.get(run_id, [])]


def check(ledger, found):
    """The promises that are broken."""
    rules = (answers, publication, holds, projections, recoveries, replays)
    return sorted(Violation(*it) for rule in rules for it in rule(ledger, found))


def lasting_violations(rig, ledger):
    """Of a rig at rest. Resources trail the database, so they are given a little time."""
    deadline = time.monotonic() + 90
    while (violations := check(ledger, Evidence(rig))) and time.monotonic() < deadline:
        print(f"Not yet so: {dict(Counter(it.promise for it in violations))}")
        time.sleep(1)
    return violations


def answers(ledger, found):
    for answer in ledger.answers.keys() - {200, 429, 503, "none"}:
        yield "a sound run is never refused", str(answer)
    for run_id in (ledger.sealed.keys() | ledger.staged) - found.receipts.keys():
        yield "what was taken in is never lost", run_id
    for run_id, answered in ledger.sealed.items():
        if found.committed.get(run_id, float("inf")) > answered:
            yield "200 means that the catalog has it", run_id
    for run_id, receipts in found.receipts.items():
        if len(receipts) > 1:
            yield "a run has one receipt", run_id
    for row in ledger.witnessed - found.history:
        yield "history is never edited", row


def publication(_, found):
    wanted = {document_urn(it) for receipts in found.receipts.values() for it in receipts}
    infos = {urn: it["documentInfo"] for urn, it in found.documents.items() if "documentInfo" in it}
    for urn in wanted ^ {urn for urn in infos if ".receipt." in urn}:
        yield "the catalog shows every receipt, and no other", urn
    for urn, info in infos.items():
        if info["systemMetadata"]["version"] != "1":
            yield "a Document has one value", urn
    related = (info["value"].get("relatedDocuments", []) for info in infos.values())
    shown = Counter(tuple(it["document"] for it in pair) for pair in related if pair)
    links = Counter(tuple(map(document_urn, pair)) for pair in found.successors.items())
    for pair in (shown - links) + (links - shown):
        yield "the catalog shows each supersession once", pair[0]


def holds(ledger, found):
    for scenario in ledger.scenarios:
        changed = scenario.agent in ledger.changed
        for receipt in found.decisions(scenario):
            held = changed and receipt not in found.successors
            state = "STALE" if held else "SUPERSEDED" if changed else "UNAFFECTED"
            if found.states.get(receipt) != state:
                yield "no change is missed, and none is imagined", f"{scenario.agent} {receipt}"
            if found.is_tagged(receipt) != held:
                yield "exactly the held are tagged", f"{scenario.agent} {receipt}"


def projections(ledger, found):
    for scenario in ledger.scenarios:
        hit = found.decisions(scenario) if scenario.agent in ledger.changed else []
        held = len([receipt for receipt in hit if receipt not in found.successors])
        ours = [
            it["status"]["state"] for it in found.incidents if scenario.dataset in it["entities"]
        ]
        if ours != (["ACTIVE" if held else "RESOLVED"] if hit else []):
            yield "a change has one incident, open while it holds", f"{scenario.agent} {ours}"
        ours = [it for it in found.of_kind("Quarantine") if it["spec"]["agent"] == scenario.agent]
        shown = sum(it["status"].get("decisions", {}).get("stale", 0) for it in ours)
        if shown != held:
            yield "a Quarantine counts what is held", f"{scenario.agent} {shown} of {held}"


def recoveries(ledger, found):
    sent = {it for scenario in ledger.scenarios for it in found.decisions(scenario)}
    made = {it for receipts in found.receipts.values() for it in receipts} - sent
    fresh = {it for run_id in ledger.fresh for it in found.receipts.get(run_id, [])}
    for receipt in (made - fresh) ^ (set(found.successors.values()) - fresh):
        yield "no decision is recovered twice", receipt
    for receipt in made:
        if found.states.get(receipt) != "UNAFFECTED" or found.is_tagged(receipt):
            yield "a successor is free", receipt

    statuses = {it["metadata"]["name"]: it["status"] for it in found.of_kind("ReplayApproval")}
    for name, runs in ledger.approvals.items():
        status = statuses.get(name, {})
        outcomes = found.outcomes.get(status.get("id", "").rpartition(":")[2], Counter())
        # A sandbox that is lost with the API server leaves its decision held, and says so.
        lost = outcomes["SANDBOX_LOST"]
        recovered = outcomes["CHANGED"] + outcomes["UNCHANGED"]
        left = [run for run in runs if found.receipts.get(run, [None])[0] not in found.successors]
        told = (status.get("phase"), status.get("recovered"), status.get("failed"))
        if told != ("Failed" if lost else "Closed", recovered, lost) or len(left) > lost:
            yield "an approval ends, and says what it did", f"{name} {told} {dict(outcomes)}"
    if sum(status.get("recovered", 0) for status in statuses.values()) != len(found.successors):
        yield "no decision is recovered twice", "the approvals' counts"


def replays(ledger, found):
    """By the successors' receipts, which no key of the database limits to one for each decision."""
    began, _ = ledger.troubled
    if not any(
        it.runtime == "KUBERNETES_POD" and it.ended > began for it in found.replays.values()
    ):
        yield "the faults fall on replays in pods", "none recovered a decision"
    runs = {it: run_id for run_id, receipts in found.receipts.items() for it in receipts}
    for successor, replay in found.replays.items():
        if found.successors.get(replay.source) != successor:
            yield "no decision is recovered twice", replay.source
        if not replay.given.endswith(f" {runs.get(replay.source)}"):
            yield "a replay answers its own decision", successor
