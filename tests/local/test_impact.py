"""`glassbox impact`."""

import json

import pytest
from datahub.metadata import schema_classes as model
from harness.clients import schema
from harness.process import eventually
from harness.scenario import Scenario


def reading(site, dataset=None, agent=None, runs=1):
    """Decisions that read `amount`, of a table that also has `note`."""
    scenario = Scenario(site)
    scenario.dataset, scenario.agent = dataset or scenario.dataset, agent or scenario.agent
    site.catalog.emit(scenario.dataset, schema({"amount": "integer", "note": "text"}))
    scenario.decide(runs)
    eventually(site.is_idle, "the table's first survey")
    return scenario


def predicted(site, *flags, status):
    report = json.loads(site.glassbox("impact", *flags, "-o", "json", status=status).stdout)
    assert report["kind"] == "PREDICTION"
    return {it["agent"]: it["stale"] for change in report["changes"] for it in change["agents"]}


@pytest.mark.parametrize(
    ("flag", "column", "aspect"),
    [
        ("--drop", ".amount", schema({"note": "text"})),
        ("--retype", ".AMOUNT", schema({"amount": "text", "note": "text"})),
        ("--deprecate", "", model.DeprecationClass(True, "", "urn:li:corpuser:me")),
        ("--drop", "", model.StatusClass(removed=True)),
    ],
    ids=["drop", "retype", "deprecate", "drop the table"],
)
def test_the_prediction_stores_nothing_and_is_what_the_change_then_does(site, flag, column, aspect):
    pricing = reading(site, runs=3)
    report = reading(site, pricing.dataset)
    campaigns = site.api.get("/api/v1/campaigns").json()

    prediction = predicted(site, flag, f"{pricing.agent}.table{column}", status=1)
    assert prediction == {pricing.agent: 3, report.agent: 1}
    assert pricing.states() == ["UNAFFECTED"] * 3
    assert site.api.get("/api/v1/campaigns").json() == campaigns

    site.catalog.emit(pricing.dataset, aspect)
    for agent, stale in prediction.items():
        site.await_hold(agent, stale)


def test_a_column_that_nobody_read_may_go_and_a_misspelt_one_is_refused(site):
    table = f"{reading(site).agent}.table"
    assert predicted(site, "--drop", f"{table}.note", status=0) == {}

    for name in (f"{table}.amuont", f"x{table}.amount", "urn:li:glossaryTerm:nobody", "..", "%"):
        flag = "--deprecate" if name.startswith("urn") else "--drop"
        assert "--allow-unknown" in site.glassbox("impact", flag, name, status=2).stderr
        assert "No decision relies" in site.glassbox("impact", flag, name, "--allow-unknown").stdout
    assert "takes a column" in site.glassbox("impact", "--retype", table, status=2).stderr


def test_a_name_with_two_meanings_is_refused_with_their_urns(site):
    urns = [f"urn:li:dataset:(urn:li:dataPlatform:mysql,{it}.twins,PROD)" for it in ("eu", "us")]
    europe, _ = (reading(site, urn) for urn in urns)

    refusal = site.glassbox("impact", "--drop", "twins.amount", status=2).stderr
    fields = [f"urn:li:schemaField:({urn},amount)" for urn in urns]
    assert all(it in refusal for it in ["ambiguous", *fields])
    for name in ("eu.twins.amount", '"eu"."twins"."amount"', fields[0]):
        assert predicted(site, "--drop", name, status=1) == {europe.agent: 1}


def test_with_the_catalog_the_readers_of_a_sibling_count(site):
    scenario = reading(site)
    in_dbt = scenario.dataset.replace("postgres", "dbt")
    site.catalog.emit(in_dbt, model.SiblingsClass([scenario.dataset], primary=True))
    change = ["--drop", f"urn:li:schemaField:({in_dbt},amount)"]

    site.glassbox("impact", *change, status=2)
    assert predicted(site, *change, "--datahub-server", site.catalog.url, status=1) == {
        scenario.agent: 1
    }


def test_markdown_keeps_an_agents_name_as_text(site):
    scenario = reading(site, agent="a|b `c` @everyone <img>", runs=2)
    field = f"urn:li:schemaField:({scenario.dataset},amount)"
    comment = site.glassbox("impact", "--drop", field, "-o", "markdown", status=1).stdout

    assert comment.startswith("### Predicted impact")
    assert "| `` a\\|b `c` @everyone <img> `` | 2 | 0 | 0 |" in comment
    assert "would hold 2 decisions" in site.glassbox("impact", "--drop", field, status=1).stdout
