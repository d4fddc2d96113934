"""`glassbox doctor` on each change log. It must see its own write there, and join no group."""

import re
from contextlib import closing

import requests
from broker import setting
from change_events import described, record
from deployment import BINARIES, eventually
from queue_tables import TIMESERIES, Queue

SOUND = {"change-log": "ok", "change-log.assertions": "ok", "change-log.delivery": "ok"}


def start(deployment, *flags, **variables):
    return deployment.start([BINARIES / "glassbox", "doctor", *flags], **variables)


def statuses(doctor):
    doctor.wait()
    return {name: status for status, name in re.findall(r"(?m)^(\w+) +(change-log\S*)", doctor.log)}


def test_kafka_must_carry_this_catalogs_events(deployment, topics):
    topics.create_datahubs()
    brokers = f"--kafka-bootstrap-servers={setting()}"
    catalog = deployment.start([BINARIES / "glassbox", "catalog", "--port=0", brokers])
    url = catalog.address("the catalog")
    assert statuses(start(deployment, brokers, f"--datahub-server={url}")) == SOUND

    elsewhere = start(deployment, *topics.flags(), "--wait-seconds=1")
    assert statuses(elsewhere) == SOUND | {
        "change-log.assertions": "warn",
        "change-log.delivery": "fail",
    }
    assert topics.committed() is None
    assert statuses(start(deployment, brokers, "--versioned-topic=mistyped")) == {
        "change-log": "fail"
    }


def test_pgqueue_is_only_read(deployment, new_database, registry):
    with closing(Queue(new_database())) as queue:
        flags, dsn = (
            ["--pgqueue", f"--schema-registry-url={registry.url}"],
            {"GLASSBOX_PGQUEUE_DSN": queue.dsn},
        )
        assert statuses(start(deployment, *flags, **dsn)) == {"change-log": "fail"}

        queue.send(described())
        queue.send(described(), topic=TIMESERIES)
        doctor = start(deployment, *flags, **dsn)
        listing = f"{deployment.catalog}/embedded/entities?type=document"
        (document,) = eventually(lambda: requests.get(listing, timeout=10).json(), "its Document")
        queue.send(record(document["urn"], "documentInfo", b"{}", b"{}"))
        assert statuses(doctor) == SOUND
        assert (
            queue.leases() == queue.sql("SELECT * FROM metadata_queue_consumer_registration") == []
        )
