"""The scoring agent: from the journal, through one shard's detector, to Redis."""

import asyncio
import logging
import time
from collections.abc import Callable

from asound_agents import metrics
from asound_agents.drift import DriftWatch
from asound_agents.fetches import Pace
from asound_agents.keeper import Keeper
from asound_agents.relay import relay_alerts
from asound_agents.waiting import patiently
from asound_stream.detector import Detector
from asound_stream.scorers import SCORERS, Input
from asound_stream.settings import Settings
from asound_stream.store.broker import JOURNAL_BATCH, Broker
from asound_stream.store.database import Database
from asound_stream.store.journal import IdleCheckpoint, Message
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


class Scoring(Keeper[Shard]):
    def __init__(
        self, broker: Broker, database: Database, settings: Settings, shard: tuple[int, int]
    ) -> None:
        super().__init__(broker, "score.{}-of-{}".format(*shard), Pace(gather=JOURNAL_BATCH))
        self.database, self.settings, self.share = database, settings, shard
        self.last_event = time.monotonic()
        self.drift = DriftWatch()
        metrics.SHARDS.set(shard[1])
        self.app.task(self._relay)

    def load(self) -> Shard:
        shard = Shard(self.database, self.settings, self.share)
        log.info("scoring", extra={"shard": self.share[0], "offset": shard.reader.position.offset})
        metrics.show_state(shard.head())
        self.last_event = time.monotonic()
        return shard

    def drop(self) -> None:
        super().drop()
        metrics.show_state(None)

    async def advance(self, shard: Shard, messages: list[Message]) -> None:
        before = shard.head()
        commit = await asyncio.to_thread(self._apply, shard, messages)
        with metrics.COMMIT_SECONDS.time():
            await patiently(shard.commit, commit)
        metrics.count_commit(before, commit.head, commit.alerts)
        if commit.head.progress.sequence > before.progress.sequence:
            self.last_event = time.monotonic()

    async def tend(self, shard: Shard) -> None:
        progress = shard.detector.progress
        if progress.sequence > progress.checkpointed and time.monotonic() > self.last_event + IDLE:
            await patiently(self.broker.append, IdleCheckpoint())
            self.last_event = time.monotonic()

    def _apply(self, shard: Shard, messages: list[Message]) -> Commit:
        with metrics.SCORE_SECONDS.time():
            return shard.apply(map(self.drift.watch, shard.reader.steps(messages)))

    async def _relay(self) -> None:
        while not self.app.should_stop:
            if self.state is None:
                await asyncio.sleep(0.1)
            else:
                await relay_alerts(self.broker, self.database, self.share[0])
