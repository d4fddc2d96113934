"""May I still act on this decision? A failure to ask is an answer too, and never a yes."""

from __future__ import annotations

import json
import urllib.error
import urllib.request
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from http.client import HTTPException
from typing import Any


class Answer(StrEnum):
    """Whether a decision may still be acted on. Only YES is true."""

    YES = "YES"
    NO = "NO"
    UNPROVEN = "UNPROVEN"

    def __bool__(self) -> bool:
        return self is Answer.YES


@dataclass(frozen=True)
class Ruling:
    """The answer on one run. It is true only if that is yes."""

    run_id: str
    answer: Answer
    reasons: tuple[str, ...]
    """All that stands in the way of a yes: the gate's codes, or GATE_UNAVAILABLE."""
    superseded_by: str | None = None
    """The receipt that replaces the decision, if it was recovered."""
    failure: str | None = None
    """Why the gate gave no answer, if it gave none."""

    def __bool__(self) -> bool:
        return bool(self.answer)


class Rulings(tuple[Ruling, ...]):
    """A ruling for each run, in order. It is true only if there are some, and all are yes."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)


@dataclass(frozen=True)
class Gate:
    """A client of the gate of the API at `url`, such as http://127.0.0.1:8788."""

    url: str
    _: KW_ONLY
    token: str | None = field(default=None, repr=False)
    max_lag_seconds: int | None = None
    """How far behind the change log may be. The default is a minute."""
    require_whole: bool = False
    """Also demand proof that every span of each run arrived."""
    timeout_seconds: float = 10

    def check(self, run_id: str) -> Ruling:
        """Asks about one run."""
        return self.check_all([run_id])[0]

    async def check_async(self, run_id: str) -> Ruling:
        """Asks about one run, without blocking the event loop."""
        # Every replayed decision pays for what the package imports.
        import asyncio

        return await asyncio.to_thread(self.check, run_id)

    def check_all(self, run_ids: Iterable[str]) -> Rulings:
        """Asks about up to 1,000 runs."""
        asked = list(run_ids)
        try:
            rulings = Rulings(_ruling(item) for item in self._ask(asked)["decisions"])
            if [ruling.run_id for ruling in rulings] == asked:
                return rulings
            failure = "the answer is not about these runs"
        except urllib.error.HTTPError as error:
            with error:
                failure = f"the gate answered {error.code}"
        except (OSError, HTTPException) as error:
            failure = str(error)
        except (ValueError, LookupError, TypeError):  # whose messages may quote the token
            failure = "the URL or the token is malformed, or the answer is not the gate's"
        reasons = ("GATE_UNAVAILABLE",)
        return Rulings(Ruling(run, Answer.UNPROVEN, reasons, failure=failure) for run in asked)

    def _ask(self, run_ids: list[str]) -> Any:
        question = {
            "run_ids": run_ids,
            "max_lag_seconds": self.max_lag_seconds,
            "require_whole": self.require_whole,
        }
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token.strip()}"
        url = f"{self.url.rstrip('/')}/api/v1/gate"
        request = urllib.request.Request(url, json.dumps(question).encode(), headers)
        opener = urllib.request.build_opener(_NoRedirects)
        with opener.open(request, timeout=self.timeout_seconds) as response:
            return json.load(response)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token elsewhere, and bring someone else's answer."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _ruling(item: Any) -> Ruling:
    answer, reasons = Answer(item["answer"]), tuple(item["reasons"])
    return Ruling(item["run_id"], answer, reasons, item["superseded_by"])
