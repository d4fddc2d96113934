"""The agents of test_replay.py."""

import asyncio
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from stage import AGENT, AMOUNT, provider, recorder, world

import glassbox
from glassbox import Agent, Effect, Model, Tool

LOOKUP = Tool("lookup", Effect.READ_ONLY)
counter = iter(range(1000))


@dataclass
class Order:
    amount: Decimal
    size: tuple[int, int]


@glassbox.tool(LOOKUP)
def lookup(order: int) -> Order:
    return world(Order(Decimal("10.50"), (1, 2)))


@glassbox.tool(Tool("ticket", Effect.UNKNOWN))
async def ticket() -> int:
    return world(next(counter))


@glassbox.model(Model("judge"))
def judge(prompt: str) -> str:
    return world("fine")


@recorder.agent(Agent("helper", "workflow"))
def helper(order: Order) -> str:
    return judge("large" if order.amount > 100 else "small")


@recorder.agent(AGENT)
def decide(order: int, *rates: Decimal, span: tuple[int, int]):
    found = lookup(order)
    with suppress(BaseException):
        return repr((found, rates, span, helper(found)))
    return "decided without the model"


@recorder.agent(AGENT)
async def draw():
    first = await asyncio.gather(ticket(), ticket())
    return first if first[0] >= 0 else await ticket()


@recorder.agent(AGENT)
def noisy():
    print("by Python")
    os.write(1, b"by descriptor\n")
    with provider.get_tracer("own").start_as_current_span("query"):
        glassbox.current_run().abstain("no opinion")
    if "REPLAYING" in os.environ:
        threading.Thread(target=threading.Event().wait).start()


@recorder.agent(AGENT)
def total(lines: int):
    return repr(
        [glassbox.read(AMOUNT, lambda n=n: world(Decimal(n)), Decimal) for n in range(lines)]
    )


@recorder.agent(AGENT)
async def total_at_once(amounts):
    async def fetch(amount):
        return world(amount)

    run = glassbox.current_run()
    return await asyncio.gather(*(run.aread(AMOUNT, lambda it=it: fetch(it)) for it in amounts))


@recorder.agent(AGENT)
def observing():
    glassbox.observe(AMOUNT, 5)
    return 5


def in_blocks(how: str):
    with recorder.run(AGENT, how) as run:
        result = "own"
        with suppress(LookupError), run.call(LOOKUP, 1) as call:
            if how == "perform":
                result = call.perform(lambda: world(("own",)), tuple[str])
            elif "REPLAYING" in os.environ and how == "raise":
                raise LookupError
            else:
                call.finish(result)
        run.finish(repr(result))


@recorder.agent(AGENT)
def without_prompt():
    with glassbox.current_run().chat(Model("judge")):
        return world()


def twice():
    observing()
    observing()


def with_other_input():
    total(0)


def undecided():
    pass
