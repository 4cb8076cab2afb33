"""Ids as text, and the numbers that stand for them in arrays."""

import secrets
import struct
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asound_stream.index.jit import Array, kernel, step, wide
from asound_stream.index.machine import prefetch
from asound_stream.index.memory import grown, zeros

FNV_BASIS, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
MIX_1, MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
UNKNOWN = -1
BOUNDS, PLAIN = struct.Struct("qq"), np.frombuffer(bytes(1), np.uint8)  # the offsets and kinds of one id
AHEAD = 8  # ids; about as long as memory takes to answer


class Strings(NamedTuple):
    """Arrow's layout for text, and a kind for each string. Strings of two kinds are never equal."""

    text: Array
    offsets: Array
    kinds: Array

    @classmethod
    def of(cls, ids: pa.LargeStringArray, kinds: Array) -> "Strings":
        _, offsets, text = ids.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(ids) + 1, 8 * ids.offset)
        arrays = np.frombuffer(text or b"", np.uint8), offsets, kinds.view()
        for array in arrays:
            array.flags.writeable = False  # or each mix of flags would compile the kernels again
        return cls(*arrays)


class Names:
    """A hash table that numbers ids in the order in which they first appear."""

    def __init__(self) -> None:
        self.count = 0
        self.digests = np.zeros(0, np.uint64)  # FNV-1a, then SplitMix64's finaliser: the same everywhere
        self._stored = Strings(np.zeros(0, np.uint8), np.zeros(1, np.int64), np.zeros(0, np.uint8))
        self._slots = np.full(1, UNKNOWN, np.int32)
        self._salt = np.uint64(secrets.randbits(63))  # so that nobody can choose ids that collide

    def intern(self, ids: pa.LargeStringArray, kinds: Array) -> Array:
        """The number of each id, new ones included."""
        return self._intern(Strings.of(ids, kinds), len(ids))

    def intern_one(self, name: str) -> int:
        text = np.frombuffer(name.encode(), np.uint8)
        return self._intern(Strings(text, np.frombuffer(BOUNDS.pack(0, len(text)), np.int64), PLAIN), 1)[0]

    def _intern(self, strings: Strings, count: int) -> Array:
        numbers, hashes, done = np.empty(count, np.int32), self._hashes(strings, count), 0
        while True:
            done, self.count = _intern(
                self._stored, self.digests, self._slots, self.count, strings, hashes, numbers, done
            )
            if done == count:
                return numbers
            self._grow(int(strings.offsets[done + 1] - strings.offsets[done]))

    def find(self, ids: list[str], kind: int = 0) -> Array:
        """The number of each id, or UNKNOWN."""
        strings = Strings.of(pa.array(ids, pa.large_string()), np.full(len(ids), kind, np.uint8))
        numbers = np.empty(len(ids), np.int32)
        _find(self._stored, self._slots, strings, self._hashes(strings, len(ids)), numbers)
        return numbers

    def ids(self, numbers: Array) -> pa.LargeStringArray:
        text, offsets, _ = self._stored
        every = pa.LargeStringArray.from_buffers(self.count, pa.py_buffer(offsets), pa.py_buffer(text))
        return every.take(to_arrow(numbers))

    def kinds(self, numbers: Array) -> Array:
        return self._stored.kinds[numbers]

    def _hashes(self, strings: Strings, count: int) -> Array:
        hashes = np.empty(count, np.int64)
        _hash(strings, self._salt, hashes)
        return hashes

    def _grow(self, next_length: int) -> None:
        text, offsets, kinds = self._stored
        self.digests = grown(self.digests, self.count + 64)
        room = len(self.digests)
        self._stored = Strings(
            grown(text, offsets[self.count] + next_length + 1024),
            grown(offsets, room + 1),
            grown(kinds, room),
        )
        if len(self._slots) < 2 * room:
            self._slots = zeros(1 << (2 * room).bit_length(), np.int32)
            self._slots[:] = UNKNOWN
            _rehash(self._slots, self._hashes(self._stored, self.count))


def to_arrow(array: Array) -> pa.Array:
    """Numbers as Arrow. `pa.array` would import pandas wherever it is installed, which is slow."""
    buffer = pa.py_buffer(np.ascontiguousarray(array))
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, buffer])


def from_arrow(array: pa.Array, dtype: type) -> Array:
    """Arrow's numbers as NumPy's, likewise without pandas. A null reads as anything."""
    return np.frombuffer(
        array.buffers()[1] or b"", dtype, len(array), array.offset * np.dtype(dtype).itemsize
    )


@step
def mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * MIX_1
    value = (value ^ (value >> np.uint64(27))) * MIX_2
    return value ^ (value >> np.uint64(31))


@step
def _digest(strings: Strings, i: int, basis: np.uint64) -> np.uint64:
    for byte in strings.text[strings.offsets[i] : strings.offsets[i + 1]]:
        basis = (basis ^ np.uint64(byte)) * FNV_PRIME
    return mix(basis)


@step
def _equal(stored: Strings, number: int, strings: Strings, i: int) -> bool:
    ours = stored.text[stored.offsets[number] : stored.offsets[number + 1]]
    theirs = strings.text[strings.offsets[i] : strings.offsets[i + 1]]
    if len(ours) != len(theirs):
        return False
    for position in range(len(ours)):
        if ours[position] != theirs[position]:
            return False
    return stored.kinds[number] == strings.kinds[i]


@step
def _slot(stored: Strings, slots: Array, strings: Strings, hashes: Array, i: int) -> int:
    """The slot that holds string i, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = hashes[i] & mask
    while slots[slot] != UNKNOWN and not _equal(stored, slots[slot], strings, i):
        slot = (slot + 1) & mask
    return slot


@step
def _expect(stored: Strings, slots: Array, hashes: Array, i: int) -> None:
    """Prefetch, for three later strings, each of the three things that finding a string reads."""
    mask = len(slots) - 1
    if i + 3 * AHEAD < len(hashes):
        prefetch(slots, hashes[i + 3 * AHEAD] & mask)
        prefetch(stored.offsets, slots[hashes[i + 2 * AHEAD] & mask])
        number = max(slots[hashes[i + AHEAD] & mask], 0)
        prefetch(stored.text, stored.offsets[number])
        prefetch(stored.kinds, number)


@kernel
def _hash(strings: Strings, salt: np.uint64, hashes: Array) -> None:
    for i in range(len(hashes)):
        hashes[i] = wide(_digest(strings, i, salt) >> np.uint64(1))


@kernel
def _intern(
    stored: Strings, digests: Array, slots: Array, count: int,
    strings: Strings, hashes: Array, numbers: Array, done: int,
) -> tuple[int, int]:  # fmt: skip
    """Number the strings from `done` on, until the table is full. Returns the new `done` and `count`."""
    for i in range(done, len(numbers)):
        _expect(stored, slots, hashes, i)
        slot = _slot(stored, slots, strings, hashes, i)
        if slots[slot] == UNKNOWN:
            text, end = strings.text[strings.offsets[i] : strings.offsets[i + 1]], stored.offsets[count]
            if count == len(digests) or end + len(text) > len(stored.text):
                return i, count
            for position in range(len(text)):
                stored.text[end + position] = text[position]
            stored.offsets[count + 1], stored.kinds[count] = end + len(text), strings.kinds[i]
            digests[count], slots[slot] = _digest(strings, i, FNV_BASIS), count
            count += 1
        numbers[i] = slots[slot]
    return len(numbers), count


@kernel
def _find(stored: Strings, slots: Array, strings: Strings, hashes: Array, numbers: Array) -> None:
    for i in range(len(numbers)):
        numbers[i] = slots[_slot(stored, slots, strings, hashes, i)]


@kernel
def _rehash(slots: Array, hashes: Array) -> None:
    mask = len(slots) - 1
    for number in range(len(hashes)):
        prefetch(slots, hashes[min(number + 2 * AHEAD, len(hashes) - 1)] & mask)
        slot = hashes[number] & mask
        while slots[slot] != UNKNOWN:
            slot = (slot + 1) & mask
        slots[slot] = number
