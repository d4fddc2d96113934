"""SSH keys, the check for a pull request, adoption, and recovery with no values kept."""

import json
import shutil

import pytest
import yaml
from harness import spans
from harness.approvals import changed, unsound
from harness.marker import MARKER
from harness.process import glassbox, run
from harness.scenario import Scenario


def ssh_key(path, kind="ed25519", passphrase=""):
    path.parent.mkdir(exist_ok=True)
    run("ssh-keygen", "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", path)
    return path


def verify(site, approval, *flags, status=0):
    flags = [f"--approver-trust-policy={site.approvers}", *flags]
    return glassbox("replay", "verify", "-", *flags, stdin=yaml.safe_dump(approval), status=status)


def outputs(site, approval):
    printed = site.glassbox("replay", "outputs", "-", stdin=yaml.safe_dump(approval)).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_two_approvers_sign_with_the_ssh_keys_that_they_have(own_site, tmp_path):
    site, policy = own_site, f"--policy={own_site.approvers}"
    ana = ssh_key(tmp_path / "ana" / "id_ed25519")
    ben = ssh_key(tmp_path / "ben" / "id_ed25519", passphrase="open sesame")
    for key in (ana, ben):
        glassbox("keys", "trust", key.parent.name, f"{key}.pub", policy)
    glassbox("keys", "quorum", "2", policy)
    scenario = Scenario(site).hold()
    plan, first = scenario.plan(), tmp_path / "approval.yaml"
    # As a Windows editor would save it.
    ana.write_bytes(b"\xef\xbb\xbf" + ana.read_bytes().replace(b"\n", b"\r\n"))
    first.write_text(yaml.safe_dump(site.approve(plan, key=ana)))
    assert "THRESHOLD_NOT_MET" in verify(site, yaml.safe_load(first.read_text()), status=1).stdout

    def cosign(passphrase, status):
        flags, env = [f"--key={ben}", f"--cosign={first}"], {"GLASSBOX_KEY_PASSPHRASE": passphrase}
        return glassbox("replay", "approve", "-", *flags, stdin=plan, env=env, status=status)

    assert "passphrase is wrong" in cosign("guess", status=2).stderr
    both = yaml.safe_load(cosign("open sesame", status=0).stdout)
    assert "signed by ana, ben" in verify(site, both).stdout
    site.recover(both)
    assert scenario.states() == ["SUPERSEDED"]


def test_the_wrong_ssh_file_is_named_for_what_it_is(scenario, tmp_path):
    plan, key = scenario.hold().plan(), ssh_key(tmp_path / "id_ed25519")
    for wrong, cause in [
        (f"{key}.pub", "public key"),
        (ssh_key(tmp_path / "ec", "ecdsa"), "Ed25519"),
    ]:
        flags = [f"--key={wrong}", "--reason=Why"]
        assert cause in glassbox("replay", "approve", "-", *flags, stdin=plan, status=2).stderr
    refused = glassbox("keys", "trust", "ana", key, f"--policy={tmp_path}/p.json", status=2)
    assert "private key" in refused.stderr


def test_a_pull_request_is_checked_offline(site, scenario, tmp_path):
    plan, other = tmp_path / "plan.json", tmp_path / "other.json"
    image = "registry.example.com/shop/pricing@sha256:" + "1" * 64
    plan.write_text(scenario.hold().plan(image=image))
    other.write_text(scenario.plan("cat", image=image))
    approval = site.approve(plan.read_text())

    here = [f"--installation={approval['spec']['installation']}", f"--plan={plan}"]
    shown = verify(site, approval, *here, "--allow-repository=registry.example.com/shop").stdout
    assert "/bin/sh" in shown
    for flag, cause in [
        (f"--plan={other}", "not its plan's"),
        (f"--installation={'0' * 32}", "another installation"),
        ("--allow-repository=registry.example.com/sho", "not among the repositories"),
    ]:
        assert cause in verify(site, approval, flag, status=1).stdout
    for refused, _ in unsound(site, plan.read_text(), tmp_path):
        assert verify(site, refused, status=1).stdout.startswith("Refused")
    assert verify(site, changed(approval, "gone", revoked=True)).stdout.startswith("Revoked")
    assert "not among the repositories" in site.apply(approval, status=1).stdout


def test_a_fresh_run_is_adopted_with_no_image(site, scenario):
    scenario.hold()
    (old,) = scenario.spans
    plan = scenario.plan_adoption(f"{MARKER} afresh")
    assert f"adopt {old}-again" in plan.stderr
    approval = site.approve(plan.stdout)
    assert (approval["spec"]["adopted"], "image" in approval["spec"]) == (1, False)

    site.recover(approval)
    assert site.successor(*scenario.receipt_ids())["run"]["run_id"] == f"{old}-again"
    (line,) = outputs(site, approval)
    assert (line["run"], line["changed"], line["output"]) == (old, True, f"{MARKER} afresh")
    chain = site.api.get(f"/api/v1/receipts/{line['successor']}/chain").json()
    assert [link["relation"] for link in chain] == ["ORIGINAL", "ADOPTION"]


def test_values_that_were_never_kept_can_be_given_with_the_plan(own_site):
    site, scenario = own_site, Scenario(own_site).hold()
    shutil.rmtree(site.values)
    (entry,) = scenario.corrections()
    given = f"{MARKER} given {entry['run']}"

    def plan(entry, status):
        image = site.image("shell")
        return site.plan(scenario.quarantine, [entry], image, ["/bin/cat"], status=status)

    assert "does not hold the value" in plan(entry, status=1).stderr
    assert "not the one that its receipt" in plan(entry | {"input": "other"}, status=1).stderr
    approval = site.approve(plan(entry | {"input": given}, status=0).stdout)
    site.recover(approval)
    assert outputs(site, approval)[0]["output"]["input"] == given


@pytest.mark.parametrize(("tolerance", "changed_outputs"), [("0.5", 0), ("0.4", 1)])
def test_a_comparison_policy_says_what_counts_as_changed(
    site, scenario, tolerance, changed_outputs
):
    values = {"given": "order", "read": 10, "decided": {"price": 10}}
    for value in values.values():
        spans.keep(site.values, value)
    run_id = f"{scenario.agent}-0"
    span = spans.agent_span(scenario.agent, run_id, scenario.dataset, "amount", **values)
    scenario.ingest().spans[run_id] = span
    spans.export(site.receiver, [span])
    scenario.ingest(amount="text").await_hold()
    rule = {"rule_id": "cents", "kind": "NUMERIC_TOLERANCE", "path": "/price"}
    policy = {"name": "prices", "version": "1.0.0", "output_kind": "*"}
    policy["rules"] = [rule | {"absolute_tolerance": tolerance}]

    script = """echo '{"price": 10.5}'"""
    approval = scenario.approval(script, f"--comparison-policy={json.dumps(policy)}")
    assert f"{changed_outputs} with a new output" in site.apply(approval).stdout


def test_a_call_with_no_recorded_answer_is_the_reason_given(site, scenario):
    assert (
        "1 failed: NO_RECORDED_ANSWER"
        in site.apply(scenario.hold().approval("exit 69"), status=1).stdout
    )


def test_a_quorum_that_nobody_could_meet_is_refused(site):
    refused = glassbox("keys", "quorum", "2", f"--policy={site.approvers}", status=2)
    assert "at most the number of signers" in refused.stderr
