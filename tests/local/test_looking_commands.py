"""`glassbox status`, `explain`, `receipts` and `campaigns`, on both databases and over HTTP."""

import json
import socket

import pytest
from harness import spans
from harness.process import BIN, glassbox, run


def short(identifier):
    return identifier.rpartition(":")[2][:12]


def rows(result):
    return [line.split() for line in result.stdout.splitlines()[1:]]


def remote(site, **changes):
    return {"GLASSBOX_API_URL": site.api.url, "GLASSBOX_API_TOKEN": site.api.token or ""} | changes


def test_json_is_the_apis_answer_from_a_database_or_a_server(recall):
    held, site = recall.held[0], recall.site
    questions = {
        ("status", recall.runs[2]): f"receipts/{held}/status",
        ("explain", short(held)[:7]): f"receipts/{held}/explanation",
        ("campaigns", recall.quarantine): f"campaigns/{recall.campaign}",
        ("campaigns", short(recall.campaign), "--wait"): f"campaigns/{recall.campaign}",
        ("campaigns", "--open"): "campaigns?open=true",
        ("receipts", "--held"): "receipts?quarantined=true",
    }
    for command, path in questions.items():
        answer = recall.get(path)
        assert json.loads(site.glassbox(*command, "-o", "json").stdout) == answer
        assert json.loads(glassbox(*command, "--json", env=remote(site)).stdout) == answer


def test_receipts_are_listed_by_filter_and_printed_for_verifying(recall):
    def listed(*flags):
        return sorted(row[0] for row in rows(recall.site.glassbox("receipts", *flags)))

    held = sorted(map(short, recall.held))
    assert listed("--state=stale", "--since=1d") == held
    assert listed(f"--campaign={short(recall.campaign)}", "--held") == held
    assert "No decision matches" in recall.site.glassbox("receipts", "--until=1d").stdout
    cut = recall.site.glassbox("receipts", "--limit=3")
    assert (len(rows(cut)), "raise --limit" in cut.stderr) == (3, True)

    receipt = recall.site.glassbox("receipts", held[0]).stdout
    assert held[0] in glassbox("verify", "-", stdin=receipt).stdout


def test_explain_tells_the_story_in_order(recall):
    said = recall.site.glassbox("explain", recall.runs[0]).stdout

    story = [
        "SUPERSEDED",
        "signed by a trusted key",
        "Read amount of",
        "It was spared: it provably did not read that field",
        "amount declared incorrect (A bad load)",
        "Held as STALE",
        f"Replaced by {short(recall.successors[0])}",
        f"glassbox explain {short(recall.successors[0])}",
    ]
    places = [said.index(part) for part in story]
    assert places == sorted(places)


def test_status_and_campaigns_say_what_is_held_and_what_to_do(recall):
    def said(*command):
        return recall.site.glassbox(*command).stdout

    assert said("status").startswith("2 decisions held: 2 stale")
    assert said("status", recall.held[0]).startswith("STALE, and held.")
    assert said("status", recall.successors[0]).startswith("UNAFFECTED.")
    assert short(recall.campaign) in said("campaigns")
    assert "CHANGE_RECORDED" in said("audit", recall.quarantine).splitlines()[1]
    assert "AUTHORIZED" in said("audit", short(recall.approval))
    assert f"replay plan {recall.quarantine}" in said("campaigns", recall.campaign)
    assert "2 of 2 decisions recovered" in said("campaigns", recall.campaign)


def test_a_trace_of_two_runs_is_ambiguous(site, scenario):
    first, second = scenario.ingest().new_run(), scenario.new_run()
    second["traceId"] = first["traceId"]
    spans.export(site.receiver, [first, second])

    said = site.glassbox("status", first["traceId"], status=2).stderr
    assert all(part in said for part in ["ambiguous", *scenario.receipt_ids()])


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["explain", "nothing"], "`glassbox receipts` lists"),
        (["campaigns", "abc"], "at least four digits"),
        (["receipts", "--since=yesterday"], "an age such as"),
        (["receipts", "--state=fine"], "at-risk"),
    ],
)
def test_an_error_says_what_to_do(site, command, advice):
    assert advice in site.glassbox(*command, status=2).stderr


def test_a_server_that_is_absent_wrong_or_locked_is_explained(recall):
    def complaint(**changes):
        return glassbox("status", env=remote(recall.site, **changes), status=2).stderr

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        absent = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert "start `glassbox dev`" in complaint(GLASSBOX_API_URL=absent)
    assert "check that --api-url" in complaint(GLASSBOX_API_URL=recall.site.catalog.url)
    if recall.site.api.token:
        assert "set GLASSBOX_API_TOKEN" in complaint(GLASSBOX_API_TOKEN="wrong")


def test_bash_completes_commands():
    script = f"""source <({BIN}/glassbox completions bash)
        COMP_WORDS=(glassbox expl) COMP_CWORD=1; _glassbox glassbox expl glassbox
        echo "${{COMPREPLY[@]}}" """

    assert run("bash", "-c", script).stdout.split() == ["explain"]
