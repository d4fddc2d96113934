"""An agent that settles complaints. One function, `decide`, serves the live run and the replay.

Live, in a directory with `refunds.db`:  opentelemetry-instrument python refund_agent.py ORDER...
In the image:                            python3 -m glassbox.replay refund_agent:decide
"""

import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import glassbox
from glassbox import Agent, Effect, Model, Tool

LARGE = 500
SOURCE = Path(__file__)

AGENT = Agent("refund_agent", "complaints", version="1.0", source=SOURCE)
LOOKUP = Tool("lookup_order", Effect.READ_ONLY, version="1.0", source=SOURCE, schema={})

recorder = glassbox.Recorder.from_environment()


@dataclass(frozen=True)
class Order:
    amount: Decimal
    complaint: str


@glassbox.tool(LOOKUP)
def lookup_order(order: str) -> Order:
    """The span of its query tells GlassBox which columns the result rests on."""
    with closing(sqlite3.connect("refunds.db")) as database:
        query = "SELECT amount, complaint FROM orders WHERE id = ?"
        amount, complaint = database.cursor().execute(query, [order]).fetchone()
    return Order(Decimal(str(amount)), complaint)


@glassbox.model(Model("scripted", version="1"))
def share_to_refund(prompt: str) -> Decimal:
    """Stands for a language model."""
    return Decimal("0.5" if prompt.startswith("A small") else "0.1")


@recorder.agent(AGENT, run_id=lambda order: f"refund-{order}")
def decide(order: str) -> dict[str, str]:
    found = lookup_order(order)
    # The model is not told the amount, so its answer still holds after most corrections.
    size = "large" if found.amount >= LARGE else "small"
    share = share_to_refund(f"A {size} order. The customer says: {found.complaint}")
    return {"refund": f"{found.amount * share:.2f}", "reason": found.complaint}


if __name__ == "__main__":
    for order in sys.argv[1:]:
        print(order, decide(order)["refund"])
