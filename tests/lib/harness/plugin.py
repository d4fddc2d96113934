"""`kubectl-glassbox`, as it is installed."""

import os

from harness.process import BIN


def install(directory):
    """Returns a PATH on which it can be found."""
    (directory / "kubectl-glassbox").symlink_to(BIN / "glassbox")
    return f"{directory}:{os.environ['PATH']}"
