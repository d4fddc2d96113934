"""The change log on the estate's Kafka, seen by a client that is none of GlassBox's."""

from confluent_kafka import Consumer, Producer, TopicPartition

from harness.kubernetes import setting
from harness.process import eventually

TOPIC = "MetadataChangeLog_Versioned_v1"
PATIENCE = 30


class ChangeLog:
    """Reads a consumer group's offsets without joining the group, and never commits."""

    def __init__(self, group):
        self._config = {"bootstrap.servers": setting("KAFKA"), "enable.metrics.push": False}
        observer = {"group.id": group, "enable.auto.commit": False, "log_level": 2}
        self._consumer = Consumer(self._config | observer)
        topic = self._consumer.list_topics(TOPIC, timeout=PATIENCE).topics[TOPIC]
        self._partitions = [TopicPartition(TOPIC, number) for number in topic.partitions]

    def close(self):
        self._consumer.close()

    def written(self):
        ends = (self._consumer.get_watermark_offsets(it, PATIENCE)[1] for it in self._partitions)
        return sum(ends)

    def committed(self):
        offsets = self._consumer.committed(self._partitions, PATIENCE)
        return sum(max(it.offset, 0) for it in offsets)

    def produce(self, key, framed):
        producer, errors = Producer(self._config), []
        producer.produce(TOPIC, framed, key, on_delivery=lambda error, _: errors.append(error))
        producer.flush(PATIENCE)
        if errors != [None]:
            raise AssertionError(f"the event was not delivered: {errors}")

    def contents(self):
        """Every event, decompressed."""
        events, count = [], self.written()

        def has_all():
            events.extend(message.value() for message in self._consumer.consume(1000, 0.1))
            return len(events) >= count

        self._consumer.assign([TopicPartition(TOPIC, it.partition, 0) for it in self._partitions])
        eventually(has_all, "the whole change log")
        self._consumer.unassign()
        return b"".join(events)
