"""Checks the runtime against outside vectors: conformance.py DIR

Each check is made only if its file is there: `vectors/value-digests.json` in DIR, and
`reference/schemas/runtime-event.json` beside it.
"""

import json
import sys
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from jsonschema import Draft202012Validator

import glassbox
from glassbox.canonical import canonical
from glassbox.normal_form import normal_form

FROM_TEXT = {
    "float": float,
    "decimal": Decimal,
    "uuid": UUID,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def described(value):
    match value:
        case {"json_text": text}:
            return json.loads(text)
        case {"type": "bytes", "hex": digits}:
            return bytes.fromhex(digits)
        case {"type": "map", "entries": entries}:
            return dict(entries)
        case {"type": "object", "class": name, "attributes": attributes}:
            return type(name, (), attributes)()
        case _:
            return FROM_TEXT[value["type"]](value["text"])


def agrees(case):
    """A case marked as a fault records a digest that ignores the content, which we must refuse."""
    value = described(case["input"])
    try:
        digest = glassbox.Digester().digest(value)
    except glassbox.UndigestableError:
        return "fault" in case
    found = {"canonical": canonical(normal_form(value)).decode(), "digest": digest}
    return "fault" not in case and found == case["expected"]


def check_digests(vectors):
    # The others redact an event's metadata, and the runtime records none.
    cases = [case for case in vectors["cases"] if case["kind"] != "redact"]
    return {case["name"]: agrees(case) for case in cases}


def check_events(schema):
    events, evidence = [], glassbox.Evidence.uncatalogued("document")
    recorder, agent = glassbox.Recorder(sinks=[events.append]), glassbox.Agent("agent", "workflow")
    read = glassbox.Tool("read", glassbox.Effect.READ_ONLY)
    with recorder.run(agent, 1) as run:
        run.declare(evidence)
        with run.call(read, 1) as call:
            call.observe(evidence, 1)
            call.finish(1)
        with run.call(read, 1), suppress(glassbox.UndigestableError):
            run.observe(evidence, object())
        with suppress(KeyError), recorder.run(agent, 1) as child, child.call(read, 1):
            raise KeyError
        with suppress(glassbox.PolicyViolationError), run.call(glassbox.Tool("unknown"), 1):
            pass
        run.finish(1)
    valid = Draft202012Validator(schema).is_valid
    return {f"{event.sequence} {event.kind}": valid(event.to_json()) for event in events}


def main(folder):
    checks = {
        folder / "vectors" / "value-digests.json": check_digests,
        folder / ".." / "reference" / "schemas" / "runtime-event.json": check_events,
    }
    failed = False
    for file, check in checks.items():
        if not file.is_file():
            print(f"Python runtime, {file.name}: not there, so not checked")
            continue
        results = check(json.loads(file.read_bytes()))
        print(f"Python runtime, {file.name}: {sum(results.values())} of {len(results)} agree")
        for name in (name for name, agreed in results.items() if not agreed):
            print(f"  FAILED {name}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
