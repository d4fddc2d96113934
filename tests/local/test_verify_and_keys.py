"""`glassbox verify` and `glassbox keys new`."""

import json
import shutil
import stat
from pathlib import Path

import pytest
from harness.process import edit_json, glassbox, new_key
from harness.scenario import Scenario


@pytest.fixture(scope="module")
def receipt(site):
    (receipt,) = Scenario(site).ingest().decide().receipt_ids()
    return site.api.receipt(receipt).text


@pytest.fixture
def policy(site, tmp_path):
    return Path(shutil.copy(site.signers, tmp_path))


def verify(text, *flags, status):
    return glassbox("verify", "-", *flags, stdin=text, status=status)


def test_a_sound_receipt_exits_0(receipt, policy):
    assert verify(receipt, status=0).stdout.startswith("VALID gbx:receipt:")
    report = verify(receipt, "--json", f"--signer-trust-policy={policy}", status=0).stdout
    assert json.loads(report)["trust"]["signatures"][0]["reason"] == "TRUSTED"


def test_an_altered_receipt_or_no_receipt_exits_1(receipt):
    for text in (receipt.replace('"tests"', '"other"'), receipt[:-1], "", "[]"):
        assert verify(text, status=1).stdout.startswith("INVALID")
        assert json.loads(verify(text, "--json", status=1).stdout)["failed_checks"]


def test_a_signer_that_the_policy_does_not_list_exits_1(receipt, tmp_path):
    new_key("stranger", tmp_path / "other.json")
    said = verify(receipt, f"--signer-trust-policy={tmp_path / 'other.json'}", status=1).stdout
    assert "UNKNOWN_KEY_ID" in said


@pytest.mark.parametrize(("status", "historical"), [("RETIRED", 0), ("REVOKED", 1)])
def test_what_a_key_signed_stands_after_it_retires_but_not_after_it_is_revoked(
    receipt, policy, status, historical
):
    edit_json(policy, lambda it: it["signers"][0].update(status=status))
    verify(receipt, f"--signer-trust-policy={policy}", status=1)
    verify(receipt, f"--signer-trust-policy={policy}", "--trust-mode=HISTORICAL", status=historical)


def test_wrong_usage_or_an_unusable_policy_exits_2(receipt, policy, tmp_path):
    assert "absent.json" in glassbox("verify", tmp_path / "absent.json", status=2).stderr
    verify(receipt, "--trust-mode=HISTORICAL", status=2)
    policy.write_text("{}")
    assert policy.name in verify(receipt, f"--signer-trust-policy={policy}", status=2).stderr


def test_a_new_key_is_private_and_its_policy_is_not(tmp_path):
    key, policy = tmp_path / "ana.key", tmp_path / "policy.json"
    said = glassbox("keys", "new", "ana", "--policy", policy, "--out", key)

    assert [stat.S_IMODE(it.stat().st_mode) for it in (key, policy)] == [0o600, 0o644]
    assert key.read_text().strip() not in said.stdout + said.stderr + policy.read_text()


def test_a_key_is_added_to_the_policy_behind_a_link(policy, tmp_path):
    link = tmp_path / "link.json"
    link.symlink_to(policy)
    new_key("ana", link)

    signers = json.loads(policy.read_text())["signers"]
    assert [signer["key_id"] for signer in signers] == ["receipts", "ana"]


@pytest.mark.parametrize(
    ("key_id", "key", "policy_name"),
    [
        ("ana", "new.key", "policy.json"),
        ("ben", "ana.key", "policy.json"),
        ("ben", "new.key", "absent/policy.json"),
        ("ben", "new.key", "ana.key"),
        ("ben", "new.key", "new.key"),
    ],
    ids=["id taken", "file taken", "policy unwritable", "not a policy", "one file for both"],
)
def test_a_key_that_cannot_be_made_changes_nothing(tmp_path, key_id, key, policy_name):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    new_key("ana", tmp_path / "policy.json")
    before = contents()
    flags = ["--policy", tmp_path / policy_name, "--out", tmp_path / key]
    glassbox("keys", "new", key_id, *flags, status=2)

    assert contents() == before
