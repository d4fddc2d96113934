"""pgQueue on the estate's PostgreSQL, written to by DataHub's own Python code."""

from datetime import timedelta
from typing import Any

import psycopg2
from datahub.pgqueue.compression import PgQueuePayloadCompression, encode_inner
from datahub.pgqueue.repository import EnqueueBatchItem, PgQueueRepository
from datahub.pgqueue.retention import sequence_anchor_exclusion_sql
from deployment import eventually

VERSIONED = "MetadataChangeLog_Versioned_v1"
TIMESERIES = "MetadataChangeLog_Timeseries_v1"
GROUP = "glassbox"

# The columns that DataHub's client uses. The server's own set-up is not on PyPI.
TABLES = """
CREATE SCHEMA queue;
SET search_path = queue;
CREATE TABLE metadata_queue_content_type (
    id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mime text NOT NULL UNIQUE);
CREATE TABLE metadata_queue_topic (
    id bigserial PRIMARY KEY, topic_name text NOT NULL UNIQUE, partition_count int NOT NULL,
    retention_max_age_seconds int, max_rows_per_topic bigint, max_total_payload_bytes bigint,
    default_content_type_id smallint, aggressive_retention boolean);
CREATE TABLE metadata_queue_message (
    id bigserial, enqueued_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    topic_id bigint NOT NULL, partition_id int NOT NULL, enqueue_seq bigint NOT NULL,
    priority smallint NOT NULL, routing_key text, payload bytea NOT NULL,
    payload_compression smallint NOT NULL, content_type_id smallint, headers jsonb,
    PRIMARY KEY (id, enqueued_at));
CREATE INDEX ON metadata_queue_message (topic_id, partition_id, enqueue_seq);
CREATE TABLE metadata_queue_message_group_lease (
    id bigserial PRIMARY KEY, message_id bigint, message_enqueued_at timestamptz,
    consumer_group text, lock_owner text NOT NULL, locked_until timestamptz NOT NULL,
    UNIQUE (message_id, message_enqueued_at, consumer_group),
    FOREIGN KEY (message_id, message_enqueued_at)
        REFERENCES metadata_queue_message ON DELETE CASCADE);
CREATE TABLE metadata_queue_consumer_offset (
    consumer_group text, topic_id bigint, partition_id int,
    offset_value bigint NOT NULL, epoch bigint NOT NULL,
    UNIQUE (consumer_group, topic_id, partition_id));
CREATE TABLE metadata_queue_consumer_registration (
    consumer_group text, topic_id bigint, last_heartbeat_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (consumer_group, topic_id));
"""


class Queue:
    def __init__(self, dsn: str) -> None:
        self.dsn = dsn
        self._connection = psycopg2.connect(dsn)
        self._connection.autocommit = True
        self._datahub = PgQueueRepository("queue", "metadata_queue")
        self.sql(TABLES)

    def close(self) -> None:
        self._connection.close()

    def sql(self, statement: str, *arguments: Any) -> list[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement, arguments)
            return cursor.fetchall() if cursor.description else []

    def send(self, *records: bytes, topic: str = VERSIONED, partitions: int = 1) -> list[str]:
        """Compressed, as DataHub's producers do by default. Returns the records' positions."""
        snappy = PgQueuePayloadCompression.SNAPPY
        payloads = [(encode_inner(record, snappy), snappy) for record in records]
        return self.send_stored(*payloads, topic=topic, partitions=partitions)

    def send_stored(
        self, *payloads: tuple[bytes, int], topic: str = VERSIONED, partitions: int = 1
    ) -> list[str]:
        items = [
            EnqueueBatchItem(topic, f"urn:li:key:{index}", 5, payload, None, [], int(compression))
            for index, (payload, compression) in enumerate(payloads)
        ]
        handles = self._datahub.enqueue_batch(
            self._connection,
            items,
            partition_count=partitions,
            retention_max_age_seconds=0,
            max_rows_per_topic=0,
            max_total_payload_bytes=0,
        )
        return [f"{topic}/{handle.partition_id}/{handle.enqueue_seq}" for handle in handles]

    def offset(self, topic: str = VERSIONED) -> int:
        return self._datahub.get_committed_offset(self._connection, GROUP, self._id(topic), 0)

    def reaches(self, offset: int, topic: str = VERSIONED) -> None:
        eventually(lambda: self.offset(topic) == offset, f"an offset of {offset}")

    def leases(self) -> list[tuple[Any, ...]]:
        """Each leased message's handle, its owner, and whether the lease is live."""
        return self.sql(
            "SELECT (message_id, message_enqueued_at)::text, lock_owner, locked_until > now()"
            " FROM metadata_queue_message_group_lease ORDER BY message_id"
        )

    def expire_leases(self) -> None:
        """Does now what time does."""
        self.sql("UPDATE metadata_queue_message_group_lease SET locked_until = now()")

    def refuse_acknowledgements(self) -> None:
        self.sql(
            "ALTER TABLE metadata_queue_message_group_lease"
            " ADD CONSTRAINT refused CHECK (lock_owner <> '__acked__') NOT VALID"
        )

    def allow_acknowledgements(self) -> None:
        self.sql("ALTER TABLE metadata_queue_message_group_lease DROP CONSTRAINT refused")

    def purge(self, through: int) -> None:
        """Deletes as retention does, read or not."""
        table = "metadata_queue_message"
        spare = sequence_anchor_exclusion_sql(message_alias="m", qualified_message_table=table)
        self.sql(f"DELETE FROM {table} m WHERE m.enqueue_seq <= %s {spare}", through)

    def peer_receives(self, limit: int) -> list[Any]:
        """Leases messages as DataHub's own consumer, in the same group. Returns their handles."""
        messages = self._datahub.receive_batch_for_group(
            self._connection,
            consumer_group=GROUP,
            topic_id=self._id(VERSIONED),
            partition_ids=[0],
            lock_owner=f"{GROUP}:peer",
            visibility_timeout=timedelta(minutes=10),
            max_messages=limit,
        )
        return [message.handle for message in messages]

    def peer_acknowledges(self, handles: list[Any]) -> None:
        self._datahub.commit_for_group(self._connection, GROUP, handles)

    def _id(self, topic: str) -> int:
        return self._datahub.fetch_topic_row(self._connection, topic)[0]
