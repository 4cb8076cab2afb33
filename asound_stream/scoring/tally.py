"""Counts how often a scan meets each entity, and the heft of those meetings: the innermost loop.

An entity's total is one word, with the count in its high half and the heft, rounded up, in its low half.
Each scan counts from above all earlier totals, so none has to be cleared.
"""

import math
from typing import NamedTuple

from numba import uint32

from asound_stream.index.jit import Array, step, wide
from asound_stream.scoring.scratch import Scratch

HALF = 32
ONCE = 1 << HALF
WRAP = 1 << 62


class Tally(NamedTuple):
    blank: int  # the total of an entity that has not been met
    full: int  # the most that it can deserve, although it may overlap one stint many times
    listed_after: int  # the high half of the total from which one more meeting lists the entity
    unit: float  # of heft


@step
def new_tally(stints: int, heaviest: float, hits: int, scratch: Scratch) -> Tally:
    """For a scan of so many stints, which lists those whom it meets `hits` times."""
    if scratch.blank[0] >= WRAP:
        scratch.blank[0] = 0
        for entity in range(len(scratch.tallies)):
            scratch.tallies[entity] = 0
    blank, units = scratch.blank[0], (ONCE - 1) // max(stints, 1)
    scratch.blank[0] += (stints + 1) * ONCE
    unit = max(heaviest, 1e-12) / (units - 1)
    return Tally(blank, blank + stints * (ONCE + units), (blank >> HALF) + hits - 1, unit)


@step
def add(tally: Tally, entities: Array, heft: float, listed: int, scratch: Scratch) -> int:
    """Meet these entities. Returns how many `scratch.partners` now lists."""
    meeting, totals = ONCE + wide(math.ceil(max(heft, 0.0) / tally.unit)), scratch.tallies
    for place in range(len(entities)):
        entity = uint32(entities[uint32(place)])
        total = max(totals[entity], tally.blank)
        totals[entity] = min(total + meeting, tally.full)
        if total >> HALF == tally.listed_after:
            scratch.partners[uint32(listed)] = entity
            listed += 1
    return listed


@step
def total_of(tally: Tally, entity: int, scratch: Scratch) -> tuple[int, float]:
    total = scratch.tallies[uint32(entity)] - tally.blank
    return total >> HALF, (total & (ONCE - 1)) * tally.unit
