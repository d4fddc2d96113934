"""The key that signs receipts is replaced, retired and revoked while the servers run."""

from harness.outpost import accepted, decision, send
from harness.process import glassbox, new_key


def demote(outpost, how, key_id, **options):
    return glassbox("keys", how, key_id, f"--policy={outpost.signers}", **options)


def rotate(outpost):
    new_key("second", outpost.signers).replace(outpost.signing_key)


def signed_by(api):
    """The key of every receipt, corrected ones too, and whether it is trusted."""
    found = {}
    for item in api.receipts(all="true"):
        (signature,) = api.receipt(item["receipt_id"]).json()["integrity"]["signatures"]
        assert item["run_id"] not in found
        found[item["run_id"]] = signature["key_id"], api.status(item["receipt_id"])["trusted"]
    return found


def test_redelivery_across_a_rotation_makes_no_second_receipt(outpost):
    server, api, early = outpost.receiver(), outpost.api(), decision("pricer", "early")
    assert accepted(send(server, early))
    rotate(outpost)
    demote(outpost, "retire", "first")
    writes = outpost.catalog.writes()

    assert accepted(send(server, early))
    assert outpost.catalog.writes() == writes
    assert accepted(send(server, decision("pricer", "late")))
    assert signed_by(api) == {"early": ("first", True), "late": ("second", True)}


def test_two_keys_overlap_until_one_is_retired(outpost):
    second = new_key("second", outpost.signers)
    behind, api = outpost.receiver(), outpost.api()
    ahead = outpost.receiver(GLASSBOX_RECEIPT_SIGNING_KEY_FILE=second)
    assert accepted(send(behind, decision("pricer", "a")))
    assert accepted(send(ahead, decision("pricer", "b")))

    demote(outpost, "retire", "first")
    waiting = decision("pricer", "c")
    refusal = send(behind, waiting)
    assert refusal.status_code == 503
    assert "SIGNER_RETIRED" in refusal.text

    assert accepted(send(ahead, waiting))
    assert signed_by(api) == {"a": ("first", True), "b": ("second", True), "c": ("second", True)}


def test_revoking_marks_its_receipts_untrusted_and_stops_nothing_else(outpost):
    server, api = outpost.receiver(), outpost.api()
    assert accepted(send(server, decision("pricer", "tainted")))
    rotate(outpost)
    demote(outpost, "revoke", "first")

    for receiver, run_id in [(server, "sound"), (outpost.receiver(), "after-a-start")]:
        assert accepted(send(receiver, decision("pricer", run_id)))
    sound = {"sound": ("second", True), "after-a-start": ("second", True)}
    assert signed_by(api) == signed_by(outpost.api()) == sound | {"tainted": ("first", False)}

    question = {"run_ids": ["tainted", "sound"]}
    rulings = api.request("POST", "/api/v1/gate", json=question).json()["decisions"]
    assert ["RECEIPT_UNTRUSTED" in it["reasons"] for it in rulings] == [True, False]

    assert "revoked, which is final" in demote(outpost, "retire", "first", status=2).stderr
    assert "does not list it" in demote(outpost, "revoke", "third", status=2).stderr
