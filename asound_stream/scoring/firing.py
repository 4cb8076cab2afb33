"""The pairs that are firing, and which pairs are this shard's to fire."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, kernel, step, wide
from asound_stream.index.memory import grown
from asound_stream.index.names import mix
from asound_stream.scoring.verdicts import VERDICT, pairs_in

EMPTY = -1


class Eligible(NamedTuple):
    """What a kernel needs to tell whether a pair could start firing here."""

    firing: Array  # a hash set of pairs
    digests: Array
    shard: int
    shards: int

    @classmethod
    def all(cls) -> "Eligible":
        return cls(np.full(1, EMPTY), np.zeros(0, np.uint64), 0, 1)


class Firing:
    """Each firing pair's latest verdict: from the last checkpoint, or from the event that raised it."""

    def __init__(self, verdicts: Array | None = None) -> None:
        self._verdicts = np.zeros(0, VERDICT) if verdicts is None else verdicts
        self._count = len(self._verdicts)
        self._slots = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return self._count

    @property
    def verdicts(self) -> Array:
        return self._verdicts[: self._count]

    def holds(self, a: int, b: int) -> bool:
        ours, theirs = self.verdicts["a"], self.verdicts["b"]
        return bool(((ours == a) & (theirs == b) | (ours == b) & (theirs == a)).any())

    def without(self, pairs: Array) -> Array:
        """Those of the pairs that are not firing."""
        a, b = np.sort(np.concatenate([pairs, pairs_in(self.verdicts)]), axis=1).T
        keys = a << 32 | b
        return pairs[~np.isin(keys[: len(pairs)], keys[len(pairs) :])]

    def slots(self, spare: int) -> Array:
        """The pairs as a hash set with room for `spare` more. Whoever adds to it must call `extend`."""
        if len(self._slots) <= 2 * (self._count + spare):
            self._slots = np.full(1 << (3 * (self._count + spare)).bit_length(), EMPTY)
            _mark_all(self._slots, self.verdicts)
        return self._slots

    def extend(self, verdicts: Array) -> None:
        self._verdicts = grown(self._verdicts, self._count + len(verdicts))
        self._verdicts[self._count : self._count + len(verdicts)] = verdicts
        self._count += len(verdicts)


@step
def is_eligible(eligible: Eligible, a: int, b: int) -> bool:
    if eligible.shards > 1:
        shards = np.uint64(eligible.shards)
        if wide((eligible.digests[a] % shards + eligible.digests[b] % shards) % shards) != eligible.shard:
            return False
    return eligible.firing[_slot(eligible.firing, _key(a, b))] == EMPTY


@step
def mark(slots: Array, a: int, b: int) -> None:
    slots[_slot(slots, _key(a, b))] = _key(a, b)


@kernel
def _mark_all(slots: Array, verdicts: Array) -> None:
    for verdict in verdicts:
        mark(slots, wide(verdict.a), wide(verdict.b))


@step
def _key(a: int, b: int) -> int:
    return min(a, b) << 32 | max(a, b)


@step
def _slot(slots: Array, key: int) -> int:
    mask = len(slots) - 1
    slot = wide(mix(np.uint64(key)) >> np.uint64(1)) & mask
    while slots[slot] != EMPTY and slots[slot] != key:
        slot = (slot + 1) & mask
    return slot
