"""One agent that reads the `amount` of one dataset, neither of which any other test uses."""

import json
import secrets

from harness import spans
from harness.clients import schema
from harness.manual import example
from harness.marker import MARKER
from harness.process import now

# Answers with the request that it was given, and is as careless with it as an agent can be.
ECHO = "tee /tmp/request; cat /tmp/request >&2"


class Scenario:
    def __init__(self, site):
        self.site, self.agent, self.spans = site, f"agent-{secrets.token_hex(4)}", {}
        self.dataset = f"urn:li:dataset:(urn:li:dataPlatform:postgres,{self.agent}.table,PROD)"

    def ingest(self, amount="integer"):
        self.site.catalog.emit(self.dataset, schema({"amount": amount}))
        return self

    def new_run(self):
        """The span of one more decision, which is not sent."""
        run_id = f"{self.agent}-{len(self.spans)}"
        values = {role: f"{MARKER} {role} {run_id}" for role in ("given", "read", "decided")}
        for value in values.values():
            spans.keep(self.site.values, value)
        self.spans[run_id] = spans.agent_span(self.agent, run_id, self.dataset, "amount", **values)
        return self.spans[run_id]

    def decide(self, runs=1):
        return self.export([self.new_run() for _ in range(runs)])

    def export(self, runs):
        response = spans.export(self.site.receiver, runs)
        assert (response.status_code, response.json()) == (200, {})
        return self

    def hold(self, runs=1):
        """Decides, retypes the column, and waits for the quarantine."""
        return self.ingest().decide(runs).ingest(amount="text").await_hold()

    def await_hold(self):
        self.quarantine = self.site.await_hold(self.agent, stale=len(self.spans))
        return self

    def campaign(self, **spec):
        """A user's Campaign, which says that the column has been wrong until now."""
        spec = {"asset": self.dataset, "window": {"to": now()}, "dryRun": False} | spec
        return example("Campaign", self.agent, **spec)

    def own_quarantine(self):
        """A user's Quarantine of all that the agent has decided until now."""
        return example("Quarantine", self.agent, agent=self.agent, window={"to": now()})

    def decisions(self):
        """The API's summaries of the original runs, in order."""
        found = {item["run_id"]: item for item in self.site.api.receipts(agent=self.agent)}
        return [found[run_id] for run_id in self.spans]

    def receipt_ids(self):
        return [decision["receipt_id"] for decision in self.decisions()]

    def states(self):
        return [decision["state"] for decision in self.decisions()]

    def corrections(self):
        return [{"run": run, "values": {"amount": f"{MARKER} corrected"}} for run in self.spans]

    def plan(self, script=ECHO, *flags, image=None):
        """A plan in which a shell script stands for the agent."""
        image, command = image or self.site.image("shell"), ["/bin/sh", "-c", script]
        return self.site.plan(self.quarantine, self.corrections(), image, command, *flags).stdout

    def plan_adoption(self, decided):
        """Makes its one decision afresh, as `<run>-again`, and plans to adopt that."""
        (old,) = self.spans
        spans.keep(self.site.values, decided)
        values = {"given": "again", "read": "right", "decided": decided}
        fresh = spans.agent_span(self.agent, f"{old}-again", self.dataset, "amount", **values)
        # Beyond the allowance for clocks that differ, so that it is known to follow the change.
        later = str(int(fresh["startTimeUnixNano"]) + 60 * 10**9)
        fresh["events"][0]["timeUnixNano"] = later
        self.export([fresh | {"startTimeUnixNano": later, "endTimeUnixNano": later}])
        pairs = json.dumps([{"run": old, "adopt": f"{old}-again"}])
        return self.site.glassbox("replay", "plan", self.quarantine, "--corrections=-", stdin=pairs)

    def approval(self, script=ECHO, *flags):
        return self.site.approve(self.plan(script, *flags))

    def new_outputs(self):
        return [self.site.output(self.site.successor(old)) for old in self.receipt_ids()]
