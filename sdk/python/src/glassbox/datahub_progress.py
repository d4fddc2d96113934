"""How far an Actions pipeline has come in Kafka, which the framework does not tell a plugin."""

from __future__ import annotations

from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from datahub_actions.plugin.source.kafka.kafka_event_source import (
    DEFAULT_TOPIC_ROUTES,
    KafkaEventSourceConfig,
)

_TIMEOUT_SECONDS = 5


class Gauge:
    """Reads the pipeline's committed offsets and the log's ends. It never joins the group."""

    def __init__(self, source_config: dict[str, Any], pipeline_name: str) -> None:
        source = KafkaEventSourceConfig.model_validate(source_config)
        routes = source.topic_routes or DEFAULT_TOPIC_ROUTES
        if not {"mcl", "mcl_timeseries"} <= routes.keys():
            raise ValueError("topic_routes must have both mcl and mcl_timeseries")
        self._versioned, self._timeseries = routes["mcl"], routes["mcl_timeseries"]
        self._consumer = Consumer(
            {"group.id": pipeline_name, "bootstrap.servers": source.connection.bootstrap}
            | source.connection.consumer_config
            | {"enable.auto.commit": False, "allow.auto.create.topics": False}
        )

    def extents(self) -> list[dict[str, Any]]:
        """Each partition's `done` and `end`. Raises if any cannot be measured."""
        partitions = self._partitions(self._versioned) + self._partitions(self._timeseries)
        # Offsets come first, so that a commit in between cannot seem to be past the end.
        return [self._extent(it) for it in self._consumer.committed(partitions, _TIMEOUT_SECONDS)]

    def close(self) -> None:
        self._consumer.close()

    def _partitions(self, topic: str) -> list[TopicPartition]:
        metadata = self._consumer.list_topics(topic, _TIMEOUT_SECONDS).topics[topic]
        absent = metadata.error and metadata.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
        if metadata.error and not (absent and topic == self._timeseries):
            raise KafkaException(metadata.error)
        return [TopicPartition(topic, index) for index in metadata.partitions]

    def _extent(self, place: TopicPartition) -> dict[str, Any]:
        if place.error:
            raise KafkaException(place.error)
        start, end = self._consumer.get_watermark_offsets(place, _TIMEOUT_SECONDS)
        # What retention has removed can never be committed. The periodic comparison finds it.
        done = max(place.offset, start)
        return {"partition": f"{place.topic}/{place.partition}", "done": done, "end": end}
