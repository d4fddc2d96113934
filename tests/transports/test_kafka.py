"""The change log on a real Apache Kafka broker."""

import signal
from contextlib import closing
from datetime import UTC, datetime

import pytest
from broker import Proxy, estate, setting
from change_events import Registry, assertion_result, dataset, described, framed, record, retyped
from deployment import eventually
from harness.marker import files

# So that the group gives up on a killed member, and finds a new topic, in seconds.
QUICK = (
    "session.timeout.ms=6000\nheartbeat.interval.ms=300\ntopic.metadata.refresh.interval.ms=1000\n"
)
FAILURES = 'glassbox_worker_failures_total{worker="intake"}'


@pytest.fixture
def consume(deployment, topics, registry):
    def start(*flags, brokers=None, properties=QUICK, registry=registry, **variables):
        path = deployment.directory / f"{len(deployment.processes)}.properties"
        path.write_text(properties)
        usual = [f"--schema-registry-url={registry.url}", f"--kafka-properties={path}"]
        return deployment.control(*topics.flags(brokers), *usual, *flags, **variables)

    return start


def test_after_failed_commits_the_event_comes_again_and_nothing_is_written_twice(
    deployment, topics, consume
):
    decision = deployment.decide("orders")
    topics.send(described())
    with closing(Proxy()) as proxy:
        first = consume("--kafka-commit-window-seconds=2", brokers=proxy.address)
        topics.reaches(1)

        proxy.refusing, writes = True, deployment.catalog_writes()
        (position,) = topics.send(retyped("orders"))
        deployment.quarantines(first, decision)
        assert deployment.catalog_writes() > writes
        first.says("no commit succeeded in 2s")
        eventually(lambda: proxy.refused > 1, "another attempt")
        assert topics.committed() == 1
        first.kill()

        proxy.refusing, writes = False, deployment.catalog_writes()
        second = consume(brokers=proxy.address)
        topics.reaches(2)
        second.comes_to_rest()
    assert second.taken() == [position]
    assert second.metric('glassbox_change_events_total{result="recorded"}') == 1
    assert deployment.catalog_writes() == writes


def test_reading_goes_on_while_commits_fail_and_the_offset_catches_up(topics, consume):
    with closing(Proxy()) as proxy:
        proxy.refusing = True
        control = consume("--kafka-commit-window-seconds=1", brokers=proxy.address)
        topics.send(described())
        control.says("no commit succeeded")
        control.takes(*topics.send(described()))
        assert topics.committed() is None
        proxy.refusing = False
        topics.reaches(2)


def test_a_new_group_reads_both_topics_from_their_start(deployment, topics, consume):
    topics.create(topics.timeseries)
    largest = described("x" * 5_000_000)
    positions = topics.send(described(), largest) + topics.send(described(), partition=1)
    positions += topics.send(assertion_result("orders"), topic=topics.timeseries)
    control = consume()
    topics.reaches(2)
    topics.reaches(1, partition=1)
    topics.reaches(1, topic=topics.timeseries)
    assert sorted(control.taken()) == sorted(positions)
    assert deployment.misses() == []


def test_a_missing_timeseries_topic_stops_nothing_and_is_read_once_it_exists(topics, consume):
    control = consume()
    control.says(f"until Kafka serves the topic {topics.timeseries}")
    control.takes(*topics.send(described()))
    topics.create(topics.timeseries)
    control.takes(*topics.send(assertion_result("orders"), topic=topics.timeseries))


def test_a_mistyped_topic_is_named(topics, consume):
    topics.versioned = "mistyped"
    control = consume()
    control.says("Kafka does not serve the topic mistyped")
    assert control.metric("glassbox_change_log_checked_timestamp_seconds") == 0


def test_a_killed_process_skips_nothing(topics, consume):
    positions, taken = set(), set()

    def is_killed_midway():
        """One that finishes first shows nothing."""
        positions.update(topics.send(*[described()] * 8000))
        member = consume()
        member.says("took in an event")
        member.kill()
        taken.update(member.taken())
        return taken != positions

    eventually(is_killed_midway, "a kill with events left")
    last = consume()
    topics.reaches(len(positions))
    assert taken.union(last.taken()) == positions


def test_members_share_the_partitions_and_take_over_from_one_another(topics, consume):
    def send():
        return topics.send(*[described()] * 50) + topics.send(*[described()] * 50, partition=1)

    first = consume()
    first.takes(*(positions := send()))
    second = consume()
    positions += send()
    topics.group_is("STABLE", members=2)
    shared = send()
    eventually(lambda: set(shared) <= set(first.taken() + second.taken()), "both members")
    assert [len(set(shared) & set(member.taken())) for member in (first, second)] == [50, 50]

    assert first.stop() == 0
    positions += shared + send()
    topics.reaches(200)
    topics.reaches(200, partition=1)
    assert set(first.taken() + second.taken()) == set(positions)


def test_sigterm_does_not_wait_for_a_rebalance(topics, consume):
    # The group waits for this member, which will not answer, for far longer than the test does.
    silent = consume(properties="session.timeout.ms=120000")
    topics.group_is("STABLE", members=1)
    silent.send(signal.SIGSTOP)
    joining = consume(properties="session.timeout.ms=120000")
    topics.group_is("PREPARING_REBALANCING", members=2)
    assert joining.stop() == 0


@pytest.mark.parametrize("status", [503, 404])
def test_while_the_registry_is_down_events_wait(deployment, topics, registry, consume, status):
    registry.outage = status
    positions = topics.send(described())
    control = consume()
    control.says(f"(?s)(the schema registry is unavailable[^\n]*{status}.*){{2}}")
    assert control.metric(FAILURES) > 0
    assert topics.committed() is None
    registry.outage = None
    topics.reaches(1)
    assert (control.taken(), deployment.misses()) == (positions, [])


def test_tls_sasl_and_the_registrys_login_pass_through(topics, registry, consume):
    def start(password):
        properties = f"""
            security.protocol=SASL_SSL
            ssl.ca.location={setting("_CERTIFICATE")}
            sasl.mechanism=PLAIN
            sasl.username=glassbox
            sasl.password={password}
        """
        login = {"GLASSBOX_SCHEMA_REGISTRY_LOGIN": registry.login}
        return consume(brokers=setting("_SECURE"), properties=properties, **login)

    registry.login = "reader:registry:password"
    positions = topics.send(described())
    refused = start("mistyped-password")
    refused.says("Authentication failed")
    assert (refused.stop(), refused.taken()) == (0, [])

    admitted = start(setting("_PASSWORD"))
    topics.reaches(1)
    assert admitted.taken() == positions
    for secret in ("mistyped-password", setting("_PASSWORD"), "registry:password"):
        assert secret not in refused.log + admitted.log


def test_unreadable_events_are_listed_without_their_content_and_block_nothing(
    deployment, topics, consume
):
    decision = deployment.decide("orders")
    bad = {
        None: "not framed Avro",
        b"s3cret": "not framed Avro",
        framed(b"s3cret", schema_id=999): "no Avro schema 999",
        retyped("s3cret")[:-40]: "does not fit Avro schema",
        framed(b"\0\xfe\xff\xff\xff\x01s3cret"): "does not fit Avro schema",
        record(dataset("a"), "schemaMetadata", b'{"fields": "s3cret', b"{}"): dataset("a"),
    }
    *positions, _ = topics.send(*bad, retyped("orders"))
    control = consume()
    deployment.quarantines(control, decision)
    topics.reaches(len(bad) + 1)

    misses = deployment.misses()
    assert [miss[:2] for miss in misses] == [("UNREADABLE", position) for position in positions]
    for (*_, cause), expected in zip(misses, bad.values(), strict=True):
        assert expected in cause
    assert control.metric('glassbox_missed_events_total{kind="UNREADABLE"}') == len(bad)
    assert deployment.glassbox("events", "--limit=2").endswith(
        "4 more; raise --limit to see them.\n"
    )
    assert "s3cret" not in control.log
    assert b"s3cret" not in files((deployment.directory / "state").iterdir())


def test_events_lost_to_retention_are_listed_once(deployment, topics, consume):
    *_, last = topics.send(*[described()] * 6)
    topics.move_group(2)
    topics.expire(before=5)
    # In this partition no later event reveals the loss.
    topics.send(described(), described(), partition=1)
    topics.expire(before=2, partition=1)

    first = consume()
    topics.reaches(6)
    topics.reaches(2, partition=1)
    assert (first.taken(), first.metric("glassbox_missed_events_total")) == ([last], 2)
    first.says("events 2 to 4 were removed before they were read")
    first.stop()
    consume().takes(*topics.send(described()))
    assert sorted(miss[:2] for miss in deployment.misses()) == [
        ("BEFORE_START", f"{topics.versioned}/1/0"),
        ("LOST", f"{topics.versioned}/0/2"),
    ]


def test_a_change_that_was_lost_is_found_in_the_catalog(deployment, topics, consume):
    decision = deployment.decide("orders")
    first = consume()
    first.takes(*topics.send(described()))
    first.comes_to_rest()
    first.stop()

    deployment.define("orders", "TEXT")
    topics.send(retyped("orders"))
    topics.expire(before=2)
    second = consume()
    deployment.quarantines(second, decision)
    assert second.taken() == []


def test_an_offset_beyond_the_end_is_listed_and_the_log_read_again(deployment, topics, consume):
    positions = topics.send(described(), described())
    topics.move_group(70)
    control = consume()
    topics.reaches(2)
    assert control.taken() == positions
    assert [miss[:2] for miss in deployment.misses()] == [
        ("BEYOND_END", f"{topics.versioned}/0/70")
    ]


def test_intake_outlives_the_broker(deployment, topics, consume):
    control = consume()
    positions = topics.send(described())
    topics.reaches(1)
    estate("crash")
    try:
        control.says("Kafka is unavailable")
    finally:
        estate("resume")
    positions += topics.send(described())
    topics.reaches(2)
    # An event that is read while the group forms again may be read twice.
    assert (set(control.taken()), deployment.misses()) == (set(positions), [])


def test_no_member_vouches_for_the_log_while_another_is_stuck(deployment, topics, consume):
    decision = deployment.decide("orders")
    with closing(Registry()) as broken:
        broken.outage = 503
        stuck, healthy = consume(registry=broken), consume()
        topics.group_is("STABLE", 2)
        healthy.catches_up()
        assert healthy.gate(decision)["answer"] == "YES"

        for partition in (0, 1):
            topics.send(described(), partition=partition)
        sent = datetime.now(UTC)
        stuck.says("the schema registry is unavailable")
        eventually(healthy.taken, "its own partition")
        checked = "glassbox_change_log_checked_timestamp_seconds"
        last = healthy.metric(checked)
        eventually(lambda: healthy.metric(checked) > last, "another survey")
        assert healthy.read_until() < sent
        eventually(lambda: healthy.gate(decision, max_lag_seconds=1)["answer"] == "UNPROVEN", "lag")

        broken.outage = None
        healthy.catches_up()
