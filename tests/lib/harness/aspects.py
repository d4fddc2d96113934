"""Reading aspects with DataHub's SDK, more strictly than it does by itself."""

from datahub.emitter.aspect import ASPECT_MAP
from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform


def assert_sdk_parses(name, value):
    """The SDK passes over members that it does not know, so they are looked for afterwards."""
    aspect = ASPECT_MAP[name].from_obj(post_json_transform(value))
    assert aspect.validate(), f"{name} does not fit DataHub's schema"
    assert list(lost(value, pre_json_transform(aspect.to_obj()), name)) == []


def lost(written, parsed, path):
    """The paths at which `parsed` lacks what was `written`."""
    if isinstance(written, dict) and isinstance(parsed, dict):
        for key, member in written.items():
            yield from lost(member, parsed.get(key), f"{path}.{key}")
    elif isinstance(written, list) and isinstance(parsed, list):
        for index, pair in enumerate(zip(written, parsed, strict=True)):
            yield from lost(*pair, f"{path}[{index}]")
    elif written != parsed:
        yield path
