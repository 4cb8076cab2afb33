"""Applies rows so that they can be taken back."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.crowds import count_present
from asound_stream.index.editing import AHEAD, apply, enrol, expect, withdraw
from asound_stream.index.jit import Array, kernel, wide
from asound_stream.index.lists import insert, items_of
from asound_stream.index.memory import zeros
from asound_stream.index.stints import STINT, Index, is_at, seek

REPEAT = -1


class Trail(NamedTuple):
    absorbed: Array  # the stints that rows extended, bridged or closed, as they were
    counts: Array  # for each row: how many those were, or REPEAT

    @classmethod
    def blank(cls, index: Index, rows: Array) -> "Trail":
        return cls(
            zeros(index.stint_count + len(rows) + 1, STINT, sparse=True), np.full(len(rows), REPEAT, np.int32)
        )


@kernel
def try_out(index: Index, rows: Array, trail: Trail, counting: bool) -> bool:
    """Stops, with False, if a row bridges or closes stints. If `counting`, new stints get a crowd."""
    kept, shrinkings = 0, index.totals[0].shrinkings
    for done in range(len(rows)):
        row, count = rows[done], 0
        position = seek(index, row.entity, row.affiliation, row.start)
        while is_at(index, row.entity, position + count, row.affiliation, row.last):
            trail.absorbed[kept + count] = items_of(index.histories, row.entity)[position + count]
            count += 1
        if apply(index, rows, done)[1]:
            trail.counts[done], kept = count, kept + count
            if index.totals[0].shrinkings > shrinkings:
                return False
            stint = items_of(index.histories, row.entity)[position]
            if counting and not count:
                stint.crowd = count_present(index, stint, wide(stint.place))
    return True


@kernel
def take_back(index: Index, rows: Array, trail: Trail) -> None:
    """All but a repeat's later sighting: no score depends on it, and its row will come again."""
    kept = 0
    for count in trail.counts:
        kept += max(count, 0)
    for done in range(len(rows) - 1, -1, -1):
        expect(index, rows[max(done - AHEAD, 0)], rows[max(done - 2 * AHEAD, 0)])
        row = rows[done]
        if trail.counts[done] != REPEAT:
            entity, position = wide(row.entity), seek(index, row.entity, row.affiliation, row.start)
            withdraw(index, entity, position)
            for _ in range(trail.counts[done]):
                kept -= 1
                stint = insert(index.histories, entity, position)
                items_of(index.histories, entity)[position] = trail.absorbed[kept]
                enrol(index, entity, stint)
