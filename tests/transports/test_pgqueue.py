"""The change log on pgQueue, in a real PostgreSQL."""

import json
from contextlib import closing
from subprocess import CalledProcessError

import pytest
from change_events import assertion_result, described, retyped
from deployment import eventually
from queue_tables import GROUP, TIMESERIES, VERSIONED, Queue

CHECKED = "glassbox_change_log_checked_timestamp_seconds"


@pytest.fixture
def queue(new_database):
    with closing(Queue(new_database())) as queue:
        yield queue


@pytest.fixture
def consume(on_postgres, queue, registry):
    flags = ["--pgqueue", f"--schema-registry-url={registry.url}"]
    return lambda *more: on_postgres.control(*flags, *more, GLASSBOX_PGQUEUE_DSN=queue.dsn)


def polls_again(control):
    """Waits for a poll that began after this call."""
    for _ in range(2):
        last = control.metric(CHECKED)
        eventually(lambda last=last: control.metric(CHECKED) > last, "another poll")


def test_an_unacknowledged_message_returns_after_its_lease_and_nothing_is_written_twice(
    on_postgres, queue, consume
):
    decision = on_postgres.decide("orders")
    queue.refuse_acknowledgements()
    (position,) = queue.send(retyped("orders"))
    first = consume("--pgqueue-lease-seconds=3600")
    on_postgres.quarantines(first, decision)
    first.says("pgQueue could not be acknowledged")
    first.kill()
    assert queue.offset() == 0
    ((handle, owner, _),) = queue.leases()
    queue.allow_acknowledgements()

    writes, second = on_postgres.catalog_writes(), consume()
    polls_again(second)
    assert (second.taken(), queue.leases()) == ([], [(handle, owner, True)])
    assert second.metric("glassbox_change_log_backlog") == 1

    queue.expire_leases()
    queue.reaches(1)
    assert (second.taken(), queue.leases()) == ([position], [(handle, "__acked__", False)])
    second.comes_to_rest()
    assert second.stop() == 0

    third = consume()
    polls_again(third)
    assert (third.taken(), on_postgres.catalog_writes()) == ([], writes)


def test_the_offset_passes_a_purge_and_the_gap_is_listed(on_postgres, queue, consume):
    *_, third = queue.send(*[described()] * 3)
    queue.purge(through=2)
    first = consume()
    queue.reaches(3)
    first.stop()

    *_, sixth, seventh = queue.send(*[described()] * 4)
    queue.purge(through=5)
    second = consume()
    queue.reaches(7)
    assert first.taken() + second.taken() == [third, sixth, seventh]
    assert second.metric('glassbox_missed_events_total{kind="LOST"}') == 1

    queue.purge(through=7)  # of what was read, and so no gap
    second.takes(*queue.send(described()))
    assert on_postgres.misses() == [
        ("BEFORE_START", f"{VERSIONED}/0/1", "the group has no offset, and events 1 to 2 are gone"),
        ("LOST", f"{VERSIONED}/0/4", "events 4 to 5 were removed before they were read"),
    ]


def test_an_offset_beyond_the_end_is_listed_and_the_log_read_again(on_postgres, queue, consume):
    positions = queue.send(described(), described())
    queue.sql("INSERT INTO metadata_queue_consumer_offset VALUES (%s, 1, 0, 70, 0)", GROUP)
    control = consume()
    queue.reaches(2)
    assert control.taken() == positions
    assert [miss[:2] for miss in on_postgres.misses()] == [("BEYOND_END", f"{VERSIONED}/0/71")]


def test_topics_are_registered_and_read_as_they_appear(queue, consume):
    control = consume()
    control.says(f"pgQueue has no topic {VERSIONED} yet")
    control.takes(*queue.send(described()))
    control.takes(*queue.send(assertion_result("orders"), topic=TIMESERIES))
    control.takes(*queue.send(*[described()] * 12, partitions=4))
    registered = queue.sql("SELECT consumer_group FROM metadata_queue_consumer_registration")
    assert registered == [(GROUP,)] * 2


def test_datahubs_own_consumer_can_share_the_group(queue, consume):
    positions = queue.send(*[described()] * 4)
    theirs = queue.peer_receives(2)
    control = consume()
    polls_again(control)
    assert (len(theirs), control.taken()) == (2, [])

    queue.peer_acknowledges(theirs)
    queue.reaches(4)
    assert control.taken() == positions[2:]
    queue.sql("DELETE FROM metadata_queue_consumer_offset")  # so that only our markers stop it
    assert queue.peer_receives(10) == []


def test_competing_members_take_each_message_once(queue, consume):
    members = [consume(), consume()]
    for member in members:
        member.says("pgQueue has no topic")
    positions = queue.send(*[described()] * 2500, partitions=3)
    acknowledged = "SELECT sum(offset_value) FROM metadata_queue_consumer_offset"
    eventually(lambda: queue.sql(acknowledged) == [(2500,)], "every acknowledgement")
    assert sorted(members[0].taken() + members[1].taken()) == sorted(positions)


def test_a_process_that_is_stopped_gives_its_messages_back(queue, registry, consume):
    registry.outage = 503
    positions = queue.send(described())
    first = consume("--pgqueue-lease-seconds=3600")
    first.says("the schema registry is unavailable")
    assert (first.stop(), queue.offset()) == (0, 0)
    registry.outage = None
    consume().takes(*positions)


def test_intake_outlives_its_connection(queue, consume):
    control = consume()
    queue.send(described())
    queue.reaches(1)
    assert queue.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    control.takes(*queue.send(described()))
    queue.reaches(2)


def test_payloads_that_cannot_be_unpacked_are_listed_and_block_nothing(on_postgres, queue, consume):
    bad = {
        (b"\x05broken", 1): "the record is not raw snappy",
        (b"\xff\xff\xff\xff\x0f", 1): "the record is larger than 16777216 bytes",
        (bytes(17 << 20), 0): "the record is larger than 16777216 bytes",
        (b"zstd", 2): "the record has the unknown compression 2",
    }
    *positions, uncompressed = queue.send_stored(*bad, (described(), 0))
    control = consume()
    queue.reaches(5)
    assert control.taken() == [uncompressed]
    expected = zip(positions, bad.values(), strict=True)
    assert on_postgres.misses() == [("UNREADABLE", *miss) for miss in expected]


def test_the_gate_says_yes_only_while_the_queue_is_known_to_be_read(on_postgres, queue, consume):
    decision, control = on_postgres.decide("orders"), consume()
    control.says("pgQueue has no topic")
    assert (control.read_until(), control.gate(decision)["answer"]) == (None, "UNPROVEN")

    queue.send(described())
    eventually(lambda: control.gate(decision)["answer"] == "YES", "a yes")
    queue.refuse_acknowledgements()
    queue.send(described())
    eventually(lambda: control.gate(decision, max_lag_seconds=3)["answer"] == "UNPROVEN", "lag")
    assert control.gate(decision, max_lag_seconds=3600)["answer"] == "YES"
    queue.allow_acknowledgements()
    control.catches_up()


def test_a_prediction_and_an_audit_pack_come_from_postgresql_too(on_postgres, queue, consume):
    decision, control = on_postgres.decide("orders"), consume()
    with pytest.raises(CalledProcessError) as predicted:
        on_postgres.glassbox("impact", "--retype=orders.amount")
    assert "would hold 1 decision." in predicted.value.output

    queue.send(retyped("orders"))
    on_postgres.quarantines(control, decision)
    (hold,) = json.loads(on_postgres.glassbox("quarantines", "--json"))
    pack = on_postgres.directory / "pack"
    for scope in (f"--campaign={hold['name']}", "--since=2020-01-01T00:00:00Z"):
        on_postgres.glassbox("export", scope, "--out", pack)
        verified = on_postgres.glassbox("verify", pack)
        assert "1 campaign, 1 decision, 1 finding, 1 receipt" in verified
