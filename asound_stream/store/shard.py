"""One shard's detector, kept in step with Redis.

The order of commits, on which "nothing lost or doubled" rests:

1. Ingest publishes a batch's rejects, appends the batch to the journal, and only then commits its
   offset in the events topic. A crash in between repeats the batch, and `Reader` skips what it has seen.
2. A scorer applies journal records in memory (`Shard.apply`). Then one transaction (`Shard.commit`)
   stores the changes, the alerts and the journal position, if the stored head is still the one that it
   built on. If not, it drops its memory and loads again.
3. The relay publishes stored alerts, and only then moves its cursor. A crash in
   between repeats an alert, under the same id.
4. The notifier moves a cursor of its own and fills the outbox in one transaction. It records a delivery
   only after sending it, so a crash in between repeats that too, under the same id.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from asound_stream.alerts import Alert, digest
from asound_stream.detector import Detector
from asound_stream.errors import AsoundError
from asound_stream.index.stints import NO_TIME
from asound_stream.settings import Settings
from asound_stream.state import Changes
from asound_stream.store.ageing import Ageing
from asound_stream.store.database import Database, decode_alert, decode_head
from asound_stream.store.head import Head, Layout, Position
from asound_stream.store.mirror import Mirror, put
from asound_stream.store.reader import Reader, Step
from asound_stream.store.steps import redact, take_step

encode = msgspec.json.encode


class Commit(NamedTuple):
    head: Head
    changes: Changes
    alerts: list[Alert]
    oldest: int


def claim(database: Database, settings: Settings, shards: int) -> Layout:
    """Record the layout of a new namespace, or refuse one that has another.

    Settings that name no scorer take the namespace's.
    """
    wanted = Layout.of(settings, shards)
    if (stored := database.stored_layout()) is None:
        with database.errors():
            database.client.set(database.layout_key, encode(wanted), nx=True)
        stored = database.stored_layout() or wanted
    scorer = database.scorer()
    asked = wanted.described() | {"scorer": settings.known_scorer or scorer}
    for name, built in (stored.described() | {"scorer": scorer}).items():
        if built != (given := asked[name]):
            built, given = ("unset" if value is None else value for value in (built, given))
            raise AsoundError(
                f"the state in Redis was built with {name} {built}, and this worker has {given}. "
                + database.how_to_rebuild()
            )
    return stored


class Shard(Mirror):
    def __init__(self, database: Database, settings: Settings, shard: tuple[int, int]) -> None:
        """Load the shard. The tunable settings come from the journal, not from `settings`."""
        self.keys = database.keys(shard[0])
        self.layout = claim(database, settings, shard[1])
        stored_head, stints, pairs = database.read_state(shard[0], [shard[0]])
        super().__init__(database, self.keys.head, stored_head)
        if (head := decode_head(stored_head)) is None:
            self.reader = Reader(self.layout.settings, Position())
            self.detector = Detector(self.reader.settings, shard=shard, record=True)
        else:
            self.reader = Reader(head.settings, head.position)
            self.detector = Detector.restore(
                head.settings, head.progress, stints, pairs, shard=shard, record=True
            )
        self.alert_count, self.ageing = (head.alerts, head.ageing) if head else (0, Ageing())
        if head and (head.stints, head.firing) != (self.detector.stint_count, len(pairs)):
            raise AsoundError(
                f"{self.keys.head} counts {head.stints:,} stints and {head.firing:,} firing pairs, but Redis "
                f"holds {self.detector.stint_count:,} and {len(pairs):,}. {database.how_to_rebuild()}"
            )

    def head(self) -> Head:
        return replace(Head.of(self.detector, self.reader.position, self.alert_count), ageing=self.ageing)

    def apply(self, steps: Iterable[Step]) -> Commit:
        """Take the steps that `self.reader` gives, in memory only."""
        alerts = [alert for step in steps for alert in take_step(self.detector, step)]
        changes = self.detector.take_changes()
        self.alert_count += len(alerts)
        clock, retention = self.detector.progress.clock, self.detector.settings.retention
        if retention is not None and clock != NO_TIME:
            self.ageing = self.ageing.advanced(clock, self.alert_count, retention)
        oldest, self.reader.oldest = self.reader.oldest or 0, None
        return Commit(self.head(), changes, redact(alerts, changes.forgotten), oldest)

    def commit(self, commit: Commit) -> None:
        """All or nothing, and safe to repeat. A full Redis refuses the whole transaction."""
        with self.transaction(encode(commit.head)) as transaction:
            transaction.set(self.database.layout_key, encode(self.layout), nx=True)
            self._write_changes(transaction, commit.changes)
            self._write_alerts(transaction, commit)

    def _write_changes(self, transaction: Any, changes: Changes) -> None:
        keys = self.keys
        if changes.whole:
            transaction.unlink(keys.stints, keys.crowds, keys.degrees, keys.transitions, keys.pairs)
        if changes.forgotten:  # for the notifier, which holds names too
            transaction.zadd(keys.forgotten, {digest(name): until for name, until in changes.forgotten})
        for chunk in changes.stints:
            transaction.rpush(keys.stints, chunk)
        for key, counts in ((keys.crowds, changes.crowds), (keys.degrees, changes.degrees)):
            if counts:
                transaction.hset(key, items=counts)
        put(transaction, keys.transitions, {encode(move): each for move, each in changes.transitions.items()})
        put(transaction, keys.pairs, dict.fromkeys(map(encode, changes.resolved)))
        put(transaction, keys.pairs, {encode((pair.a, pair.b)): pair for pair in changes.pairs})

    def _write_alerts(self, transaction: Any, commit: Commit) -> None:
        keys, redacted = self.keys, self._redacted_alerts(commit.changes.forgotten)
        put(transaction, keys.alerts, {each.id: each for each in redacted + commit.alerts})
        for number, alert in enumerate(commit.alerts, commit.head.alerts - len(commit.alerts) + 1):
            transaction.xadd(keys.stream, {"id": alert.id, "oldest": commit.oldest}, f"{number}-0")
        if expired := self._expired_alerts(commit.head.ageing.expired):
            transaction.xdel(keys.stream, *expired.keys())
            transaction.hdel(keys.alerts, *expired.values())

    def _expired_alerts(self, number: int) -> dict[bytes, bytes]:
        """The ids of the relayed and notified alerts up to that number, by their place in the stream."""
        if not number:
            return {}
        relayed, notified = self.database.client.mget(self.keys.relayed, self.keys.notified)
        if not (number := min(number, int(relayed or 0), int(notified or number))):
            return {}
        entries = self.database.client.xrange(self.keys.stream, max=f"{number}-0", count=100_000)
        return {place: fields[b"id"] for place, fields in entries}

    def _redacted_alerts(self, forgotten: list[tuple[str, int]]) -> list[Alert]:
        if not forgotten:
            return []
        bodies = self.database.client.hscan_iter(self.keys.alerts, count=10_000)
        names = {name for name, _ in forgotten}
        alerts = (decode_alert(body) for _, body in bodies)
        return redact([alert for alert in alerts if alert.a in names or alert.b in names], forgotten)
