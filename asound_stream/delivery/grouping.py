"""From the shards' stored alerts to the outbox. One transaction moves it, the cursor and the rings."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from asound_stream.alerts import FORGOTTEN, digest
from asound_stream.delivery.erasure import Erasure
from asound_stream.delivery.notifications import compose, delivery_id, news, redacted
from asound_stream.delivery.outbox import Outbox
from asound_stream.delivery.records import Cursor, Records, pair_id
from asound_stream.delivery.rings import Change, Names, Rings, Update, gather
from asound_stream.delivery.values import Delivery, Notification, Subscription
from asound_stream.settings import Settings
from asound_stream.store.database import decode_head, decode_pair
from asound_stream.store.head import Head, Layout

CURSOR = "alerts"


class Grouping:
    """It keeps the rings in memory for as long as the stored cursor is the one that it wrote."""

    def __init__(self, records: Records) -> None:
        self.records, self.database, self.outbox = records, records.database, Outbox(records)
        self.rings = Rings()
        self.cursor: Cursor | None = None
        self.checkpoints: list[int] | None = None

    def has_news(self) -> bool:
        if (layout := self.database.stored_layout()) is None:
            return False
        with self.database.errors():
            heads = self._heads(layout.shards)
            cursor = self.records.cursor.get(CURSOR)
            forgets = self.records.client.exists(
                *(self.database.keys(k).forgotten for k in range(len(heads)))
            )
        return (
            cursor is None
            or (cursor, cursor.layout) != (self.cursor, identity(layout))
            or bool(forgets)
            or any(head and head.alerts > read for head, read in zip(heads, cursor.alerts, strict=True))
            or self.checkpoints != [head.progress.checkpointed for head in heads if head]
        )

    def step(self) -> bool:
        """Queue the news that is stored. Returns whether some had to be left for another step."""
        records = self.records
        watched = records.cursor, records.subscriptions, records.marks
        more, self.cursor = records.atomically(self._step, *watched)
        return more

    def _step(self, transaction: Any) -> tuple[bool, Cursor | None]:
        records, layout = self.records, self.database.stored_layout()
        if layout is None or not records.are_current():
            return False, None
        cursor = self._load(transaction, layout)
        subscriptions, marks = records.subscriptions.all().values(), records.marks.all().values()
        updates: dict[Names, Update] = {}
        stopped_short = [self._read(shard, cursor, updates) for shard in range(layout.shards)]
        updates = self._strengthened(subscriptions, layout.shards) | updates
        # After the alerts, so that no name read above can slip past its `forget`.
        erasure = Erasure(records, transaction, cursor)
        updates |= erasure.resolutions(self.rings.ties, updates)

        known = {(mark.a, mark.b) for mark in marks if mark.verdict == "known"}
        confirmed = {(mark.a, mark.b) for mark in marks if mark.verdict == "confirmed"}
        changes, changed = self.rings.apply(updates, known)
        for change in changes:
            for subscription in subscriptions:
                if notification := self._tell(subscription, change, confirmed, cursor.old):
                    if notification.kind == "resolved":
                        notification = redacted(notification, erasure.is_forgotten)
                    self._queue(transaction, subscription, change, notification)
        self._store(transaction, changes, changed)

        cursor.sequence = max([cursor.sequence, *(update.sequence for update in updates.values())])
        records.cursor.put(transaction, CURSOR, cursor)  # last, so that it reaches the topic last
        for shard, number in enumerate(cursor.alerts):
            transaction.set(self.database.keys(shard).notified, number)
        return any(stopped_short), cursor

    def _heads(self, shards: int) -> list[Head | None]:
        stored = self.records.client.mget([self.database.keys(shard).head for shard in range(shards)])
        return [decode_head(each) for each in stored]

    def _load(self, transaction: Any, layout: Layout) -> Cursor:
        records = self.records
        # Until the commit, memory is ahead of Redis; if that fails, the next step loads again.
        expected, self.cursor, cursor = self.cursor, None, records.cursor.get(CURSOR)
        if cursor is None or cursor != expected:
            self.rings = Rings(records.ties.all().values(), records.rings.all().values())
            self.checkpoints = None
        if cursor is None or cursor.layout != identity(layout):
            # Other settings give other alerts. Read them all again, and tell nobody of the old ones.
            for table in (records.ties, records.rings):
                for id in table.all():
                    table.delete(transaction, id)
            self.rings, last = Rings(), cursor.sequence if cursor else 0
            forgets = [min(cursor.forgets) if cursor else 0] * layout.shards
            cursor = Cursor(identity(layout), [0] * layout.shards, forgets, last, old=last)
        return cursor

    def _read(self, shard: int, cursor: Cursor, updates: dict[Names, Update]) -> bool:
        """Returns whether it stopped short."""
        while page := self.database.alerts_after(shard, cursor.alerts[shard]):
            for number, alert, _ in page:
                if FORGOTTEN not in (alert.a, alert.b) and not gather(updates, alert):
                    return True
                cursor.alerts[shard] = number
        return False

    def _strengthened(self, subscriptions: Iterable[Subscription], shards: int) -> dict[Names, Update]:
        """A pair fires once, just over the threshold. Only checkpoints show it passing a higher minimum."""
        checkpoints = [head.progress.checkpointed for head in self._heads(shards) if head]
        earlier, self.checkpoints = self.checkpoints, checkpoints
        bar = max((each.filters.min_posterior for each in subscriptions), default=0)
        if earlier == checkpoints or not (weak := [t for t in self.rings.ties.values() if t.posterior < bar]):
            return {}
        fields, updates = [msgspec.json.encode((tie.a, tie.b)) for tie in weak], {}
        for shard in range(shards):
            found = self.records.client.hmget(self.database.keys(shard).pairs, fields)
            for tie, stored in zip(weak, found, strict=True):
                pair = decode_pair(stored) if stored else None
                if (
                    pair
                    and pair.sequence > tie.sequence
                    and pair.posterior
                    and pair.posterior > tie.posterior
                ):
                    stronger = replace(tie, posterior=pair.posterior, shared=pair.shared)
                    updates[tie.a, tie.b] = Update(pair.sequence, stronger)
        return updates

    def _tell(
        self, subscription: Subscription, change: Change, confirmed: set[Names], old: int
    ) -> Notification | None:
        filters, told = subscription.filters, change.ring.told
        if change.sequence <= subscription.since:
            return None
        if not (kind := news(change, filters, subscription.id in told)):
            return None
        told.setdefault(subscription.id, None)
        if change.sequence <= old or kind not in filters.kinds:
            return None
        return compose(self.database.namespace, kind, change, filters, confirmed)

    def _queue(
        self, transaction: Any, subscription: Subscription, change: Change, notification: Notification
    ) -> None:
        id, told = delivery_id(subscription.id, notification), change.ring.told
        time = notification.time
        delivery = Delivery(id, subscription.id, notification.kind, notification.ring, "silenced", time)
        if not (subscription.silenced_until and time < subscription.silenced_until):
            delivery = replace(delivery, state="pending", next_attempt=time, after=told[subscription.id])
            told[subscription.id] = id
        self.outbox.add(transaction, delivery, notification)

    def _store(self, transaction: Any, changes: list[Change], changed: set[Names]) -> None:
        records = self.records
        for pair in changed:
            if tie := self.rings.ties.get(pair):
                records.ties.put(transaction, pair_id(pair), tie)
            else:
                records.ties.delete(transaction, pair_id(pair))
        for id in {id for change in changes for id in (change.ring.id, *change.merged)}:
            if ring := self.rings.rings.get(id):
                records.rings.put(transaction, id, ring)
            else:
                records.rings.delete(transaction, id)


def identity(layout: Layout) -> str:
    """Only settings that were given count, so that a version with a new one is no new layout."""
    usual = Layout.of(Settings(), 0).described()
    given = {name: value for name, value in layout.described().items() if value != usual[name]}
    return digest(sorted(given.items()), layout.model)
