"""The chart's one switch. It is also where a burst of changes can get in no other test's way."""

from collections import Counter

import pytest
from harness.process import eventually
from harness.release import Trial
from harness.scenario import Scenario
from harness.story import Story

MOST_OBJECTS = 200


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    with Trial(tmp_path_factory.mktemp("trial")) as site:
        yield site


def test_the_story_in_the_trial(site):
    Story(site).tell()
    site.await_ready("glassbox", "--all")

    kinds = sorted(resource["kind"] for resource in site.kubectl.items("glassbox"))
    assert kinds == ["Campaign", "Quarantine", "ReplayApproval"]
    assert len(site.replay_pods.pods()) == 1
    eventually(lambda: not site.replays.items("pods"), "the replay pod to go")


def test_a_burst_of_changes_makes_a_bounded_number_of_objects(site):
    def phases(kind):
        return Counter(it["status"].get("phase") for it in site.kubectl.items(kind))

    def unshown():
        return site.api.metric("glassbox_holds_without_an_object", kind="Quarantine")

    scenario = Scenario(site).ingest().decide()
    for length in range(1, MOST_OBJECTS + 4):
        scenario.ingest(amount=f"varchar({length})" if length % 2 else "integer")
    eventually(lambda: unshown() == 3, "every change to be assessed", seconds=240)

    # What the story left settled has made room.
    eventually(lambda: phases("quarantines") == {"Holding": MOST_OBJECTS}, "the Quarantines")
    eventually(lambda: phases("campaigns") == {"Open": MOST_OBJECTS}, "the Campaigns")
    holds = {hold["name"] for hold in site.quarantines(scenario.agent)}
    shown = {it["metadata"]["name"] for it in site.kubectl.items("quarantines")}
    waiting = holds - shown
    assert len(waiting) == 3

    site.apply(site.release(f"quarantine/{min(shown)}", "Checked"))
    eventually(lambda: unshown() == 2, "a hold to move up")
    eventually(lambda: phases("quarantines") == {"Holding": MOST_OBJECTS}, "its object")
    assert len(waiting & {it["metadata"]["name"] for it in site.kubectl.items("quarantines")}) == 1
