"""The groups agent: from the journal, through the group finder, to Redis and the groups topic."""

import asyncio

import msgspec

from asound_agents.fetches import Pace
from asound_agents.keeper import Keeper
from asound_agents.waiting import patiently
from asound_stream.settings import Settings
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.groups import GroupStore
from asound_stream.store.journal import Message

PACE = Pace(pause=0.25)  # groups can wait, and many small commits would slow the alerts


class Groups(Keeper[GroupStore]):
    """A consumer group of its own, so that a long refit holds up no alert."""

    def __init__(self, broker: Broker, database: Database, settings: Settings) -> None:
        super().__init__(broker, "groups", PACE)
        self.database, self.settings = database, settings

    def load(self) -> GroupStore:
        return GroupStore(self.database, self.settings)

    async def advance(self, store: GroupStore, messages: list[Message]) -> None:
        await self.tend(store)  # what a crash left behind
        await patiently(store.commit, await asyncio.to_thread(store.apply, messages))
        await self.tend(store)

    async def tend(self, store: GroupStore) -> None:
        """Publish the outbox."""
        if changes := await patiently(store.outbox):
            # Keyed by group, so that each group's changes stay in order.
            messages = [(str(change.group), msgspec.json.encode(change)) for change in changes]
            await patiently(self.broker.publish, "groups", messages)
            await patiently(store.empty_outbox)
