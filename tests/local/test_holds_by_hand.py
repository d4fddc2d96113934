"""`glassbox declare`, `hold`, `release` and `audit`, and an agent's lifetime."""

import re
import time

from harness import spans
from harness.dev import Dev
from harness.scenario import Scenario

TOMORROW = time.strftime("%FT%TZ", time.gmtime(time.time() + 86400))


def campaign_id(said):
    return re.search(r"gbx:invalidation:sha256:[0-9a-f]{64}", said.stdout)[0]


def test_a_declared_change_is_counted_held_released_and_audited(site, scenario, tmp_path):
    scenario.ingest().decide(2)
    declare = ["declare", scenario.dataset, f"--to={TOMORROW}", "--reason=A bad load"]
    declare.append(f"--datahub-server={site.catalog.url}")

    assert "0 decisions would be held" in site.glassbox(*declare, "--field=id", "--dry-run").stdout
    assert "2 decisions would be held" in site.glassbox(*declare, "--dry-run").stdout
    assert scenario.states() == ["UNAFFECTED"] * 2
    campaign = campaign_id(site.glassbox(*declare, "--field=amount"))
    scenario.await_hold()

    release = ["release", scenario.quarantine, "--reason=Checked against the ledger"]
    stranger = tmp_path / "stranger.key"
    site.glassbox("keys", "new", "stranger", "--policy", tmp_path / "other.json", "--out", stranger)
    refused = site.glassbox(*release, f"--key={stranger}", status=1)
    assert "Refused" in refused.stdout
    assert scenario.states() == ["STALE"] * 2
    assert "Released 2 decisions" in site.glassbox(*release, f"--key={site.approver_key}").stdout
    assert scenario.states() == ["UNAFFECTED"] * 2

    trail = site.glassbox("audit", campaign).stdout
    steps = ["CHANGE_RECORDED", "RELEASE_DENIED", "RELEASED .*: Checked against the ledger"]
    assert re.search(".*".join(steps), trail, re.DOTALL)


def test_decisions_are_held_by_name_or_by_agent(site, scenario):
    first, _ = scenario.ingest().decide(2).receipt_ids()

    site.glassbox("hold", first, "--reason=Disputed")
    assert scenario.states() == ["AT_RISK", "UNAFFECTED"]
    site.glassbox("hold", f"--agent={scenario.agent}", f"--to={TOMORROW}", "--reason=A bad prompt")
    assert scenario.decide().states() == ["AT_RISK"] * 3


def test_a_configured_lifetime_spares_the_decisions_that_have_outlived_it(tmp_path):
    config = tmp_path / "glassbox.yaml"
    config.write_text("agents:\n  brief: {lifetime: 1h}\n")
    with Dev(tmp_path, "--config", config) as site:
        scenario = Scenario(site).ingest()
        scenario.agent = "brief"
        old = scenario.new_run()
        then = str(time.time_ns() - 2 * 3600 * 10**9)
        old["startTimeUnixNano"] = old["endTimeUnixNano"] = old["events"][0]["timeUnixNano"] = then
        assert spans.export(site.receiver, [old]).ok
        scenario.decide().ingest(amount="text")

        site.await_hold("brief", stale=1)
        assert scenario.states() == ["UNAFFECTED", "STALE"]
