"""Carries each `forget` into the outbox, the delivery log, marks, watchlists and rings."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from asound_stream.alerts import FORGOTTEN, digest
from asound_stream.delivery.notifications import redacted
from asound_stream.delivery.records import Cursor, Records
from asound_stream.delivery.rings import Names, Tie, Update


class Erasure:
    """Scorers leave a digest of each forgotten name, and its sequence."""

    def __init__(self, records: Records, transaction: Any, cursor: Cursor) -> None:
        """Add the erasures that are waiting to the transaction, and move the cursor past them."""
        self.until: dict[str, int] = {}
        for shard, done in enumerate(cursor.forgets):
            key = records.database.keys(shard).forgotten
            # A rebuild meets the old ones again, by when the name may be back in use.
            for name, score in records.client.zrangebyscore(key, done + 1, "inf", withscores=True):
                cursor.forgets[shard] = sequence = int(score)
                self.until[name.decode()] = max(sequence, self.until.get(name.decode(), 0))
            transaction.zremrangebyscore(key, 0, cursor.forgets[shard])
        if self.until:
            self._erase(records, transaction)

    def is_forgotten(self, name: str) -> bool:
        return digest(name) in self.until

    def resolutions(self, ties: Mapping[Names, Tie], updates: Mapping[Names, Update]) -> dict[Names, Update]:
        """The pairs that a `forget` resolved. Their alerts cannot say, having lost the name."""
        if not self.until:
            return {}
        resolved = {}
        for pair, tie in ({**ties} | {pair: update.tie for pair, update in updates.items()}).items():
            sequence = max(self.until.get(digest(name), 0) for name in pair)
            if tie and tie.sequence <= sequence:
                resolved[pair] = Update(sequence, None)
        return resolved

    def _erase(self, records: Records, transaction: Any) -> None:
        for id, notification in records.notifications.all().items():
            if (clean := redacted(notification, self.is_forgotten)) != notification:
                records.notifications.put(transaction, id, clean)
        for id, mark in records.marks.all().items():
            if self.is_forgotten(mark.a) or self.is_forgotten(mark.b):
                records.marks.delete(transaction, id)
        for id, subscription in records.subscriptions.all().items():
            filters = subscription.filters
            # Not removed, since an empty watchlist matches everyone.
            watched = tuple(FORGOTTEN if self.is_forgotten(name) else name for name in filters.entities)
            if watched != filters.entities:
                filters = replace(filters, entities=watched)
                records.subscriptions.put(transaction, id, replace(subscription, filters=filters))
