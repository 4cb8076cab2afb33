"""Brings every stint's `crowd` up to date."""

import numpy as np

from asound_stream.index.crowds import count_present, expect_count, is_stale
from asound_stream.index.jit import Array, kernel, step, wide
from asound_stream.index.stints import Index
from asound_stream.index.threads import share_out

AHEAD = 8  # stints; about as long as memory takes to answer
BLOCK = 4096


def count_crowds(index: Index) -> None:
    if not index.totals["counted"][0]:
        share_out(
            index.stint_count,
            len(index.degrees),
            lambda some, _: _count(index, some.start, some.stop, np.empty(BLOCK, np.int64)),
        )
        index.totals["counted"], index.stirred[:] = True, 0


def discard_crowds(index: Index) -> None:
    index.totals["counted"], index.stirred[:] = False, np.iinfo(np.int64).max


def stored_crowds(index: Index) -> Array:
    """Each `crowd` as it stands, by place in the pool of histories."""
    return index.histories.pool["crowd"][: index.histories.used[0]].copy()


def adopt_crowds(index: Index, crowds: Array) -> None:
    """Take the `stored_crowds` from when the same rows were tried out."""
    index.histories.pool["crowd"][: len(crowds)] = crowds
    index.totals["counted"], index.stirred[:] = True, 0


@kernel
def _count(index: Index, first: int, end: int, stale: Array) -> None:
    count = 0
    for head in index.histories.heads[first:end]:
        for place in range(head.first, head.first + head.length):
            stale[count] = place
            count += is_stale(index, index.histories.pool[place])
            if count == len(stale):
                _count_each(index, stale)
                count = 0
    _count_each(index, stale[:count])


@step
def _count_each(index: Index, places: Array) -> None:
    stints, last = index.histories.pool, len(places) - 1
    for i in range(len(places)):
        expect_count(index, stints[places[min(i + AHEAD, last)]], stints[places[min(i + 2 * AHEAD, last)]])
        stint = stints[places[i]]
        stint.crowd = count_present(index, stint, wide(stint.place))
