"""Both runtimes and the command line, against the gate and against what is not the gate."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness.process import BIN, REPOSITORY, run
from harness.scenario import Scenario

IN_PYTHON = """
import asyncio, os, sys, glassbox
gate = glassbox.Gate(sys.argv[1], token=os.environ["GLASSBOX_API_TOKEN"])
rulings = gate.check_all(sys.argv[2:])
if len(rulings) == 1:
    assert asyncio.run(gate.check_async(sys.argv[2])) == rulings[0]
for ruling in rulings:
    print(ruling.answer, *ruling.reasons)
sys.exit(0 if rulings else 1)
"""
CLIENTS = {
    "python": [sys.executable, "-c", IN_PYTHON],
    "rust": [BIN / "examples" / "gate"],
    "command": [BIN / "glassbox", "gate", "--api-url"],
}
ENV = {"PYTHONPATH": REPOSITORY / "sdk/python/src", "GLASSBOX_API_TOKEN": "the-token"}


@pytest.fixture(params=CLIENTS)
def ask(request):
    """Whether the client lets the decisions be acted on, and what it says."""

    def ask(url, *runs):
        result = run(*CLIENTS[request.param], url, *runs, env=ENV, status=None)
        said = result.stdout + result.stderr
        assert not any(it in said for it in ("Traceback", "panicked", "the-token")), said
        return result.returncode == 0, said

    return ask


def yes_on(*runs, answer="YES"):
    rest = {"answer": answer, "reasons": [], "superseded_by": None, "unproven": []}
    return json.dumps({"answer": answer, "decisions": [{"run_id": it} | rest for it in runs]})


@contextmanager
def impostor(status, body):
    """Gives that answer to the bearer of the token, and a yes to whoever follows its redirect."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            admitted = self.headers["Authorization"] == "Bearer the-token"
            code, text = (200, yes_on("a", "b")) if self.path == "/elsewhere" else (status, body)
            self.send_response(code if admitted else 401)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def runs(site):
    standing, held = Scenario(site).ingest().decide(), Scenario(site).hold()
    site.glassbox("gate", *standing.spans, "--wait-seconds=60")
    return *standing.spans, *held.spans


def test_only_the_gates_yes_is_a_yes(site, runs, ask):
    standing, held = runs
    assert ask(site.api.url + "/", standing)[0]
    for other, reason in [(held, "QUARANTINED"), ("nobody", "UNKNOWN_DECISION")]:
        allowed, said = ask(site.api.url, standing, other)
        assert not allowed
        assert reason in said


def test_a_gate_that_cannot_be_reached_is_no_yes(ask):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert not ask(f"http://127.0.0.1:{closed.getsockname()[1]}", "a")[0]
    assert not ask("no URL", "a")[0]


def test_what_is_not_the_gates_answer_on_these_runs_is_no_yes(ask):
    for status, body, allowed in [
        (200, yes_on("a", "b"), True),
        (200, yes_on("a"), False),
        (200, yes_on("a", "c"), False),
        (200, yes_on("a", "b", answer="PROBABLY"), False),
        (200, "<html>Sign in</html>", False),
        (200, "[]", False),
        (302, yes_on("a", "b"), False),
        (503, yes_on("a", "b"), False),
    ]:
        with impostor(status, body) as url:
            assert ask(url, "a", "b")[0] == allowed, (status, body)
