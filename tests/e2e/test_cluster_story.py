"""The story on Kubernetes: what `Story` asserts anywhere, and what the resources show."""

from harness.kubernetes import conditions
from harness.process import eventually
from harness.release import Trial, name_of
from harness.story import ORDERS, Story


def test_the_story_in_production(site):
    story, kubectl = Story(site), site.kubectl

    def objects():
        return {name_of(resource) for resource in kubectl.items("glassbox")}

    story.decide()
    before = objects()
    story.add_an_unrelated_column()
    assert objects() == before

    story.retype_amount()
    story.check_the_recall()
    quarantine, campaign = site.hold_of(story.quarantine)
    hold = [name_of(campaign), name_of(quarantine)]
    assert objects() == before | set(hold)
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


def test_the_story_in_the_trial(cluster, tmp_path):
    with Trial(tmp_path) as site:
        Story(site).tell()
        site.await_ready("glassbox", "--all")

        kinds = sorted(resource["kind"] for resource in site.kubectl.items("glassbox"))
        assert kinds == ["Campaign", "Quarantine", "ReplayApproval"]
        assert len(site.replay_pods.pods()) == 1
        eventually(lambda: not site.replays.items("pods"), "the replay pod to go")
