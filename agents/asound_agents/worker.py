"""One process of the service: its checks at start, its agents, and its way out."""

import asyncio
import ctypes
import logging
import signal
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

import pyarrow as pa
from msgspec.structs import replace

from asound_agents import endpoints, metrics, notifier
from asound_agents.groups import Groups
from asound_agents.ingest import Ingest
from asound_agents.scoring import Scoring, warm_up
from asound_agents.transport import App
from asound_agents.waiting import patiently, waiting_for
from asound_stream.errors import AsoundError
from asound_stream.settings import Settings
from asound_stream.store.broker import TOPICS, Broker, Kafka
from asound_stream.store.database import Database
from asound_stream.store.journal import SettingsChange
from asound_stream.store.shard import claim

log = logging.getLogger(__name__)

M_ARENA_MAX = -8  # from glibc's malloc.h
GRACE = 5  # seconds to leave the consumer groups, which lets a standby take over at once


def share_one_heap() -> None:
    """With a heap for each thread and one for Arrow, each would hold on to its own peak."""
    pa.set_memory_pool(pa.system_memory_pool())
    with suppress(OSError):
        ctypes.CDLL("libc.so.6").mallopt(M_ARENA_MAX, 1)


def tune_interpreter() -> None:
    # Back from a kernel or from Arrow, a thread waits this long for one that is decoding messages.
    sys.setswitchinterval(0.0005)


@dataclass
class Worker:
    kafka: Kafka
    database: Database
    settings: Settings
    roles: tuple[str, ...]
    shard: tuple[int, int]
    metrics_address: tuple[str, int] | None
    allow_journal_expiry: bool
    apps: list[App] = field(default_factory=list, init=False)

    async def run(self) -> None:
        """Until SIGTERM, SIGINT or a failure. Any moment is safe to stop at, so nothing is flushed."""
        share_one_heap()
        tune_interpreter()
        working = asyncio.create_task(self._work())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, working.cancel)
        with suppress(asyncio.CancelledError):
            await working
        log.info("stopped")

    async def _work(self) -> None:
        async with AsyncExitStack() as stack:
            if self.metrics_address:
                await stack.enter_async_context(endpoints.serve(*self.metrics_address, self._holding_up))
            broker = await self._prepare()
            if "ingest" in self.roles:
                self.apps.append(Ingest(broker, self.database, self.settings).app)
            if "score" in self.roles:
                await asyncio.to_thread(warm_up, self.settings, await patiently(self.database.scorer))
                self.apps.append(Scoring(broker, self.database, self.settings, self.shard).app)
                if self.shard[0] == 0:
                    layout = await patiently(claim, self.database, self.settings, self.shard[1])
                    self.apps.append(Groups(broker, self.database, layout.settings).app)
            if "notify" in self.roles:
                await notifier.prepare_topic(broker)
                self.apps.append(notifier.Notifier(broker, self.database).app)
            stack.push_async_callback(self._leave_groups)
            log.info("started", extra={"namespace": broker.namespace, "roles": self.roles})
            watches = self._watch_kafka(broker), self._watch_redis()
            await asyncio.gather(*watches, *(app.work() for app in self.apps))

    async def _prepare(self) -> Broker:
        scores = "score" in self.roles
        if scores:
            await patiently(self.database.refuse_eviction)
            layout = await patiently(claim, self.database, self.settings, self.shard[1])
            # Should Redis lose the layout, this worker must rebuild under the same scorer.
            self.settings = replace(self.settings, scorer=layout.settings.scorer)
        broker = await patiently(Broker.open, self.kafka, self.settings.namespace)
        limits = await patiently(broker.prepare_topics, *(TOPICS.keys() - {notifier.TOPIC}))
        if "compact" in limits.get("cleanup.policy", "") or (limits and not self.allow_journal_expiry):
            wanted = ",".join(f"{name}={TOPICS['journal'][name]}" for name in limits)
            raise AsoundError(
                f"Kafka will drop records from {broker.topic('journal')}, which audits and rebuilds need "
                f"whole. Set {wanted} on the topic, or accept a retention with --allow-journal-expiry."
            )
        # Scorers set the settings. Ingest does so only to keep events from coming before any.
        if scores or ("ingest" in self.roles and not (await patiently(broker.bounds, "journal")).stop):
            await patiently(broker.append, SettingsChange(self.settings))
        return broker

    async def _watch_redis(self) -> None:
        while "score" in self.roles:
            await patiently(self.database.stored_layout)
            await asyncio.sleep(2)

    async def _watch_kafka(self, broker: Broker) -> None:
        """Measure the lag. Consumers retry in silence, so this is also how an outage comes to light."""
        while True:
            await patiently(broker.bounds, "journal")
            for app in self.apps:
                name = app.source.rpartition(".")[2]
                label = "groups" if isinstance(app.handler, Groups) else name
                cursors = {each: app.cursors[each] for each in app.partitions() & app.cursors.keys()}
                ends = [(await patiently(broker.bounds, name, each)).stop for each in cursors]
                metrics.LAG.labels(label).set(max(0, sum(ends) - sum(c.handled for c in cursors.values())))
            await asyncio.sleep(2)

    def _holding_up(self) -> list[str]:
        joined = self.apps and all(app.joined for app in self.apps)
        return sorted(+waiting_for) or ([] if joined else ["Kafka to assign partitions"])

    async def _leave_groups(self) -> None:
        await asyncio.wait([asyncio.create_task(app.leave()) for app in self.apps], timeout=GRACE)
