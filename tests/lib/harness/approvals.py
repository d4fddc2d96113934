"""Approvals that must start nothing."""

import time
from datetime import datetime

from harness.process import new_key


def changed(approval, name, **spec):
    """A copy under another name, with members of its spec replaced."""
    return approval | {"metadata": {"name": name}, "spec": approval["spec"] | spec}


def unsound(site, plan, directory):
    """Pairs of an approval of `plan` and the reason for which it is refused."""
    expired, sound = site.approve(plan, "--expires-in=1s"), site.approve(plan)
    stranger = new_key("stranger", directory / "strangers.json")
    # The id of a trusted key, on another key.
    impostor = site.approve(plan, f"--key-id={site.approver_key.stem}", key=stranger)
    other_image = sound["spec"]["image"][:-64] + "0" * 64
    time.sleep(
        max(0, datetime.fromisoformat(expired["spec"]["expiresAt"]).timestamp() - time.time())
    )
    return [
        (changed(sound, "unsigned", signatures=[]), "Unsigned"),
        (changed(expired, "expired"), "Expired"),
        (changed(expired, "prolonged", expiresAt="2999-01-01T00:00:00Z"), "Untrusted"),
        (changed(sound, "other-image", image=other_image), "Untrusted"),
        (changed(sound, "other-reason", reason="Another"), "Untrusted"),
        (changed(site.approve(plan, key=stranger), "stranger"), "Untrusted"),
        (changed(impostor, "impostor"), "Untrusted"),
    ]
