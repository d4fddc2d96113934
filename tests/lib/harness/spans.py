"""Runs in the pinned OTLP profile, as JSON, and the raw values that they stand for."""

import hashlib
import json
import secrets
import time

SCHEMA_URL = "https://opentelemetry.io/schemas/gen-ai/1.42.0"


def digest(value):
    """Right for values without fractions, whose canonical form is their compact JSON."""
    canonical = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return hashlib.sha256(f"glassbox.runtime.value.v1\0{canonical}".encode()).hexdigest()


def keep(store, value):
    (store / f"{digest(value)}.json").write_text(json.dumps(value))


def attributes(members):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return [{"key": key, "value": typed(value)} for key, value in members.items()]


def agent_span(agent, run_id, dataset, column, *, given, read, decided):
    """A whole run that was `given` an input, `read` one column and `decided`."""
    now = str(time.time_ns())
    evidence = {
        "glassbox.evidence.entity_type": "dataset",
        "glassbox.evidence.state": "OBSERVED",
        "glassbox.evidence.role": "INPUT",
        "glassbox.evidence.capture_method": "SDK_EVENT",
        "glassbox.evidence.field_lineage": "COMPLETE",
        "glassbox.evidence.representation_digest": digest(read),
        "glassbox.datahub.urn": dataset,
        "glassbox.datahub.schema_field_urn": f"urn:li:schemaField:({dataset},{column})",
    }
    run = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.id": agent,
        "gen_ai.agent.version": "1",
        "gen_ai.workflow.name": "tests",
        "glassbox.workflow.version": "1",
        "glassbox.agent.source_digest": digest(agent),
        "glassbox.run.id": run_id,
        "glassbox.run.status": "SUCCEEDED",
        "glassbox.run.tool_calls": 0,
        "glassbox.run.child_runs": 0,
        "glassbox.input.digest": digest(given),
        "glassbox.output.digest": digest(decided),
        # As frameworks do, and GlassBox must drop.
        "gen_ai.input.messages": json.dumps(given),
        "gen_ai.output.messages": json.dumps(decided),
    }
    event = {"name": "glassbox.evidence.observed", "timeUnixNano": now}
    return {
        "traceId": secrets.token_hex(16),
        "spanId": secrets.token_hex(8),
        "name": f"invoke_agent {agent}",
        "kind": 1,
        "startTimeUnixNano": now,
        "endTimeUnixNano": now,
        "attributes": attributes(run),
        "events": [event | {"attributes": attributes(evidence)}],
    }


def export(receiver, spans, schema_url=SCHEMA_URL, **options):
    body = {"resourceSpans": [{"scopeSpans": [{"schemaUrl": schema_url, "spans": spans}]}]}
    return receiver.request("POST", "/v1/traces", json=body, **options)
