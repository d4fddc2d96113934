"""DataHub's SDK parses all that GlassBox leaves in the catalog, at each stage of a recall."""

import pytest
from harness.aspects import assert_sdk_parses
from harness.dev import Dev
from harness.scenario import Scenario


def test_the_sdk_parses_every_aspect_of_a_recall(tmp_path):
    with Dev(tmp_path) as site:
        scenario = Scenario(site).hold()
        held = site.catalog.entities()
        site.recover(scenario.approval())
        recovered = site.catalog.entities()

    entities = [*held.values(), *recovered.values()]
    aspects = [(name, it["value"]) for entity in entities for name, it in entity.items()]
    for name, value in aspects:
        assert_sdk_parses(name, value)
    ours = {"documentInfo", "documentSettings", "subTypes", "globalTags", "incidentInfo"}
    assert {name for name, _ in aspects} >= ours


@pytest.mark.parametrize(
    "value",
    [{"typeNames": ["a"], "colour": "red"}, {"typeNames": "a"}, {}],
    ids=["unknown member", "wrong type", "missing member"],
)
def test_the_parsing_is_strict(value):
    assert_sdk_parses("subTypes", {"typeNames": ["a"]})
    with pytest.raises(Exception, match=r"(?i)subTypes|typeNames"):
        assert_sdk_parses("subTypes", value)
