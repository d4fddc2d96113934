"""What the tests of real binaries share.

A `Site` is a running GlassBox, however it was installed. A `Scenario` is one agent with one
dataset of its own, so that many tests can share a site. `Story` is the shop's six steps.
"""

import os

import pytest

# DataHub's SDK reads this on import, and would otherwise report its use.
os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest.register_assert_rewrite(
    *(
        f"harness.{name}"
        for name in ("aspects", "marker", "misbehaviour", "python_agent", "scenario", "story")
    )
)
