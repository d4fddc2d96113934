"""The DataHub Actions plugin: forwards each change-log event to GlassBox, and holds no rules.

By default the framework acknowledges an event whose action has raised. So a failure never raises
here: the plugin tries again until GlassBox says that the event is durable, or the pipeline stops.
"""

from __future__ import annotations

import json
import logging
import os
import threading
from http import HTTPStatus
from typing import Any

import requests
from datahub_actions.action.action import Action
from datahub_actions.event.event_envelope import EventEnvelope
from datahub_actions.event.event_registry import METADATA_CHANGE_LOG_EVENT_V1_TYPE
from datahub_actions.pipeline.pipeline_context import PipelineContext
from pydantic import BaseModel, ConfigDict, HttpUrl, field_validator

from glassbox.datahub_progress import Gauge

logger = logging.getLogger(__name__)

_MAX_EVENT_BYTES = (16 << 20) - 4096  # the intake's limit, less room for the envelope
_TIMEOUT_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5.0
_PROGRESS_SECONDS = 5.0


class Settings(BaseModel):
    """The action's `config`."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: HttpUrl
    """Where the control plane's `--actions-listen` can be reached."""
    token_env: str = "GLASSBOX_INTAKE_TOKEN"
    """The variable that holds the intake's token."""
    kafka: dict[str, Any] | None = None
    """The `config` of the pipeline's Kafka source. Without it, the gate never says yes."""

    @field_validator("url")
    @classmethod
    def _holds_no_login(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password:
            raise ValueError("put the token in the variable that token_env names, not in the URL")
        return url


class Forwarder(Action):  # type: ignore[misc]  # the framework ships no types
    """The action of type `glassbox`."""

    def __init__(self, settings: Settings, pipeline_name: str) -> None:
        self._intake = str(settings.url).rstrip("/")
        self._url = f"{self._intake}/v1/events"
        self._closed = threading.Event()
        self._session = requests.Session()
        self._session.headers["Content-Type"] = "application/json"
        if token := os.environ.get(settings.token_env, "").strip():
            if not (token.isascii() and token.isprintable()):
                raise ValueError(f"{settings.token_env} must be one line of ASCII")
            self._session.headers["Authorization"] = f"Bearer {token}"
        if settings.kafka is None:
            logger.warning(
                "with no `kafka` in this action's config, GlassBox's gate never says yes"
            )
        else:
            gauge = Gauge(settings.kafka, pipeline_name)
            threading.Thread(target=self._report_progress, args=[gauge], daemon=True).start()

    @classmethod
    def create(cls, config_dict: dict[str, Any], ctx: PipelineContext) -> Forwarder:
        return cls(Settings.model_validate(config_dict), ctx.pipeline_name)

    def act(self, event: EventEnvelope) -> bool:
        """Returns whether the event may be acknowledged."""
        if event.event_type != METADATA_CHANGE_LOG_EVENT_V1_TYPE:
            return True
        position = _position(event.meta or {})
        body = f'{{"position": {json.dumps(position)}, "event": {_json(event)}}}'.encode()
        pause = _FIRST_PAUSE_SECONDS
        while not self._closed.is_set():
            failure = self._send(body)
            if failure is None:
                return True
            logger.warning("GlassBox did not take %s: %s; will try again", position, failure)
            self._closed.wait(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        return False

    def close(self) -> None:
        self._closed.set()
        self._session.close()

    def _report_progress(self, gauge: Gauge) -> None:
        """Each measurement is dated by the answer before it, so this host's clock plays no part."""
        url, after = f"{self._intake}/v1/progress", None
        options: dict[str, Any] = {"timeout": _TIMEOUT_SECONDS, "allow_redirects": False}
        while not self._closed.is_set():
            try:
                progress = {"after": after, "extents": gauge.extents()}
                answer = requests.post(url, json=progress, headers=self._session.headers, **options)
                answer.raise_for_status()
                after = answer.json()["now"]
            except Exception as error:  # whatever it is, the next report may succeed
                logger.warning("GlassBox was not told how far the log is read: %s", error)
            self._closed.wait(_PROGRESS_SECONDS)
        gauge.close()

    def _send(self, body: bytes) -> str | None:
        """Returns why the event is not known to be durable, or None if it is."""
        try:
            response = self._session.post(
                self._url, data=body, timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
            if response.status_code != HTTPStatus.OK:
                return f"{self._url} answered {response.status_code} {response.reason}"
            answer = response.json()
        except Exception as error:  # whatever it is, the framework must not see it
            return f"{type(error).__name__} from {self._url}"
        # A login page answers 200 too.
        is_intake = isinstance(answer, dict) and "result" in answer
        return None if is_intake else f"{self._url} is not a GlassBox intake"


def _json(event: EventEnvelope) -> str:
    """The event, or null if it can never be sent: GlassBox then records that it was missed."""
    try:
        text: str = event.event.as_json()
    except Exception:  # Avro's errors share no base with Unicode's
        return "null"
    return text if len(text) <= _MAX_EVENT_BYTES else "null"


def _position(meta: dict[str, Any]) -> str:
    for source, offset in (("kafka", "offset"), ("pg_queue", "enqueue_seq")):
        if place := meta.get(source):
            return "/".join(str(place.get(part)) for part in ("topic", "partition", offset))
    return json.dumps(meta, sort_keys=True, default=str)[:400]
