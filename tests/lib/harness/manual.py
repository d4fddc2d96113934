"""The examples in the manual, so that tests use them as they are written."""

import re

import yaml

from harness.process import REPOSITORY


def example(kind, name, *without, **spec):
    """The example on a resource's page, under another name, with members of its spec replaced."""
    page = (REPOSITORY / "docs" / "resources" / f"{kind.lower()}.md").read_text()
    resource = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    kept = {member: value for member, value in resource["spec"].items() if member not in without}
    return resource | {"metadata": {"name": name}, "spec": kept | spec}
