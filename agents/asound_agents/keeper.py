"""What the agents that read the journal have in common."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from asound_agents import metrics
from asound_agents.fetches import Fetch, Pace
from asound_agents.transport import App
from asound_agents.waiting import patiently
from asound_stream.store.broker import Broker
from asound_stream.store.errors import Fenced
from asound_stream.store.journal import BrokenJournal, Message
from asound_stream.store.mirror import Mirror

log = logging.getLogger(__name__)

State = TypeVar("State", bound=Mirror)


class Keeper(ABC, Generic[State]):
    """Keeps a state in step with the journal. Kafka picks one member of the group, and the rest stand by."""

    def __init__(self, broker: Broker, group: str, pace: Pace) -> None:
        self.broker = broker
        self.state: State | None = None
        self.busy = asyncio.Lock()
        self.app = App(f"{broker.namespace}.{group}", broker.topic("journal"), broker.kafka, self, 0, pace)
        self.app.task(self._tend)

    @abstractmethod
    def load(self) -> State:
        """From Redis. It runs in a thread."""

    @abstractmethod
    async def advance(self, state: State, messages: list[Message]) -> None:
        """Apply the next messages, and commit. May raise Fenced."""

    @abstractmethod
    async def tend(self, state: State) -> None:
        """What must happen even when no message comes. May raise Fenced."""

    def drop(self) -> None:
        self.state = None

    async def resume(self, partition: int) -> int:
        async with self.busy:
            if self.state is None or not await patiently(self.state.is_current):
                self.drop()  # free the memory first
                self.state = await patiently(self.load)
            offset = self.state.reader.position.offset
        held = await patiently(self.broker.bounds, "journal")
        if not held.start <= offset <= held.stop:
            raise BrokenJournal(
                f"the state in Redis goes on from journal offset {offset}, but the journal holds "
                f"[{held.start}, {held.stop}). Restore Redis and Kafka from matching backups, "
                "or start a new --namespace."
            )
        return offset

    async def handle(self, fetch: Fetch) -> None:
        async with self._turn():
            if self.state is None or fetch.start > self.state.reader.position.offset:
                self.app.rewind()
            else:
                await self.advance(self.state, fetch.messages)

    async def _tend(self) -> None:
        while not self.app.should_stop:
            await asyncio.sleep(1)
            async with self._turn():
                if self.state is None:
                    continue
                if not self.app.rebalancing and not self.app.partitions():
                    log.info("standing by", extra={"group": self.app.conf.id})
                    self.drop()
                elif await patiently(self.state.is_current):
                    await self.tend(self.state)
                else:
                    raise Fenced

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Sole use of the state, which is dropped if Redis turns out to hold another."""
        async with self.busy:
            try:
                yield
            except Fenced:
                log.warning(
                    "fenced: another worker took over, or Redis lost data; dropping the state in memory",
                    extra={"group": self.app.conf.id},
                )
                metrics.RELOADS.inc()
                self.drop()
                self.app.rewind()
