"""One growable list for each owner, all in one array."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step, view
from asound_stream.index.machine import move
from asound_stream.index.memory import grown, release, zeros

HEAD = np.dtype([("first", "i8"), ("length", "i4"), ("room", "i4")])


class Lists(NamedTuple):
    heads: Array
    pool: Array
    used: Array  # one number: where the pool's free end begins
    incoming: Array  # for each owner; all zero but while room is made

    @classmethod
    def of(cls, item: np.dtype) -> "Lists":
        return cls(np.zeros(0, HEAD), np.empty(0, item), np.zeros(1, np.int64), np.zeros(0, np.int32))

    def with_room(self, owners: Array, owner_count: int) -> "Lists":
        """These lists, with room for one more item for each time an owner is named. Drop the old."""
        lists = self
        if owner_count > len(self.heads):
            lists = self._replace(
                heads=grown(self.heads, owner_count), incoming=grown(self.incoming, owner_count)
            )
        if _relocate(lists, owners):
            return lists
        size = int(lists.heads["length"].sum()) + len(owners)
        packed = lists._replace(pool=zeros(2 * size + 256, self.pool.dtype), used=np.zeros(1, np.int64))
        # In runs, so that the old pool shrinks as the new one fills.
        run = max(len(lists.heads) // 8, 10_000)
        for first in range(0, len(lists.heads), run):
            _repack(lists.pool, packed, first, min(first + run, len(lists.heads)))
            unmoved = lists.heads[first + run :]
            release(lists.pool, int(unmoved["first"].min(initial=lists.used[0], where=unmoved["length"] > 0)))
        return packed

    def flattened(self, owners: Array | None = None) -> tuple[Array, Array]:
        """Every item of these owners, or of all, and beside it its owner."""
        owners = np.arange(len(self.heads), dtype=np.int32) if owners is None else owners
        lengths = self.heads["length"][owners]
        shifts = np.repeat(self.heads["first"][owners] - (np.cumsum(lengths) - lengths), lengths)
        return self.pool.take(np.arange(len(shifts)) + shifts), np.repeat(owners, lengths)


@view
def items_of(lists: Lists, owner: int) -> Array:
    head = lists.heads[owner]
    return lists.pool[head.first : head.first + head.length]


@step
def insert(lists: Lists, owner: int, position: int) -> Record:
    """Open a slot for the caller to fill. `with_room` must have made room."""
    head = lists.heads[owner]
    slot = head.first + position
    if position < head.length:
        move(lists.pool[slot + 1 :], lists.pool[slot:], head.length - position)
    head.length += 1
    return lists.pool[slot]


@step
def append(lists: Lists, owner: int, item: int) -> None:
    head = lists.heads[owner]
    lists.pool[head.first + head.length] = item
    head.length += 1


@step
def remove(lists: Lists, owner: int, position: int) -> None:
    head = lists.heads[owner]
    slot = head.first + position
    head.length -= 1
    move(lists.pool[slot:], lists.pool[slot + 1 :], head.length - position)


@kernel
def _relocate(lists: Lists, owners: Array) -> bool:
    """Move the lists that would overflow to the pool's end, unless repacking them all is better."""
    for owner in owners:
        lists.incoming[owner] += 1
    if len(owners) > 256 + lists.used[0] // 16:
        return False
    limit = min(len(lists.pool), lists.used[0] * 5 // 4 + 256)
    for owner in owners:
        head = lists.heads[owner]
        needed = head.length + lists.incoming[owner]
        if needed > head.room:
            room = needed + needed // 2
            if lists.used[0] + room > limit:
                return False
            _place(head, lists.pool, lists, room)
    for owner in owners:
        lists.incoming[owner] = 0
    return True


@kernel
def _repack(old_pool: Array, lists: Lists, first: int, end: int) -> None:
    for owner in range(first, end):
        head = lists.heads[owner]
        needed = head.length + lists.incoming[owner]
        _place(head, old_pool, lists, needed + needed // 16)
        lists.incoming[owner] = 0


@step
def _place(head: Record, old_pool: Array, lists: Lists, room: int) -> None:
    move(lists.pool[lists.used[0] :], old_pool[head.first :], head.length)
    head.first, head.room = lists.used[0], room
    lists.used[0] += room
