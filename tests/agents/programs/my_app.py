"""An application's own model and tools, which know nothing of GlassBox or OpenTelemetry."""

import os
import sqlite3

from scripted import Scripted

RAW = os.environ["MARKER"]


def query(statement):
    database = sqlite3.connect("shop.db")
    with database:
        return str(database.cursor().execute(statement).fetchall())


def read_order(note: str) -> str:
    """Reads the open orders."""
    return query(f"SELECT total FROM orders WHERE status <> '{note}'")


def issue_refund(order: int) -> str:
    """Refunds an order."""
    return query(f"INSERT INTO refunds SELECT id, -total FROM orders WHERE id = {order}")


calls = [("read_order", {"note": RAW}), ("issue_refund", {"order": 1001})]
model = Scripted(calls=calls, answer=RAW)
