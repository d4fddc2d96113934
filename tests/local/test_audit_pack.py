"""`glassbox export`, and `glassbox verify` on what it writes."""

import hashlib
import json
from datetime import UTC, datetime

import pytest
from harness.marker import assert_raw_free
from harness.process import edit_json, glassbox, new_key
from harness.scenario import Scenario


@pytest.fixture(scope="module")
def recovered(site):
    scenario = Scenario(site).hold(runs=2)
    site.recover(scenario.approval())
    return scenario


@pytest.fixture(scope="module")
def pack(site, recovered):
    (finding,) = site.api.status(recovered.receipt_ids()[0])["findings"]
    return site.glassbox("export", "--campaign", finding["campaign_id"][-64:][:10]).stdout


def verified(pack, *flags, status=0):
    return json.loads(glassbox("verify", "-", "--json", *flags, stdin=pack, status=status).stdout)


def documents(pack, kind):
    records = [json.loads(line) for line in pack.splitlines()]
    return [record["document"] for record in records if record.get("kind") == kind]


def chain(lines):
    """As the manual defines it."""
    digest = bytes(32)
    for line in lines:
        digest = hashlib.sha256(b"\0".join([b"glassbox.audit-pack.v1", digest, line.encode()]))
        digest = digest.digest()
    return digest.hex()


def test_a_campaigns_pack_holds_its_whole_story_and_verifies_offline(site, recovered, pack):
    report = verified(pack, "--signer-trust-policy", site.signers)
    twice = {"finding": 2, "supersession": 2, "decision": 4, "receipt": 4}
    assert report["records"] == {"campaign": 1, "approval": 1} | twice
    assert glassbox("verify", "-", stdin=pack).stdout.startswith("VALID audit pack")

    for receipt_id in recovered.receipt_ids():
        assert site.api.receipt(receipt_id).text in pack
        assert site.successor(receipt_id) in documents(pack, "receipt")
    assert {it["settlement"] for it in documents(pack, "finding")} == {"RECOVERED"}
    assert documents(pack, "approval")[0]["signatures"]
    *lines, seal = pack.splitlines()
    assert json.loads(seal)["digest"] == chain(lines)
    assert_raw_free("the pack", pack, control=recovered.agent)


def test_a_periods_pack_holds_its_runs_and_their_releases_and_no_others(site, recovered, tmp_path):
    since, path = datetime.now(UTC).isoformat(), tmp_path / "period.pack"
    # More than one page of runs.
    scenario = Scenario(site).ingest().decide(runs=210).ingest(amount="text")
    site.settle()
    (hold,) = site.quarantines(scenario.agent)
    scenario.quarantine = hold["name"]
    site.glassbox("release", scenario.quarantine, "--reason=Harmless", "--key", site.approver_key)
    until = datetime.now(UTC).isoformat()
    Scenario(site).decide()
    site.glassbox("export", "--since", since, "--until", until, "--out", path)

    each = dict.fromkeys(["decision", "receipt", "finding"], 210)
    assert verified(path.read_text())["records"] == {"campaign": 1, "release": 1} | each
    assert {it["run_id"] for it in documents(path.read_text(), "decision")} == scenario.spans.keys()
    assert "no campaign" in site.glassbox("export", "--campaign=nothing", status=2).stderr
    whole = site.glassbox("export", "--campaign", scenario.quarantine).stdout
    assert verified(whole)["records"] == {"campaign": 1, "release": 1} | each


def test_any_edit_is_found_even_if_the_digest_is_made_to_fit(pack):
    *lines, seal = pack.splitlines()

    def errors(edited):
        refitted = json.dumps(json.loads(seal) | {"digest": chain(edited)})
        return "\n".join(verified("\n".join([*edited, refitted]), status=1)["errors"])

    for index in range(1, len(lines)):
        assert "does not sign" in errors(lines[:index] + lines[index + 1 :])
    assert "does not sign" in errors([lines[0], *reversed(lines[1:])])
    assert "does not sign" in errors([it.replace("RECOVERED", "RELEASED") for it in lines])
    assert "the receipt fails" in errors([it.replace("SUCCEEDED", "ABSTAINED") for it in lines])
    assert "the pack lacks" in errors([it for it in lines if '{"kind":"approval"' not in it])
    assert "cut short" in verified("\n".join(lines), status=1)["errors"][0]
    assert "follows the seal" in verified(pack + lines[1], status=1)["errors"][0]


def test_a_pack_survives_being_saved_on_windows(pack):
    assert verified(f"\ufeff{pack}\n".replace("\n", " \r\n").encode())["valid"]


def test_the_seal_and_each_receipt_need_a_trusted_key(site, recovered, pack, tmp_path):
    policy = tmp_path / "signers.json"
    policy.write_text(site.signers.read_text())
    env = {
        "GLASSBOX_DATA_DIR": site.data,
        "GLASSBOX_RECEIPT_SIGNING_KEY": new_key("auditor", policy).read_text(),
        "GLASSBOX_SIGNER_TRUST_POLICY_PATH": policy,
    }
    by_auditor = glassbox("export", "--campaign", recovered.quarantine, env=env).stdout
    assert verified(by_auditor, "--signer-trust-policy", policy)["valid"]
    unknown = verified(by_auditor, "--signer-trust-policy", site.signers, status=1)
    assert "UNKNOWN_KEY_ID" in unknown["trust"]["failure_codes"]

    edit_json(policy, lambda it: it["signers"][0].update(status="RETIRED"))
    verified(pack, "--signer-trust-policy", policy, status=1)
    verified(pack, "--signer-trust-policy", policy, "--trust-mode=HISTORICAL")
    edit_json(policy, lambda it: it["signers"][0].update(status="REVOKED"))
    revoked = verified(by_auditor, "--signer-trust-policy", policy, status=1)
    assert "SIGNER_REVOKED" in revoked["errors"][0]
