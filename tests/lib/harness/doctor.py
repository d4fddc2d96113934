"""`glassbox doctor`, as its findings."""

import json


def findings(result):
    """Each check's finding. The exit status and the advice must agree with them."""
    found = {finding["check"]: finding for finding in json.loads(result.stdout)}
    assert result.returncode == any(it["status"] == "fail" for it in found.values())
    assert all(bool(it["fix"]) == (it["status"] in ("warn", "fail")) for it in found.values())
    return found


def troubles(result, part=""):
    """The status of each check of `part` that warns or fails."""
    found = findings(result).items()
    return {name: it["status"] for name, it in found if it["fix"] and name.startswith(part)}
