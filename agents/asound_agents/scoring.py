"""The scoring agent: from the journal, through one shard's detector, to Redis."""

import asyncio
import logging
import time
from collections.abc import Callable

from asound_agents import metrics
from asound_agents.drift import DriftWatch
from asound_agents.relay import relay_alerts
from asound_agents.transport import App, Fetch
from asound_agents.waiting import patiently
from asound_stream.detector import Detector
from asound_stream.scorers import SCORERS, Input
from asound_stream.settings import Settings
from asound_stream.store import journal
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.errors import Fenced
from asound_stream.store.shard import Commit, Shard
from asound_stream.worlds import careers, gaussian, social

log = logging.getLogger(__name__)

IDLE = 60  # seconds without an event before a checkpoint is journalled
WORLDS: dict[Input, Callable] = {"affiliations": social, "dated stints": careers, "features": gaussian}


def warm_up(settings: Settings, scorer: str | None) -> None:
    """Compile or load the kernels now, so that a standby does not have to as it takes over."""
    log.info("loading the kernels, which are compiled the first time")
    world = WORLDS[SCORERS[scorer].input if scorer else "affiliations"]
    Detector(settings).learn_events(world(2000, tied=0.1)[0])


class Scoring:
    """Of the workers that name the same shard, Kafka gives one the journal. The rest stand by."""

    def __init__(
        self, broker: Broker, database: Database, settings: Settings, shard: tuple[int, int]
    ) -> None:
        self.broker, self.database, self.settings, self.share = broker, database, settings, shard
        self.shard: Shard | None = None
        self.busy = asyncio.Lock()
        self.last_event = time.monotonic()
        self.drift = DriftWatch()
        metrics.SHARDS.set(shard[1])
        group = "{}.score.{}-of-{}".format(broker.namespace, *shard)
        self.app = App(group, broker.topic("journal"), broker.kafka, self, only_partition=0)
        self.app.task(self._tend)
        self.app.task(self._relay)

    async def resume(self, partition: int) -> int:
        async with self.busy:
            if self.shard is None or not await patiently(self.shard.is_current):
                self.shard = None  # free the memory first
                self.shard = await patiently(Shard, self.database, self.settings, self.share)
                log.info(
                    "scoring", extra={"shard": self.share[0], "offset": self.shard.reader.position.offset}
                )
                metrics.show_state(self.shard.head())
                self.last_event = time.monotonic()
            offset = self.shard.reader.position.offset
        held = await patiently(self.broker.bounds, "journal")
        if not held.start <= offset <= held.stop:
            raise journal.BrokenJournal(
                f"the state in Redis goes on from journal offset {offset}, but the journal holds "
                f"[{held.start}, {held.stop}). Restore Redis and Kafka from matching backups, "
                "or start a new --namespace."
            )
        return offset

    async def handle(self, fetch: Fetch) -> None:
        async with self.busy:
            if self.shard is None or fetch.start > self.shard.reader.position.offset:
                return self.app.rewind()
            before = self.shard.head()
            commit = await asyncio.to_thread(self._apply, self.shard, fetch)
            try:
                with metrics.COMMIT_SECONDS.time():
                    await patiently(self.shard.commit, commit)
            except Fenced:
                return self._reload("a commit was fenced")
            metrics.count_commit(before, commit.head, commit.alerts)
            if commit.head.progress.sequence > before.progress.sequence:
                self.last_event = time.monotonic()
        return None

    def _apply(self, shard: Shard, fetch: Fetch) -> Commit:
        with metrics.SCORE_SECONDS.time():
            steps = list(shard.reader.steps(fetch.messages))
            self.drift.watch(steps)
            return shard.apply(steps)

    def _reload(self, cause: str) -> None:
        log.warning(f"{cause}: another worker took over, or Redis lost data; dropping the state in memory")
        metrics.RELOADS.inc()
        self.shard = None
        self.app.rewind()

    async def _tend(self) -> None:
        """What must happen even when no message comes."""
        while not self.app.should_stop:
            await asyncio.sleep(1)
            async with self.busy:
                if self.shard is None:
                    continue
                if not self.app.rebalancing and not self.app.partitions():
                    log.info("standing by", extra={"shard": self.share[0]})
                    self.shard = None
                    metrics.show_state(None)
                    continue
                if not await patiently(self.shard.is_current):
                    self._reload("the head in Redis has moved")
                    continue
                progress = self.shard.head().progress
            if progress.sequence > progress.checkpointed and time.monotonic() > self.last_event + IDLE:
                await patiently(self.broker.append, journal.IdleCheckpoint())
                self.last_event = time.monotonic()

    async def _relay(self) -> None:
        while not self.app.should_stop:
            if self.shard is None:
                await asyncio.sleep(0.1)
            else:
                await relay_alerts(self.broker, self.database, self.share[0])
