"""One plan in which misbehaving tools run among good ones. Every executor must pass it."""

import re
import select
import socket
from pathlib import Path

from harness.marker import MARKER
from harness.scenario import Scenario

AGENT = Path(__file__).with_name("misbehaving.sh")
FAILING = ["connect", "write", "fork", "allocate", "hang", "flood", "forge"]
# In any order, and with one sandbox lost, some spy follows another decision.
TOOLS = [*FAILING, *["spy"] * 3, *["behave"] * 2]
CAUSES = {"CRASHED": 3, "TIMED_OUT": 1, "OUTPUT_TOO_LARGE": 1, "OUTPUT_NOT_JSON": 1}
# Out of memory, the kernel ends one process or the whole container, as the runtime has asked.
OUT_OF_MEMORY = [{"CRASHED": 4}, {"SANDBOX_LOST": 1}]


class Misbehaviour(Scenario):
    """`address` is where the test's own server listens, which one of the tools calls."""

    def __init__(self, site, address):
        super().__init__(site)
        self._listener = socket.create_server((address, 0))
        self.call = f"nc -w 5 {address} {self._listener.getsockname()[1]} -e true"

    def __enter__(self):
        script = f"set -- '{self.call}'\n{AGENT.read_text()}"
        self.approved = self.hold(len(TOOLS)).approval(script, "--memory-mib=64", "--parallelism=1")
        return self

    def __exit__(self, *_):
        self._listener.close()

    def corrections(self):
        tools = zip(self.spans, TOOLS, strict=True)
        return [{"run": run, "values": {"amount": f"{MARKER} tool:{it}"}} for run, it in tools]

    def was_called(self):
        waiting, _, _ = select.select([self._listener], [], [], 0)
        for listener in waiting:
            listener.accept()[0].close()
        return bool(waiting)

    def check(self, summary):
        """`summary` is what the site says of the recovery, once it has ended."""
        decisions = list(zip(TOOLS, self.decisions(), strict=True))
        assert [tool for tool, decision in decisions if decision["quarantined"]] == FAILING
        causes = {cause: int(count) for count, cause in re.findall(r"(\d+) failed: (\w+)", summary)}
        assert causes in [CAUSES | cause for cause in OUT_OF_MEMORY]
        assert not self.was_called()

        for tool, decision in decisions[len(FAILING) :]:
            output = self.site.output(self.site.successor(decision["receipt_id"]))
            assert output == (f"given {decision['run_id']}" if tool == "spy" else "decided")
