"""An upgrade and a rollback, while agents go on deciding."""

import threading
from concurrent.futures import ThreadPoolExecutor

import requests
from harness import spans
from harness.process import eventually, run


def keep_deciding(scenario, done):
    """As an exporter does: each run is sent again until it is answered 200."""

    def is_taken(span):
        try:
            return spans.export(scenario.site.receiver, [span], timeout=10).ok
        except requests.RequestException:
            return False

    while not done.wait(0.2):
        span = scenario.new_run()
        eventually(lambda span=span: is_taken(span), "a run to be taken")


def test_a_rolling_upgrade_and_its_rollback_lose_nothing(site, scenario):
    release = ["glassbox", f"--namespace={site.kubectl.name}"]
    # Other tests have scaled the operator by hand.
    force = "--force-conflicts"

    def serving():
        pods = site.kubectl.items("pods", "--field-selector=status.phase=Running")
        return {it["metadata"]["name"] for it in pods}

    def await_replacement(old, count):
        eventually(lambda: len(now := serving()) == count and not now & old, "the new pods")
        lease = "lease/glassbox-operator"
        eventually(
            lambda: site.kubectl.get(lease)["spec"].get("holderIdentity") in serving(), lease
        )
        return serving()

    scenario.ingest()
    first, done = serving(), threading.Event()
    with ThreadPoolExecutor() as pool:
        agent = pool.submit(keep_deciding, scenario, done)
        try:
            changes = "--set=receiver.replicas=2,operator.replicas=2,podAnnotations.round=second"
            site.helm("upgrade", "--reuse-values", force, changes)
            second = await_replacement(first, 4)
            run("helm", "test", *release)
            run("helm", "rollback", *release, "--wait", force)
            await_replacement(second, 2)
        finally:
            done.set()
        agent.result()

    assert len(site.api.every_receipt(agent=scenario.agent)) == len(scenario.spans)
    scenario.ingest(amount="text")

    def held():
        return site.api.every_receipt(agent=scenario.agent, state="STALE")

    eventually(lambda: len(held()) == len(scenario.spans), "every decision to be held")
    (hold,) = site.quarantines(scenario.agent)
    site.hold_of(hold["name"])
