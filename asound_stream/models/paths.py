"""Remembers how many people have held both of two affiliations, which is slow to count.

An old count is a lower bound until stints are taken away.
"""

import numpy as np

from asound_stream.index.jit import Array, step, wide
from asound_stream.index.memory import zeros
from asound_stream.index.names import mix

# A path's hash, which no other path has, gives its slot and the rest of one word. The count takes the slot's
# bits, so threads can share the table with no lock.
SLOTS = 1 << 17


def new_paths() -> Array:
    return zeros(SLOTS, np.int64)


@step
def note_movers(paths: Array, source: int, target: int, movers: int) -> None:
    digest = _digest(source, target)
    paths[digest & (SLOTS - 1)] = digest & -SLOTS | min(movers, SLOTS - 1)


@step
def least_movers(paths: Array, source: int, target: int) -> int:
    digest = _digest(source, target)
    word = paths[digest & (SLOTS - 1)]
    return word & (SLOTS - 1) if word & -SLOTS == digest & -SLOTS else 0


@step
def _digest(source: int, target: int) -> int:
    return wide(mix(np.uint64(wide(source) << 32 | target)))
