"""The notifier: from stored alerts to subscribers, with its state copied to the subscriptions topic."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from asound_agents import metrics
from asound_agents.fetches import Fetch
from asound_agents.transport import App
from asound_agents.waiting import patiently
from asound_stream.delivery import backup
from asound_stream.delivery.grouping import Grouping
from asound_stream.delivery.notifications import WAIT
from asound_stream.delivery.outbox import Outbox
from asound_stream.delivery.records import Records
from asound_stream.errors import AsoundError
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.errors import Unavailable

log = logging.getLogger(__name__)

TOPIC = "subscriptions"
POLL = 0.25  # seconds
MOST_SENDERS = 1000  # threads, which start only as subscriptions need them


async def prepare_topic(broker: Broker) -> None:
    if "cleanup.policy" in await patiently(broker.prepare_topics, TOPIC):
        raise AsoundError(
            f"Kafka will drop subscriptions from {broker.topic(TOPIC)}. Set cleanup.policy=compact on it."
        )


class Notifier:
    """Kafka gives the topic to one notifier, and the rest stand by."""

    def __init__(self, broker: Broker, database: Database) -> None:
        self.broker, self.records = broker, Records(database)
        self.outbox = Outbox(self.records)
        self.is_active = False  # it is the chosen one, and has compared Redis with the topic
        self.app = App(
            f"{broker.namespace}.notify", broker.topic(TOPIC), broker.kafka, self, only_partition=0
        )
        for task in (self._back_up, self._group, self._send):
            self.app.task(task)

    async def resume(self, partition: int) -> int:
        return (await patiently(self.broker.bounds, TOPIC)).stop

    async def handle(self, fetch: Fetch) -> None:
        """These are its own writes. It is in the consumer group only to be chosen."""

    async def _back_up(self) -> None:
        while not self.app.should_stop:
            await asyncio.sleep(POLL)
            if not self.app.partitions():
                self.is_active = False
            elif not (self.is_active and await patiently(self.records.are_current)):
                self.is_active = False
                topic = await patiently(self.broker.read_latest, TOPIC)
                await patiently(backup.adopt, self.records, topic)
                log.info("notifying", extra={"records": len(topic)})
                self.is_active = True
            while self._may_act() and (page := await patiently(backup.unsaved, self.records)):
                await patiently(self.broker.publish, TOPIC, page, 0)
                await patiently(backup.mark_saved, self.records, page)

    def _may_act(self) -> bool:
        return self.is_active and bool(self.app.partitions())

    async def _turns(self) -> AsyncIterator[None]:
        while not self.app.should_stop:
            await asyncio.sleep(POLL)
            if self._may_act():
                yield

    async def _group(self) -> None:
        grouping = Grouping(self.records)
        async for _ in self._turns():
            if await patiently(grouping.has_news):
                await asyncio.sleep(WAIT)
                while self._may_act() and await patiently(grouping.step):
                    pass
                await patiently(self.outbox.trim)

    async def _send(self) -> None:
        """A thread for each subscription with something due, so a slow receiver holds up only its own."""
        threads = ThreadPoolExecutor(MOST_SENDERS)
        senders: dict[str, Future] = {}
        async for _ in self._turns():
            for id in [id for id, sender in senders.items() if sender.done()]:
                senders.pop(id).result()
            due, pending = await patiently(self.outbox.backlog)
            metrics.OUTBOX.set(pending)
            for id in set(due) - senders.keys():
                senders[id] = threads.submit(self._drain, id)

    def _drain(self, subscription: str) -> None:
        with suppress(Unavailable):  # `_send` waits for Redis, and says so
            while self._may_act() and (delivery := self.outbox.send_next(subscription)):
                metrics.DELIVERIES.labels("retrying" if delivery.next_attempt else delivery.state).inc()
                if delivery.state == "failed":
                    details = {
                        "subscription": subscription,
                        "delivery": delivery.id,
                        "cause": delivery.result,
                    }
                    log.warning("gave up on a delivery", extra=details)
