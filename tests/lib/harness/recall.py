"""A recall in which each decision has come to a different end, for the tests that only look."""

import json
from datetime import UTC, datetime

from harness.process import eventually
from harness.scenario import ECHO, Scenario


def now():
    return datetime.now(UTC).isoformat()


class Recall:
    """Two decisions were recovered, and two are still held. Another agent's was released."""

    def __init__(self, site):
        self.site = site
        self.bystander = Scenario(site).ingest().decide()

        self.excused = Scenario(site).ingest().decide()
        self.declare(self.excused, "amount")
        key = f"--key={site.approver_key}"
        site.glassbox("release", self.excused.await_hold().quarantine, "--reason=Checked", key)

        self.scenario = scenario = Scenario(site).ingest().decide(runs=4)
        self.harmless = self.declare(scenario, "country")
        self.campaign = self.declare(scenario, "amount")
        self.quarantine = scenario.await_hold().quarantine
        fixes, agent = scenario.corrections()[:2], ["/bin/sh", "-c", ECHO]
        plan = site.plan(self.quarantine, fixes, site.image("shell"), agent)
        site.recover(site.approve(plan.stdout))
        eventually(site.is_idle, "the writeback")

        self.runs, receipts = list(scenario.spans), scenario.receipt_ids()
        self.recovered, self.held = receipts[:2], receipts[2:]
        self.successors = [site.api.status(it)["superseded_by"] for it in self.recovered]
        (recovery,) = self.get("recoveries", campaign=self.campaign)["items"]
        self.approval = recovery["approval_id"]

    def declare(self, scenario, field):
        """Returns the campaign's id."""
        flags = [f"--field={field}", f"--to={now()}", "--reason=A bad load"]
        flags.append(f"--datahub-server={self.site.catalog.url}")
        return self.site.glassbox("declare", scenario.dataset, *flags).stdout.split()[2]

    def get(self, path, **query):
        return json.loads(self.site.api.get(f"/api/v1/{path}", **query).content)

    def value_digests(self):
        """The digest of every raw value that an agent read or produced."""
        return [path.stem for path in self.site.values.glob("*.json")]
