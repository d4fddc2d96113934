"""What a receiver refuses under load, and that slow clients cost the others nothing."""

import gzip
import json
import select
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from urllib.parse import urlsplit

import requests
from harness import spans
from harness.clients import Client
from harness.outpost import accepted, decision, send
from harness.process import eventually

KIB = 1024


def start(outpost, server, text):
    """A connection that sends `text`, and then nothing."""
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    outpost.enter_context(connection).sendall(text.encode())
    return connection


def stall(outpost, server, token, sent, announced=900 * KIB):
    """A request whose body stops after `sent` bytes."""
    head = f"POST /v1/traces HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\n"
    head += f"content-type: application/json\r\ncontent-length: {announced}\r\n\r\n"
    return start(outpost, server, head + " " * sent)


def post(server, token, body, **headers):
    headers |= {"authorization": f"Bearer {token}", "content-type": "application/json"}
    return requests.post(f"{server.url}/v1/traces", data=body, headers=headers, timeout=60)


def padded(size):
    return b"{}".ljust(size)


def asks_for_a_retry(response, status):
    return (response.status_code, response.headers.get("retry-after")) == (status, "1")


def test_one_key_may_fill_half_of_the_memory_and_all_keys_no_more_than_it(outpost):
    a, b, c = (outpost.issue(name) for name in "abc")
    flags = [f"--ingestion-keys={outpost.keys}", f"--max-memory-bytes={200 * KIB}"]
    server, probe = outpost.receiver(*flags, "--request-timeout-seconds=600"), padded(30 * KIB)

    def occupy(token):
        """The bytes are charged once a small request no longer fits beside them."""
        tries = []

        def charged():
            # The large request is the one refused if the small one is in flight as it arrives.
            if not tries or select.select(tries[-1:], [], [], 0)[0]:
                tries.append(stall(outpost, server, token, 84 * KIB))
            return asks_for_a_retry(post(server, token, padded(12 * KIB)), 429)

        eventually(charged, "a 429")
        return tries[-1]

    first = occupy(a)
    assert accepted(post(server, b, probe))
    occupy(b)
    assert asks_for_a_retry(post(server, c, probe), 503)

    first.close()
    eventually(lambda: accepted(post(server, a, probe)), "the memory to be given back")
    never_fits = post(server, c, gzip.compress(padded(200 * KIB)), **{"content-encoding": "gzip"})
    assert never_fits.status_code == 413


def test_a_body_is_limited_before_decompression_too(outpost):
    server = outpost.receiver("--max-body-bytes=1000")
    zipped = {"content-encoding": "gzip"}
    assert accepted(post(server, "", gzip.compress(padded(990)), **zipped))
    assert (
        post(server, "", gzip.compress(padded(990), compresslevel=0), **zipped).status_code == 413
    )


def test_a_key_past_its_rate_is_told_to_wait_and_others_are_not(outpost):
    hasty, calm = outpost.issue("hasty"), outpost.issue("calm")
    server = outpost.receiver(f"--ingestion-keys={outpost.keys}", "--max-requests-per-second=1")

    eventually(lambda: asks_for_a_retry(send(server, token=hasty), 429), "a 429")
    assert accepted(send(server, token=calm))
    eventually(lambda: accepted(send(server, token=hasty)), "the wait to end")


def test_a_request_with_no_seat_is_refused_while_the_others_finish(outpost):
    server = outpost.receiver("--max-requests=1")
    with closing(sqlite3.connect(outpost.directory / "state.sqlite3", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor() as pool:
            answers = as_completed([pool.submit(send, server, decision("x", it)) for it in "ab"])
            refusal = next(answers).result()
            database.rollback()
            assert asks_for_a_retry(refusal, 503)
            assert "overloaded" in refusal.text
            assert accepted(next(answers).result())


def test_a_receiver_that_is_stopping_takes_no_new_request_and_finishes_its_own(outpost):
    server = outpost.receiver()
    runs = {"schemaUrl": spans.SCHEMA_URL, "spans": [decision("pricer", "last")]}
    body = json.dumps({"resourceSpans": [{"scopeSpans": [runs]}]}).encode()
    head = "POST /v1/traces HTTP/1.1\r\nhost: x\r\nexpect: 100-continue\r\n"
    head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    connection = start(outpost, server, head)
    assert connection.recv(KIB).startswith(b"HTTP/1.1 100")

    server.process.terminate()
    eventually(lambda: not Client(server.url).answers(), "the port to close")
    connection.sendall(body)
    assert connection.recv(KIB).startswith(b"HTTP/1.1 200")
    assert server.process.wait(timeout=60) == 0
    assert len(outpost.catalog.entities("document")) == 1


def test_slow_bodies_hold_no_seat_and_none_of_the_memory_that_they_announce(outpost):
    server = outpost.receiver("--max-requests=1", f"--max-memory-bytes={2000 * KIB}")
    for _ in range(50):
        stall(outpost, server, "", sent=10)
    assert accepted(send(server, decision("pricer", "prompt")))


def test_slow_clients_give_up_their_connections_to_newcomers(outpost):
    server = outpost.receiver("--max-connections=8")
    slow = [start(outpost, server, text) for text in ["", "POST /v1/traces HTTP/1.1\r\nho"] * 10]
    slow += [stall(outpost, server, "", sent=10) for _ in range(10)]

    assert accepted(send(server, decision("pricer", "prompt")))
    assert slow[0].recv(1) == b""
    assert Client(server.url).metric("glassbox_connections_evicted_total") >= len(slow) - 8
