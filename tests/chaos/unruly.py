"""The way to the catalog, on which it can be made to misbehave."""

import re
import sys
import time
from contextlib import contextmanager
from http import HTTPStatus

from harness.tap import Relay, Tap

MOODS = ("slow", "throttles", "is down", "fails after committing", "drops writes")


class Unruly(Tap):
    def __init__(self, address, upstream):
        super().__init__(address, upstream)
        self.RequestHandlerClass, self.mood = Misrelay, None
        # When each run's Document was first sent in a write that the catalog committed.
        self.committed = {}

    @contextmanager
    def behaving(self, mood):
        self.mood = mood
        try:
            yield
        finally:
            self.mood = None

    def handle_error(self, *connection):
        """A process that is killed hangs up."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*connection)


class Misrelay(Relay):
    def respond(self, request):
        mood = self.server.mood
        if mood == "throttles":
            return HTTPStatus.TOO_MANY_REQUESTS, b""
        if mood == "is down":
            return HTTPStatus.SERVICE_UNAVAILABLE, b""
        if mood == "drops writes" and request.is_write():
            return HTTPStatus.OK, b"[]"
        if mood == "slow":
            time.sleep(2)

        # Taken first: another receiver may read the Document before this thread hears of it.
        sent = time.monotonic()
        status, body = super().respond(request)
        if request.is_write() and status == HTTPStatus.OK:
            for run_id in re.findall(r'"glassbox\.run_id":"([^"]+)"', request.body.decode()):
                self.server.committed.setdefault(run_id, sent)
            if mood == "fails after committing":
                return HTTPStatus.INTERNAL_SERVER_ERROR, b""
        return status, body
