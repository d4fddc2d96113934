"""Named keys, and what one team can do to another's runs: nothing."""

import hashlib
import itertools
import json
import secrets

import pytest
from harness import spans
from harness.outpost import SERVE, Outpost, accepted, decision, send
from harness.process import eventually, glassbox, run


class Teams:
    """Pricing, and three who know its ids: a team, a team with any agent, and the shared token."""

    def __init__(self, outpost):
        self.outpost, self.tokens = outpost, {"shared": secrets.token_hex()}
        for name, *flags in [
            ("pricing", "--team=pricing", "--agent=pricer"),
            ("pricing-next", "--team=pricing", "--agent=pricer"),
            ("support", "--team=support", "--agent=helper"),
            ("lab", "--team=lab"),
        ]:
            self.tokens[name] = outpost.issue(name, *flags)
        flags = [f"--ingestion-keys={outpost.keys}", "--max-trace-spans=20"]
        self.server = outpost.receiver(*flags, GLASSBOX_OTLP_BEARER_TOKEN=self.tokens["shared"])
        self.api = outpost.api()

    def send(self, who, *runs):
        return send(self.server, *runs, token=self.tokens[who])

    def only(self, run_id):
        """The status and the receipt of a run that was never corrected."""
        (found,) = self.api.receipts(run_id=run_id, all="true")
        return self.api.status(found["receipt_id"]), self.api.receipt(found["receipt_id"]).json()


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    with Outpost(tmp_path_factory.mktemp("teams")) as outpost:
        yield Teams(outpost)


others = pytest.mark.parametrize("other", ["support", "lab", "shared"])


def call(victim, tool, **members):
    """A tool span below the agent span `victim`."""
    facts = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    own = {"spanId": secrets.token_hex(8), "parentSpanId": victim["spanId"], "events": []}
    return victim | own | {"attributes": spans.attributes(facts)} | members


def under_its_trace(victim, _):
    return [call(victim, "forged")]


def with_its_span_id(victim, _):
    return [call(victim, "forged", spanId=victim["spanId"], parentSpanId="1" * 16)]


def as_a_run_below_it(victim, run_id):
    child = decision("helper", secrets.token_hex(4), traceId=victim["traceId"])
    child["attributes"] += spans.attributes({"glassbox.parent_run.id": f"pricing.{run_id}"})
    return [child | {"parentSpanId": victim["spanId"]}]


def naming_its_run(victim, run_id):
    named = spans.attributes({"glassbox.run.id": f"pricing.{run_id}"})
    broken = call(victim, "forged", parentSpanId="")
    return [broken | {"attributes": broken["attributes"] + named, "events": victim["events"]}]


def claiming_its_run_id(_, run_id):
    return [decision(agent, claim) for agent, claim in [("x", run_id), ("x", f"pricing.{run_id}")]]


def claiming_it_for_an_own_agent(_, run_id):
    return [decision("helper", f"pricing.{run_id}")]


def as_a_copy_of_it(victim, _):
    return [victim]


def flooding_its_trace(victim, _):
    return [call(victim, "forged") for _ in range(30)]


@others
@pytest.mark.parametrize(
    "forge",
    [
        *(under_its_trace, with_its_span_id, as_a_run_below_it, naming_its_run),
        *(claiming_its_run_id, claiming_it_for_an_own_agent, as_a_copy_of_it, flooding_its_trace),
    ],
)
def test_a_run_is_untouched_by_others_in_either_order(teams, other, forge):
    for order in itertools.permutations(["pricing", other]):
        run_id = secrets.token_hex(4)
        victim = decision("pricer", run_id)
        for who in order:
            if who == "pricing":
                assert accepted(teams.send(who, victim))
            else:
                assert teams.send(who, *forge(victim, run_id)).status_code == 200

        status, receipt = teams.only(f"pricing.{run_id}")
        assert (status["state"], status["unproven"]) == ("UNAFFECTED", [])
        assert (receipt["agent"]["id"], receipt["run"]["trace_id"]) == ("pricer", victim["traceId"])
        assert (receipt["actions"], len(receipt["evidence"])) == ([], 1)


def test_a_team_adds_to_its_own_run_with_any_of_its_keys(teams):
    whole = decision("pricer", "shared-by-two-keys")
    assert accepted(teams.send("pricing", call(whole, "look_up")))
    assert accepted(teams.send("pricing-next", whole))
    assert accepted(teams.send("pricing", whole))

    _, receipt = teams.only("pricing.shared-by-two-keys")
    assert len(receipt["actions"]) == 1


@others
def test_a_run_of_another_teams_agent_is_refused_alone(teams, other):
    forged = decision("pricer", secrets.token_hex(4))
    own = decision("helper" if other == "support" else "unclaimed", secrets.token_hex(4))

    partial = teams.send(other, forged, own).json()["partialSuccess"]

    assert partial["rejectedSpans"] == "1"
    assert f"{forged['traceId']}: the sender's key may not send" in partial["errorMessage"]
    assert teams.api.receipts(trace_id=forged["traceId"]) == []
    assert len(teams.api.receipts(trace_id=own["traceId"])) == 1
    codes = [it["code"] for it in teams.outpost.refusals() if it["trace_id"] == forged["traceId"]]
    assert codes == ["FOREIGN_AGENT"]


def test_a_tied_key_sends_no_other_agent(teams):
    assert "partialSuccess" in teams.send("pricing", decision("unclaimed", "stray")).json()


def test_a_decision_that_is_read_by_a_bare_run_id_is_the_teams_own(teams):
    document = "urn:li:document:glassbox.run."
    for given, meant in [("quote", "support.quote"), ("pricing.quote", "pricing.quote")]:
        reader = decision("helper", f"reads-{given}")
        evidence = {"entity_type": "document", "state": "OBSERVED", "role": "INPUT"}
        evidence = {f"glassbox.evidence.{key}": value for key, value in evidence.items()}
        evidence["glassbox.datahub.urn"] = document + given
        reader["events"][0]["attributes"] = spans.attributes(evidence)
        assert accepted(teams.send("support", reader))

        (found,) = teams.api.receipts(urn=document + meant)
        assert found["run_id"] == f"support.reads-{given}"


def test_keys_are_issued_and_revoked_without_a_restart_and_kept_hashed(outpost):
    old = outpost.issue("old")
    server = outpost.receiver(f"--ingestion-keys={outpost.keys}")

    def status(token):
        return send(server, token=token).status_code

    (entry,) = json.loads(outpost.keys.read_text())["keys"]
    assert entry["sha256"] == hashlib.sha256(old.encode()).hexdigest()
    assert [status(it) for it in (old, None, entry["sha256"])] == [200, 401, 401]
    assert (outpost.directory / "old.token").stat().st_mode & 0o777 == 0o600

    new = outpost.issue("new")
    glassbox("keys", "ingestion", "revoke", "old", f"--keys={outpost.keys}")
    eventually(lambda: (status(old), status(new)) == (401, 200), "the list to be read again")
    listed = glassbox("keys", "ingestion", "list", f"--keys={outpost.keys}").stdout
    assert [line.split(",")[0] for line in listed.splitlines()] == ["old: revoked", "new: active"]

    sound = outpost.keys.read_text()
    assert old not in sound + server.log.read_text()
    outpost.keys.write_text("{")
    eventually(lambda: status(new) == 503, "a broken list to admit nobody")
    outpost.keys.write_text("\ufeff" + sound.replace("\n", " \r\n"))
    eventually(lambda: status(new) == 200, "the mended list")


def test_a_list_that_cannot_be_meant_is_refused_and_left_alone(outpost):
    outpost.issue("a", "--team=a", "--agent=x")
    before, out = outpost.keys.read_text(), outpost.directory / "unmade"
    for words, cause in [
        (["new", "a", f"--out={out}"], "listed twice"),
        (["new", "b", f"--out={out}", "--team=b", "--agent=x"], "belongs to the team a"),
        (["new", "b", f"--out={out}", "--agent=y"], "--team"),
        (["new", "b", f"--out={out}", "--team=a.b"], "lowercase letters"),
        (["revoke", "b"], "no key is called b"),
    ]:
        refusal = glassbox("keys", "ingestion", *words, f"--keys={outpost.keys}", status=2)
        assert cause in refusal.stderr
    assert (outpost.keys.read_text(), out.exists()) == (before, False)

    outpost.keys.write_text(before.replace('"revoked"', '"revoke"'))
    refusal = run(*SERVE, f"--ingestion-keys={outpost.keys}", env=outpost.env, status=2)
    assert "unknown field `revoke`" in refusal.stderr
