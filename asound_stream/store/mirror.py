"""What a shard and the group finder have in common: state in memory, with a fenced copy in Redis."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from asound_stream.store.database import Database
from asound_stream.store.errors import Fenced
from asound_stream.store.reader import Reader


class Mirror:
    """The key of the head changes with every commit, so it tells whether anyone else has written."""

    reader: Reader

    def __init__(self, database: Database, head_key: str, stored_head: bytes | None) -> None:
        self.database, self.head_key, self.stored_head = database, head_key, stored_head

    def is_current(self) -> bool:
        with self.database.errors():
            return self.database.client.get(self.head_key) == self.stored_head

    @contextmanager
    def transaction(self, head: bytes | None = None) -> Iterator[Any]:
        """All or nothing, with the new `head` if there is one, and only on top of the one that it knows."""
        with self.database.errors(), self.database.client.pipeline() as transaction:
            self._fence(transaction)
            transaction.multi()
            yield transaction
            if head:
                transaction.set(self.head_key, head)
            transaction.execute()
        self.stored_head = head or self.stored_head

    def _fence(self, transaction: Any) -> None:
        transaction.watch(self.head_key)
        if transaction.get(self.head_key) != self.stored_head:
            raise Fenced


def put(transaction: Any, key: str, fields: Mapping[Any, Any]) -> None:
    """Set a hash's fields to their values as JSON. None takes a field away."""
    if kept := {field: msgspec.json.encode(value) for field, value in fields.items() if value is not None}:
        transaction.hset(key, mapping=kept)
    if gone := [field for field, value in fields.items() if value is None]:
        transaction.hdel(key, *gone)
