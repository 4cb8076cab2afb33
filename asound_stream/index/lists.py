"""One growable list for each owner, all in one array."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from asound_stream.index.jit import Array, Record, kernel, step, view
from asound_stream.index.memory import copied, grown, zeros

HEAD = np.dtype([("first", "i8"), ("length", "i4"), ("room", "i4"), ("incoming", "i8")])


class Lists(NamedTuple):
    heads: Array
    pool: Array
    used: Array  # one number: where the pool's free end begins

    @classmethod
    def of(cls, item: np.dtype) -> "Lists":
        return cls(np.zeros(0, HEAD), np.empty(0, item), np.zeros(1, np.int64))

    def with_room(self, owners: Array, owner_count: int) -> "Lists":
        """These lists, with room for one more item for each time an owner is named."""
        lists = Lists(grown(self.heads, owner_count), self.pool, self.used)
        if _relocate(lists, owners):
            return lists
        size = int(lists.heads["length"].sum()) + len(owners)
        packed = Lists(lists.heads, zeros(2 * size + 256, self.pool.dtype), np.zeros(1, np.int64))
        _repack(lists.pool, packed)
        return packed

    def copy(self) -> "Lists":
        heads, pool = self.heads, self.pool[: self.used[0]]
        return Lists(copied(heads, len(heads)), copied(pool, len(pool)), self.used.copy())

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
    _move(lists.pool[slot + 1 :], lists.pool[slot:], head.length - position)
    head.length += 1
    return lists.pool[slot]


@step
def remove(lists: Lists, owner: int, position: int) -> None:
    head = lists.heads[owner]
    slot = head.first + position
    head.length -= 1
    _move(lists.pool[slot:], lists.pool[slot + 1 :], head.length - position)


@kernel
def _relocate(lists: Lists, owners: Array) -> bool:
    """Move the lists that would overflow to the pool's end, unless repacking them all is better."""
    for owner in owners:
        lists.heads[owner].incoming += 1
    limit = min(len(lists.pool), lists.used[0] * 5 // 4 + 256)
    for owner in owners:
        head = lists.heads[owner]
        needed = head.length + head.incoming
        if needed > head.room:
            room = needed + needed // 2
            if lists.used[0] + room > limit:
                return False
            _place(head, lists.pool, lists, room)
    for owner in owners:
        lists.heads[owner].incoming = 0
    return True


@kernel
def _repack(old_pool: Array, lists: Lists) -> None:
    for head in lists.heads:
        needed = head.length + head.incoming
        _place(head, old_pool, lists, needed + needed // 8)
        head.incoming = 0


@step
def _place(head: Record, old_pool: Array, lists: Lists, room: int) -> None:
    _move(lists.pool[lists.used[0] :], old_pool[head.first :], head.length)
    head.first, head.room = lists.used[0], room
    lists.used[0] += room


@intrinsic
def _move(_typing: Any, target: Any, source: Any, count: Any) -> Any:
    """memmove, which Numba does not offer: its slice assignment allocates when the ends overlap."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        to, origin = (context.make_array(target)(context, builder, value) for value in values[:2])
        cgutils.raw_memmove(builder, to.data, origin.data, values[2], to.itemsize)

    return types.void(target, source, types.int64), generate
