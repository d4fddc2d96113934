"""The estate's Apache Kafka, through a client that shares nothing with the product's."""

import contextlib
import os
import secrets
import socket
import socketserver
import struct
import subprocess
import threading

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from deployment import ROOT, eventually

OFFSET_COMMIT = 8


def setting(name: str = "") -> str:
    return os.environ[f"GLASSBOX_TEST_KAFKA{name}"]


def estate(command: str) -> None:
    subprocess.run([ROOT / "tests/estate/kafka", command], check=True)


class Topics:
    """A pipeline name and two topics that are one test's own."""

    def __init__(self) -> None:
        self.group = f"pipeline-{secrets.token_hex(4)}"
        self.versioned, self.timeseries = f"{self.group}-versioned", f"{self.group}-timeseries"
        self._client = {"bootstrap.servers": setting(), "log_level": 0}
        self._admin = AdminClient(self._client)
        # With DataHub's own codec and limit.
        self._producer = Producer(
            self._client | {"compression.type": "snappy", "message.max.bytes": 5_242_880}
        )
        self.create(self.versioned)

    def flags(self, brokers: str | None = None) -> list[str]:
        return [
            f"--kafka-bootstrap-servers={brokers or setting()}",
            f"--pipeline-name={self.group}",
            f"--versioned-topic={self.versioned}",
            f"--timeseries-topic={self.timeseries}",
        ]

    def create(self, topic: str) -> None:
        new = NewTopic(topic, 2, config={"max.message.bytes": "5242880"})
        self._admin.create_topics([new])[topic].result()
        eventually(lambda: topic in self._admin.list_topics(timeout=10).topics, "the topic")

    def create_datahubs(self) -> None:
        """The two topics that the embedded catalog writes to, unless they are there."""
        names = {f"MetadataChangeLog_{kind}_v1" for kind in ("Versioned", "Timeseries")}
        for name in names - self._admin.list_topics(timeout=10).topics.keys():
            self.create(name)

    def send(
        self, *values: bytes | None, partition: int = 0, topic: str | None = None
    ) -> list[str]:
        """Returns the records' positions."""
        sent = []
        for value in values:
            self._producer.produce(
                topic or self.versioned,
                value,
                partition=partition,
                on_delivery=lambda error, message: sent.append((error, message)),
            )
        assert self._producer.flush(60) == 0
        assert not any(error for error, _ in sent)
        return [f"{message.topic()}/{partition}/{message.offset()}" for _, message in sent]

    def committed(self, partition: int = 0, topic: str | None = None) -> int | None:
        with self._consumer() as consumer:
            (place,) = consumer.committed([TopicPartition(topic or self.versioned, partition)], 30)
        return place.offset if place.offset >= 0 else None

    def reaches(self, offset: int, partition: int = 0, topic: str | None = None) -> None:
        eventually(lambda: self.committed(partition, topic) == offset, f"a commit of {offset}")

    def move_group(self, offset: int) -> None:
        with self._consumer() as consumer:
            consumer.commit(offsets=[TopicPartition(self.versioned, 0, offset)], asynchronous=False)

    def expire(self, before: int, partition: int = 0) -> None:
        """Does now what retention does in time."""
        place = TopicPartition(self.versioned, partition, before)
        for deletion in self._admin.delete_records([place]).values():
            deletion.result()

    def group_is(self, state: str, members: int) -> None:
        def matches() -> bool:
            with contextlib.suppress(KafkaException):  # until the group exists
                group = self._admin.describe_consumer_groups([self.group])[self.group].result()
                return (group.state.name, len(group.members)) == (state, members)
            return False

        eventually(matches, f"a group of {members} that is {state}")

    def _consumer(self) -> contextlib.closing[Consumer]:
        settings = {"group.id": self.group, "enable.auto.commit": False}
        return contextlib.closing(Consumer(self._client | settings))


class Proxy(socketserver.ThreadingTCPServer):
    """Stands before the broker. While `refusing`, it hangs up on each commit and passes none on."""

    allow_reuse_address = daemon_threads = True
    refusing = False
    refused = 0

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", int(setting("_PROXY_PORT"))), _Relay)
        self.address = f"127.0.0.1:{setting('_PROXY_PORT')}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Relay(socketserver.StreamRequestHandler):
    server: Proxy

    def handle(self) -> None:
        address = ("127.0.0.1", int(setting("_PROXIED_PORT")))
        with socket.create_connection(address) as broker, contextlib.suppress(OSError):
            threading.Thread(target=self._answers, args=(broker,), daemon=True).start()
            # A request starts with its size and its kind.
            while len(head := self.rfile.read(6)) == 6:
                size, kind = struct.unpack(">ih", head)
                if kind == OFFSET_COMMIT and self.server.refusing:
                    self.server.refused += 1
                    break
                broker.sendall(head + self.rfile.read(size - 2))
            broker.shutdown(socket.SHUT_RDWR)

    def _answers(self, broker: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while answer := broker.recv(1 << 16):
                self.request.sendall(answer)
