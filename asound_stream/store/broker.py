"""Kafka: how to reach it, the topics of a namespace, and plain reads and writes."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.conn import collect_hosts, create_conn

from asound_stream.errors import AsoundError
from asound_stream.store.errors import Unavailable
from asound_stream.store.journal import AnyRecord, BrokenJournal, Message, encode

log = logging.getLogger(__name__)
# It logs each failed attempt, ten times a second; the failures that matter are raised.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

LARGEST_MESSAGE = 900_000  # bytes; brokers take 1 MiB unless told otherwise
JOURNAL_BATCH = 2**24  # bytes, or over a million events: a detector takes large batches far quicker
TIMEOUT = 15  # seconds
TOPICS: dict[str, dict[str, str]] = {
    "events": {},
    "journal": {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"},
    "alerts": {},
    "groups": {},
    "rejects": {},
    # The lag bounds how long a deleted secret or a forgotten name stays.
    "subscriptions": {"cleanup.policy": "compact", "max.compaction.lag.ms": "86400000"},
}


@dataclass(frozen=True)
class Kafka:
    """Where the brokers are, and how to sign in."""

    servers: str
    tls: ssl.SSLContext | None = None
    sasl: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    def security(self) -> dict[str, Any]:
        return {
            "security_protocol": ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT"),
            "ssl_context": self.tls,
            "sasl_mechanism": self.sasl or "PLAIN",
            "sasl_plain_username": self.user,
            "sasl_plain_password": self.password,
        }

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.servers, "request_timeout_ms": TIMEOUT * 1000, **self.security()}

    async def reach(self) -> None:
        """Connect once. Clients hide why they could not, and a wrong password is not worth waiting for."""
        *others, last = collect_hosts(self.servers)
        for server in (*others, last):
            try:
                with self.errors():
                    host, port, _ = server
                    options = {"request_timeout_ms": TIMEOUT * 1000, **self.security()}
                    (await create_conn(host, port, **options)).close()
                    return
            except Unavailable:
                if server is last:
                    raise

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Tell failures that pass from those that need a person."""
        try:
            yield
        except (errors.KafkaError, OSError) as error:
            if isinstance(error, errors.KafkaError):
                passes = error.retriable or isinstance(error, errors.KafkaTimeoutError)
            else:
                passes = not isinstance(error, ssl.SSLCertVerificationError)
            cause = str(error) or "no answer"
            if passes:
                raise Unavailable("Kafka", self.servers, cause) from None
            raise AsoundError(f"Kafka at {self.servers}: {cause}") from None


class Broker:
    """The topics of one namespace, by their short names."""

    def __init__(self, kafka: Kafka, namespace: str, idempotent: bool) -> None:
        self.kafka = kafka
        self.namespace = namespace
        self.producer = AIOKafkaProducer(
            **kafka.client_options(), acks="all", enable_idempotence=idempotent, max_batch_size=2**18
        )
        self.consumer = AIOKafkaConsumer(
            **kafka.client_options(),
            auto_offset_reset="none",
            fetch_max_wait_ms=50,
            max_partition_fetch_bytes=JOURNAL_BATCH,
        )

    @classmethod
    async def open(cls, kafka: Kafka, namespace: str, *, idempotent: bool = False) -> "Broker":
        """Events need `idempotent` writes. All else may be written twice, since it has a key or a range."""
        await kafka.reach()
        broker = cls(kafka, namespace, idempotent)
        try:
            with kafka.errors():
                await broker.producer.start()
                await broker.consumer.start()
        except AsoundError:
            await broker.aclose()
            raise
        return broker

    async def aclose(self) -> None:
        with suppress(TimeoutError):  # a producer waits to deliver what `publish` gave up on
            await asyncio.wait_for(self.producer.stop(), 1)
        await self.consumer.stop()

    def topic(self, name: str) -> str:
        return f"{self.namespace}.{name}"

    async def publish(
        self, name: str, messages: Iterable[tuple[str | None, bytes | None]], partition: int | None = None
    ) -> None:
        """Return once every replica in sync has each (key, value). After a failure, some may have them."""
        with self.kafka.errors():
            async with asyncio.timeout(TIMEOUT):
                sent = [
                    await self.producer.send(self.topic(name), value, key and key.encode(), partition)
                    for key, value in messages
                ]
                await asyncio.gather(*sent)

    async def append(self, record: AnyRecord) -> None:
        await self.publish("journal", [(None, encode(record))], 0)

    async def bounds(self, name: str, partition: int = 0) -> range:
        """The offsets that a partition holds."""
        place = TopicPartition(self.topic(name), partition)
        with self.kafka.errors():
            async with asyncio.timeout(TIMEOUT / 3):
                start = await self.consumer.beginning_offsets([place])
                end = await self.consumer.end_offsets([place])
        return range(start[place], end[place])

    async def read_journal(self, end: int) -> AsyncIterator[list[Message]]:
        """The journal's messages at offsets [0, end)."""
        with self.kafka.errors():
            exists = self.topic("journal") in await self.consumer.topics()
        held = await self.bounds("journal") if exists else range(0)
        if held.start > 0 or held.stop < end:
            first, last = (0, held.start - 1) if held.start else (held.stop, end - 1)
            raise BrokenJournal(f"journal offsets {first} to {last} are missing")
        place, offset = TopicPartition(self.topic("journal"), 0), 0
        self.consumer.assign([place])
        self.consumer.seek(place, offset)
        while offset < end:
            with self.kafka.errors():
                fetched = await self.consumer.getmany(timeout_ms=TIMEOUT * 1000)
                if not fetched:
                    raise TimeoutError
            yield [Message(each.offset, each.value) for each in fetched[place] if each.offset < end]
            offset = fetched[place][-1].offset + 1

    async def read_latest(self, name: str) -> dict[str, bytes]:
        """The last value of each key in a compacted topic, less those that were deleted."""
        place, held = TopicPartition(self.topic(name), 0), await self.bounds(name)
        latest: dict[str, bytes | None] = {}
        if not held:
            return {}
        # One of its own: aiokafka's fetcher can die in silence when an assignment is withdrawn.
        consumer = AIOKafkaConsumer(
            **self.kafka.client_options(), auto_offset_reset="earliest", fetch_max_wait_ms=50
        )
        try:
            with self.kafka.errors():
                await consumer.start()
                consumer.assign([place])
                consumer.seek(place, offset := held.start)
                while offset < held.stop:
                    fetched = await consumer.getmany(timeout_ms=TIMEOUT * 1000)
                    latest |= {each.key.decode(): each.value for each in fetched.get(place, ()) if each.key}
                    earlier, offset = offset, await consumer.position(place)
                    if offset == earlier:
                        raise TimeoutError
        finally:
            await consumer.stop()
        return {key: value for key, value in latest.items() if value is not None}

    async def prepare_topics(self, *names: str) -> dict[str, str]:
        """Create those that are missing. Returns their settings that are not as TOPICS has them."""
        admin = AIOKafkaAdminClient(**self.kafka.client_options())
        with self.kafka.errors():
            try:
                await admin.start()
                cluster = await admin.describe_cluster()
                if cluster["controller_id"] not in [each["node_id"] for each in cluster["brokers"]]:
                    log.warning("Kafka has no controller; it must make the topics on first use")
                    return {}
                existing = await admin.list_topics()
                differences: dict[str, str] = {}
                for name in names:
                    if self.topic(name) not in existing:
                        await self._create(admin, name, replicas=min(3, len(cluster["brokers"])))
                    elif TOPICS[name]:
                        differences |= await self._differences(admin, name)
                return differences
            finally:
                await admin.close()

    async def _create(self, admin: AIOKafkaAdminClient, name: str, replicas: int) -> None:
        response = await admin.create_topics([NewTopic(self.topic(name), 1, replicas, None, TOPICS[name])])
        topic, code, *_ = response.topic_errors[0]
        if code not in (0, errors.TopicAlreadyExistsError.errno):
            raise errors.for_code(code)(f"cannot create the topic {topic}")

    async def _differences(self, admin: AIOKafkaAdminClient, name: str) -> dict[str, str]:
        wanted = TOPICS[name]
        resource = ConfigResource(ConfigResourceType.TOPIC, self.topic(name), dict.fromkeys(wanted))
        (response,) = await admin.describe_configs([resource])
        code, _, _, topic, entries = response.resources[0]
        if code:
            raise errors.for_code(code)(f"cannot read the settings of the topic {topic}")
        return {setting: value for setting, value, *_ in entries if value != wanted[setting]}
