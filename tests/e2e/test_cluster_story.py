"""The story on Kubernetes: what `Story` asserts anywhere, and what the resources show."""

import time

from harness.clients import schema
from harness.kubernetes import Background, conditions
from harness.manual import example
from harness.process import now
from harness.python_agent import go_from_live_run_to_recovery
from harness.release import name_of
from harness.story import COLUMNS, ORDERS, Story, marked, run_agents


def test_the_story_in_production(site):
    story, kubectl = Story(site), site.kubectl

    def objects():
        """Those of the shop. What other tests held may still be getting its own."""
        shops = {ORDERS, "pricing_agent", "shipping_agent"}
        return {
            name_of(it)
            for it in kubectl.items("glassbox")
            if shops & {it["spec"].get("asset"), it["spec"].get("agent")}
        }

    story.decide()
    story.add_an_unrelated_column()
    assert objects() == set()

    story.retype_amount()
    story.check_the_recall()
    quarantine, campaign = site.hold_of(story.quarantine)
    hold = [name_of(campaign), name_of(quarantine)]
    assert objects() == set(hold)
    assert conditions(campaign) == conditions(quarantine) == {"Ready": "False"}
    assert campaign["spec"]["asset"] == ORDERS
    assert [campaign["status"]["incident"]] == list(site.catalog.incidents(ORDERS))
    assert sorted(quarantine["status"]["sample"]) == sorted(story.prices)
    shown = {"CHANGE": "amount retyped", "PHASE": "Open", "HELD": "3", "READY": "False"}
    assert kubectl.columns(hold[0]).items() >= shown.items()
    shown = {"AGENT": "pricing_agent", "PHASE": "Holding", "STALE": "3", "RECOVERED": "0"}
    assert kubectl.columns(hold[1]).items() >= shown.items()

    approval = story.approve()
    site.recover(approval)
    story.check_the_recovery()
    site.await_ready(*hold)
    (pod,) = site.replay_pods.of(approval)
    assert [container["image"] for container in pod["spec"]["containers"]] == [story.image]
    summary = "3 of 3 decisions recovered, 3 with a new output"
    shown = {"PHASE": "Closed", "READY": "True", "STATUS": summary}
    assert kubectl.columns(name_of(approval)).items() >= shown.items()

    for resource, events in [
        (campaign, {("Warning", "DecisionsHeld"), ("Normal", "Resolved")}),
        (quarantine, {("Warning", "DecisionsHeld"), ("Normal", "Recovered")}),
        (kubectl.get(name_of(approval)), {("Normal", "Authorized"), ("Normal", "Closed")}),
    ]:
        kubectl.await_events(resource, events)


def test_a_python_agent_goes_from_live_run_to_recovery(site, tmp_path):
    for successor in go_from_live_run_to_recovery(site, tmp_path):
        isolation = successor["extensions"]["glassbox.replay"]["isolation"]
        assert (isolation["runtime"], isolation["image"]) == (
            "KUBERNETES_POD",
            site.image("python-agent"),
        )


def timed(action, *arguments):
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def test_a_plan_of_a_thousand_decisions(site, tmp_path, capsys):
    """It follows the story, which must be the first to use the shop's dataset."""
    kubectl, image = site.kubectl, site.image("agent")
    site.catalog.emit(ORDERS, schema(COLUMNS | {"coupon": "text", "amount": "text"}))
    began, ids = now(), [str(number) for number in range(2000, 3001)]
    run_agents(site, [{"id": it, "amount": 10_000, "country": "DE", "note": ""} for it in ids])
    window = {"from": began, "to": now()}
    kubectl.apply(example("Campaign", "thousand", window=window, dryRun=False))
    status = kubectl.await_reason("campaign/thousand", "DecisionsHeld")["status"]
    assert status["decisions"]["stale"] == len(ids)
    site.settle()

    def approval(ids):
        fixes = [{"run": f"price-{it}", "values": marked({"read_amount": "100.00"})} for it in ids]
        plan = site.plan(*status["quarantines"], fixes, image, ["/shop-agents", "replay"])
        return site.approve(plan.stdout)

    def run_bare_pod(name):
        kubectl("run", name, f"--image={image}", "--restart=Never", "--", "--version")
        kubectl("wait", f"pod/{name}", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=3m")

    run_bare_pod("pulls-the-image")
    bare, one = timed(run_bare_pod, "bare"), timed(site.recover, approval(ids[:1]))
    large = approval(ids[1:])
    watch = ["get", "replayapprovals", "--watch", '-ojsonpath={.status.recovered}{"\\n"}']
    only = f"--field-selector=metadata.name={large['metadata']['name']}"
    with Background(kubectl, [*watch, only], tmp_path / "progress") as watched:
        thousand = timed(site.recover, large)
        progress = [int(line) for line in watched.lines() if line]

    assert progress == sorted(progress)
    assert any(0 < recovered < 1000 for recovered in progress)
    assert len(site.replay_pods.of(large)) == 2
    summary = "1000 of 1000 decisions recovered, 1000 with a new output"
    assert kubectl.columns(name_of(large))["STATUS"] == summary
    resolved = kubectl.await_reason("campaign/thousand", "Resolved")
    assert resolved["status"]["decisions"]["recovered"] == len(ids)
    (last,) = site.api.receipts(run_id=f"price-{ids[-1]}", state="SUPERSEDED")
    assert site.output(site.successor(last["receipt_id"]))["price"] == "119.00"
    with capsys.disabled():
        print(f"\nA bare pod: {bare:.1f} s. One decision: {one:.1f} s. 1,000: {thousand:.1f} s.")
