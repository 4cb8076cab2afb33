"""The groups agent: from the journal, through the group finder, to Redis and the groups topic."""

import asyncio
import logging

import msgspec

from asound_agents.transport import App, Fetch
from asound_agents.waiting import patiently
from asound_stream.settings import Settings
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.errors import Fenced
from asound_stream.store.groups import GroupStore

log = logging.getLogger(__name__)


class Groups:
    """A consumer group of its own, so that a long refit holds up no alert. Kafka picks one to run."""

    def __init__(self, broker: Broker, database: Database, settings: Settings) -> None:
        self.broker, self.database, self.settings = broker, database, settings
        self.store: GroupStore | None = None
        self.busy = asyncio.Lock()
        group = f"{broker.namespace}.groups"
        self.app = App(group, broker.topic("journal"), broker.kafka, self, only_partition=0)
        self.app.task(self._tend)

    async def resume(self, partition: int) -> int:
        async with self.busy:
            if self.store is None or not await patiently(self.store.is_current):
                self.store = None  # free the memory first
                self.store = await patiently(GroupStore, self.database, self.settings)
            return self.store.reader.position.offset

    async def handle(self, fetch: Fetch) -> None:
        async with self.busy:
            if (store := self.store) is None or fetch.start > store.reader.position.offset:
                return self.app.rewind()
            try:
                await self._publish(store)  # what a crash left behind
                await patiently(store.commit, await asyncio.to_thread(store.apply, fetch.messages))
                await self._publish(store)
            except Fenced:
                self._reload()
        return None

    async def _publish(self, store: GroupStore) -> None:
        if changes := await patiently(store.outbox):
            # Keyed by group, so that each group's changes stay in order.
            messages = [(str(change.group), msgspec.json.encode(change)) for change in changes]
            await patiently(self.broker.publish, "groups", messages)
            await patiently(store.empty_outbox)

    def _reload(self) -> None:
        log.warning("another worker took over the groups, or Redis lost data; dropping those in memory")
        self.store = None
        self.app.rewind()

    async def _tend(self) -> None:
        """What must happen even when no message comes."""
        while not self.app.should_stop:
            await asyncio.sleep(1)
            async with self.busy:
                if not self.app.rebalancing and not self.app.partitions():
                    self.store = None  # standing by
                try:
                    if self.store and not await patiently(self.store.is_current):
                        raise Fenced
                    if self.store:
                        await self._publish(self.store)
                except Fenced:
                    self._reload()
