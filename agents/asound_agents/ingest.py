"""The ingest agent: from the events topic to the journal, and bad records to the rejects topic."""

import asyncio
from contextlib import suppress

from asound_agents import metrics
from asound_agents.fetches import Fetch, Pace
from asound_agents.transport import App
from asound_agents.waiting import patiently
from asound_stream.errors import AsoundError
from asound_stream.settings import Settings
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.errors import Unavailable
from asound_stream.store.packing import Source, pack

PACE = Pace(pause=0.01)  # a journal record costs a kilobyte and a commit, however few its events


class Ingest:
    def __init__(self, broker: Broker, database: Database, settings: Settings) -> None:
        self.broker, self.database, self.settings = broker, database, settings
        self.fresh_starts: set[tuple[int, int]] = set()
        self.scorer = settings.known_scorer
        self.guess: str | None = None  # from the first scorable event seen here, until Redis has the scorer
        self.app = App(f"{broker.namespace}.ingest", broker.topic("events"), broker.kafka, self, pace=PACE)

    async def resume(self, partition: int) -> int:
        offset = await patiently(self.app.committed, partition)
        held = await patiently(self.broker.bounds, "events", partition)
        if offset is None:  # a new namespace, or Kafka has let the group's offsets expire
            heads = await patiently(self.database.heads_if_any)
            offset = max([held.start, *(head.position.sources.get(partition, 0) for head in heads)])
            self.fresh_starts.add((partition, offset))
        place = f"partition {partition} of {self.app.source}"
        if offset < held.start:
            raise AsoundError(
                f"messages {offset} to {held.start - 1} in {place} expired before they were read. To go on "
                f"without them, stop the workers and delete the consumer group {self.app.conf.id}."
            )
        if offset > held.stop:
            raise AsoundError(
                f"{place} was read up to offset {offset}, but ends at {held.stop}: it has been truncated "
                "or made anew. Restore it, or start a new --namespace."
            )
        return offset

    async def handle(self, fetch: Fetch) -> None:
        afresh = (fetch.partition, fetch.start) in self.fresh_starts
        source = Source(self.app.source, fetch.partition, fetch.start, fetch.end, afresh)
        scorer = await self._likeliest_scorer()
        for packed in await asyncio.to_thread(pack, source, fetch.messages, self.settings, scorer):
            self.guess = self.guess or packed.scorer
            for start in range(0, len(packed.rejects), 1000):
                await patiently(self.broker.publish, "rejects", packed.rejects[start : start + 1000])
            await patiently(self.broker.publish, "journal", [(None, packed.record)], 0)
        await self.app.commit_offset(fetch.partition, fetch.end)
        metrics.MESSAGES.inc(len(fetch.messages))

    async def _likeliest_scorer(self) -> str | None:
        """Wait for Redis before guessing, or one stray event after a restart would reject all the rest."""
        if self.scorer is None and self.guess is None:
            self.scorer = await patiently(self.database.scorer)
        elif self.scorer is None:
            with suppress(Unavailable):
                self.scorer = await asyncio.to_thread(self.database.scorer)
        return self.scorer or self.guess
