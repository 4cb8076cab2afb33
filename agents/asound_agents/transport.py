"""A Faust app whose stream carries whole fetches, from offsets that its agent chooses.

Left alone, Faust spends 100 µs on a message and commits past an agent's failure. Changing that takes
private names. They are all in this module, and tests/service/test_transport.py holds their contract.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.structs import ConsumerRecord
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from asound_agents.fetches import FETCH_BYTES, Cursor, Fetch, Handler, Pace
from asound_agents.waiting import patiently
from asound_stream.errors import AsoundError
from asound_stream.store.broker import TIMEOUT, Kafka
from asound_stream.store.errors import Unavailable
from asound_stream.store.journal import Message

SESSION_TIMEOUT = 10  # seconds of silence after which Kafka gives a worker's partitions to another

# A record has a Message's fields already, and copying it into a ConsumerRecord costs more than decoding it.
PartitionRecords._consumer_record = lambda self, place, record: record


class App(faust.App):
    """One member of a consumer group, with one agent."""

    class BootStrategy(faust.app.BootStrategy):
        enable_web = False
        enable_kafka_producer = False  # it cannot tell when a write is durable; Broker.publish can

    def __init__(
        self,
        group: str,
        topic: str,
        kafka: Kafka,
        handler: Handler,
        only_partition: int | None = None,
        pace: Pace | None = None,
    ) -> None:
        super().__init__(
            group,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_buffer_maxsize=1,
            stream_wait_empty=False,  # handlers are idempotent, so a rebalance need not wait for them
            stream_recovery_delay=0,
            key_serializer="raw",
            value_serializer="raw",
        )
        self.source, self.kafka, self.handler = topic, kafka, handler
        self.only_partition, self.pace = only_partition, pace or Pace()
        self.cursors: dict[int, Cursor] = {}
        self.joined = self.is_busy = False
        self.agent(self.topic(topic, acks=False), name=group)(self._handle_fetches)

    async def _handle_fetches(self, fetches: faust.StreamT[Fetch]) -> None:
        try:
            async for fetch in fetches:
                if self.cursors.get(fetch.partition) is not fetch.cursor:
                    continue  # queued before a rewind
                if fetch.cursor.waiting is fetch:
                    fetch.cursor.waiting = None
                if fetch.start != fetch.cursor.handled:
                    self.rewind()  # Faust dropped the one before
                    continue
                self.is_busy = True
                await self.handler.handle(fetch)
                self.is_busy = False
                fetch.cursor.handled = fetch.end
        except Exception as error:
            await self.crash(error)  # Faust would restart the agent on the next fetch

    async def work(self) -> None:
        """Run until something fails, and raise that."""
        await self.start()
        await self.wait_until_stopped()
        raise self.crash_reason or RuntimeError(f"{self.conf.id} stopped")

    async def leave(self) -> None:
        """Leave the group, just before the process exits. Faust's own stop waits on Kafka and on handlers."""
        self._stopped.set()
        await self._in_consumer_thread(lambda client: client.stop())

    def rewind(self) -> None:
        """Drop what was fetched, and ask the handler again where to read from."""
        self.cursors = {}

    def partitions(self) -> set[int]:
        assigned = self.consumer.assignment() if self.joined else ()
        return {place.partition for place in assigned if self.only_partition in (None, place.partition)}

    async def committed(self, partition: int) -> int | None:
        return await self._ask(lambda client: client.committed(TopicPartition(self.source, partition)))

    async def commit_offset(self, partition: int, offset: int) -> None:
        """Best effort: a commit that fails only makes someone read the same messages again."""
        offsets = {TopicPartition(self.source, partition): offset}
        with suppress(Unavailable, errors.KafkaError):
            await self._in_consumer_thread(lambda client: client.commit(offsets))

    async def _ask(self, call: Callable[[AIOKafkaConsumer], Coroutine]) -> Any:
        with self.kafka.errors():
            return await self._in_consumer_thread(call)

    async def _in_consumer_thread(self, call: Callable[[AIOKafkaConsumer], Coroutine]) -> Any:
        thread = self.consumer._thread  # type: ignore[attr-defined]
        future = asyncio.run_coroutine_threadsafe(call(thread._consumer), thread.thread_loop)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), TIMEOUT)
        except TimeoutError:
            raise Unavailable("Kafka", self.kafka.servers, "no answer") from None

    def on_rebalance_end(self) -> None:
        self.joined = True
        super().on_rebalance_end()

    def _new_transport(self) -> driver.Transport:
        return Transport(self.conf.broker, self)

    def _create_directories(self) -> None:
        """There are no tables, so nothing goes on disk."""


class ConsumerThread(driver.AIOKafkaConsumerThread):
    app: App

    async def on_start(self) -> None:
        self._consumer = AIOKafkaConsumer(
            **self.app.kafka.client_options(),
            group_id=self.app.conf.id,
            # Partitions go to members in order of their ids, so a newcomer stands by.
            client_id=f"asound-{time.time_ns()}",
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            max_partition_fetch_bytes=FETCH_BYTES,
            session_timeout_ms=SESSION_TIMEOUT * 1000,
            heartbeat_interval_ms=500,
            # Metadata from a broker that is starting may lack the topic, and a standby asks for no more.
            metadata_max_age_ms=3000,
            max_poll_interval_ms=10**15,  # or a standby, which never polls, leaves after five minutes
        )
        await patiently(self._connect)
        self.add_future(self._take_group_errors())

    async def _take_group_errors(self) -> None:
        """After an error, the client stays out of its group until it is polled, which a standby never is."""
        while not self.should_stop:
            await asyncio.sleep(1)
            try:
                with suppress(Unavailable), self.app.kafka.errors():
                    self._ensure_consumer()._coordinator.check_errors()
            except AsoundError as error:
                asyncio.run_coroutine_threadsafe(self.app.crash(error), self.parent_loop)
                return

    async def _connect(self) -> None:
        await self.app.kafka.reach()
        with self.app.kafka.errors():
            await self._ensure_consumer().start()


class Consumer(driver.Consumer):
    app: App
    brought = 0  # bytes, in the last poll

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> dict[TP, int]:
        """Faust calls this after a rebalance, in which it drops the fetches that were waiting."""
        self.app.rewind()
        return {}

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> dict[TP, list]:
        if self.brought < FETCH_BYTES // 4:
            await asyncio.sleep(self.app.pace.pause)
        cursors, self.brought = self.app.cursors, 0
        places = [place for place in active_partitions or () if place.partition in self.app.partitions()]
        if not places:
            await asyncio.sleep(timeout)
            return {}
        for place in places:
            if place.partition not in cursors:
                offset = await self.app.handler.resume(place.partition)
                cursors[place.partition] = Cursor(offset, offset)
        starts = {TopicPartition(*place): cursors[place.partition].fetched for place in places}
        try:
            fetched = await self.app._in_consumer_thread(lambda client: fetch_from(client, starts, timeout))
        except (Unavailable, errors.KafkaError) as error:
            if not (isinstance(error, (Unavailable, *MOVED)) or error.retriable):
                raise
            self.app.rewind()
            return {}
        envelopes = {}
        for (topic, partition), (messages, end) in fetched.items():
            cursor = cursors[partition]
            fetch = Fetch(partition, cursor.fetched, end, messages, cursor)
            cursor.fetched, self.brought = end, self.brought + fetch.size
            # If the agent is idle, Faust may have dropped the one that seems to wait.
            if self.app.is_busy and cursor.waiting and cursor.waiting.size < self.app.pace.gather:
                cursor.waiting.extend(fetch)
            else:
                cursor.waiting = fetch
                envelope = replace(ENVELOPE, topic=topic, partition=partition, value=fetch)
                envelopes[TP(topic, partition)] = [envelope]
        return envelopes

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue blocks the fetcher already. Pausing the partition as well costs a second each time."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It would warn that nothing is acknowledged."""


class Transport(driver.Transport):
    Consumer = Consumer


# Its offset is always 0, which keeps Faust from tracking offsets or dropping what it thinks it has seen.
ENVELOPE = ConsumerRecord("", 0, 0, 0, 0, None, None, None, 0, 0, ())
# The partition was taken away, or no longer holds the offset.
MOVED = (errors.IllegalStateError, errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError)


async def fetch_from(
    client: AIOKafkaConsumer, starts: dict[TopicPartition, int], timeout: float
) -> dict[TopicPartition, tuple[list[Message], int]]:
    """For each partition that moved on from its start: the messages, and the offset after them."""
    assignment = client._subscription.subscription.assignment
    for place, start in starts.items():
        state = assignment and assignment.state_value(place)
        if not (state and state.has_valid_position and state.position == start):
            client.seek(place, start)
    records = await client.getmany(*starts, timeout_ms=int(timeout * 1000))
    if client._subscription.subscription.assignment is not assignment:
        raise errors.IllegalStateError("a rebalance has reset the positions")
    return {
        place: (records.get(place, []), end)
        for place, start in starts.items()
        if (end := assignment.state_value(place).position) > start
    }
