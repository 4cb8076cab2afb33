"""Replays of the journal: to check the stored alerts, to look at the past, or to try other settings.

They read Kafka outside any consumer group and only read Redis, so they change nothing and notify nobody.
"""

from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import asdict, replace

from asound_stream.alerts import FORGOTTEN, Alert, alert_order
from asound_stream.detector import Detector
from asound_stream.errors import AsoundError
from asound_stream.events import Kind, to_json_lines
from asound_stream.settings import MODEL_VERSION, Settings
from asound_stream.store import journal
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database
from asound_stream.store.head import Head, Position
from asound_stream.store.reader import Reader, Step
from asound_stream.store.steps import redact, take_step


class Mismatch(AsoundError):
    """What is stored is not what the journal gives."""


class OtherModel(AsoundError):
    """Another version of the model gives other alerts, so a difference would prove nothing."""

    def __init__(self, model: int) -> None:
        super().__init__(
            f"the journal was written under model version {model}, and this is version {MODEL_VERSION}; "
            "audit it with the release that wrote it"
        )


class Stop(NamedTuple):
    """Where to end a replay early."""

    sequence: int | None = None
    time: datetime | None = None  # when the journal took a record, not the time in its events

    def allows(self, message: journal.Message) -> bool:
        if self.time is None:
            return True
        record = journal.decode(message)
        return record is None or record.written <= self.time


class Replay:
    """One detector, fed the journal's offsets [0, end)."""

    def __init__(self, reader: Reader, end: int, stop: Stop, shard: tuple[int, int] = (0, 1)) -> None:
        self.reader, self.end, self.stop = reader, end, stop
        self.detector = Detector(reader.settings, shard=shard, record=True)
        self.stopped_early = False
        self.expired = 0  # how many of the first alerts the retention has taken from Redis
        self._alerts: list[Alert] = []
        self._forgotten: list[tuple[str, int]] = []

    def alerts(self) -> list[Alert]:
        return redact(self._alerts, self._forgotten)

    async def steps(self, broker: Broker) -> AsyncIterator[Step]:
        """Take the steps up to the stop, yielding each. The rest is read for the hash chain alone."""
        async for messages in broker.read_journal(self.end):
            in_time = [] if self.stopped_early else list(takewhile(self.stop.allows, messages))
            for step in self.reader.steps(in_time):
                if (allowed := self._up_to_stop(step)) is not None:
                    self._alerts += take_step(self.detector, allowed)
                    self._forgotten += self.detector.take_changes().forgotten
                    yield allowed
            self.stopped_early |= len(in_time) < len(messages)
            for _ in self.reader.steps(messages[len(in_time) :]):
                pass

    async def run(self, broker: Broker) -> "Replay":
        async for _ in self.steps(broker):
            pass
        return self

    def _up_to_stop(self, step: Step) -> Step | None:
        if self.stopped_early:
            return None
        if self.stop.sequence is None or isinstance(step, journal.IdleCheckpoint):
            return step
        room = self.stop.sequence - self.detector.progress.sequence
        if isinstance(step, pa.Table):
            numbered = np.cumsum(step["kind"].to_numpy() != Kind.CHECKPOINT)
            allowed = step.slice(0, numbered.searchsorted(room, side="right"))
            self.stopped_early = len(allowed) < len(step)
            return allowed
        self.stopped_early = not room
        return step if room else None


@dataclass
class Audit:
    broker: Broker
    database: Database
    stop: Stop

    def __post_init__(self) -> None:
        self.layout = self.database.layout()

    async def verify(self, shard: int) -> Replay:
        """Raise the first difference between a shard and the journal, as far as it has read."""
        if self.layout.model != MODEL_VERSION:
            raise OtherModel(self.layout.model)
        head, stored, gone = self.database.snapshot(shard)
        if head is None:
            raise AsoundError(f"shard {shard} has stored nothing yet; is its worker running?")
        reader = Reader(self.layout.settings, Position())
        replay = Replay(reader, head.position.offset, self.stop, (shard, self.layout.shards))
        await replay.run(self.broker)
        if replay.reader.model != MODEL_VERSION:
            raise OtherModel(replay.reader.model)
        if replay.reader.position.chain != head.position.chain:
            raise Mismatch(
                f"the journal up to offset {head.position.offset - 1} is not what shard {shard} read: "
                f"its hash chain ends in {replay.reader.position.chain}, not {head.position.chain}"
            )
        replay.expired = min(gone, head.ageing.expired, len(replay.alerts()))
        compare_alerts(stored, replay)
        if not replay.stopped_early:
            compare_counts(head, replay)
        return replay

    def replay(self, trial: Mapping[str, Any] | None = None) -> Replay:
        """All shards as one, as far as each of them has read. `trial` overrides settings throughout."""
        end = min(head.position.offset if head else 0 for head in self.database.heads())
        reader = Reader(Settings(**asdict(self.layout.settings) | dict(trial or {})), Position(), trial or ())
        return Replay(reader, end, self.stop)

    async def changes(self, trial: Mapping[str, Any]) -> list[tuple[str, Alert]]:
        """The alerts that other settings would have "added" or "removed"."""
        tried, actual = self.replay(trial), self.replay()
        actual.end = tried.end
        before = {alert.id: alert for alert in (await actual.run(self.broker)).alerts()}
        after = {alert.id: alert for alert in (await tried.run(self.broker)).alerts()}
        removed = [("removed", alert) for id, alert in before.items() if id not in after]
        added = [("added", alert) for id, alert in after.items() if id not in before]
        return sorted(removed + added, key=lambda change: alert_order(change[1]))

    async def export(self) -> AsyncIterator[bytes]:
        """JSON Lines that `asound replay` reads to the same alerts."""
        replay = self.replay()
        first: Settings | None = replay.reader.settings
        async for step in replay.steps(self.broker):
            if first and not isinstance(step, Settings):
                yield lines_of(first)
            first = None
            yield lines_of(step)


def lines_of(step: Step) -> bytes:
    if isinstance(step, journal.IdleCheckpoint):
        return b'{"checkpoint":true}\n'
    if isinstance(step, Settings):
        return msgspec.json.encode({"settings": step.described()}) + b"\n"
    return b"".join(line + b"\n" for line in to_json_lines(step))


def compare_alerts(stored: list[Alert], replay: Replay) -> None:
    """A shard stores alerts in the order that it raises them, so the lists must be equal."""
    replayed = replay.alerts()[replay.expired :]
    if replay.stopped_early:
        sequence = replay.detector.progress.sequence
        extra = [alert for alert in stored[len(replayed) :] if alert.sequence < sequence]
        stored = stored[: len(replayed)] + extra
        replayed[: len(stored)] = map(forgotten_since, replayed, stored)
    for kept, raised in zip_longest(stored, replayed):
        if kept == raised:
            continue
        if kept and raised and kept.id == raised.id:
            name = next(
                name for name in Alert.__struct_fields__ if getattr(kept, name) != getattr(raised, name)
            )
            values = [msgspec.json.encode(getattr(alert, name)).decode() for alert in (kept, raised)]
            raise Mismatch(
                f"{describe(raised)} is stored with {name} {values[0]}; the journal gives {values[1]}"
            )
        if raised and raised.id not in ids(stored):
            raise Mismatch(f"{describe(raised)} follows from the journal, but is not stored")
        if kept.id not in ids(replayed):
            raise Mismatch(f"{describe(kept)} is stored, but does not follow from the journal")
        raise Mismatch(f"{describe(kept)} is stored twice, or out of order")


def compare_counts(head: Head, replay: Replay) -> None:
    replayed = Head.of(replay.detector, replay.reader.position, len(replay.alerts())).counts()
    for name, count in head.counts().items():
        if count != replayed[name]:
            raise Mismatch(f"Redis has {name} = {count:,}; the journal gives {replayed[name]:,}")


def forgotten_since(raised: Alert, kept: Alert) -> Alert:
    """A replay that stops early has not met the later `forget` events. The id still binds both names."""
    return replace(raised, **{side: FORGOTTEN for side in "ab" if getattr(kept, side) == FORGOTTEN})


def ids(alerts: Iterable[Alert]) -> set[str]:
    return {alert.id for alert in alerts}


def describe(alert: Alert) -> str:
    return f"alert {alert.id} ({alert.state} for {alert.a!r} and {alert.b!r} at sequence {alert.sequence})"
