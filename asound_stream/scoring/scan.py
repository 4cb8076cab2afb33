"""One entity's possible partners, found through its rarer stints (prefix filtering)."""

import math

import numpy as np

from asound_stream.index.jit import Record, step
from asound_stream.index.lists import items_of
from asound_stream.index.stints import FOR_EVER, Index, list_present
from asound_stream.scoring.bounds import heft_of, quick_ceiling
from asound_stream.scoring.scratch import Scratch

SMALLEST_SKIPPED_OCTAVE = 5  # crowds under 16 cost less to scan than to assume


@step
def scan(index: Index, entity: int, degree: int, fewest: int, floor: float, scratch: Scratch) -> int:
    """List in `scratch.partners` all whose ratio with `entity` may reach `floor`, and return how many.

    Each one's tally bounds what they share; the caller reads it with `take_tally`. The entity's degree is
    at least `degree`, both degrees are at least `fewest`, and no stint's `crowd` overstates.
    """
    history, stints = items_of(index.histories, entity), index.totals[0].stints
    for octave in scratch.octaves:
        octave.count = octave.heft = 0.0
    count = heft = 0.0
    for stint in history:
        if stint.crowd > 1:
            octave, own_heft = scratch.octaves[_octave(stint.crowd)], heft_of(stints, degree, stint.crowd)
            octave.count, octave.heft = octave.count + 1, octave.heft + own_heft
            count, heft = count + 1, heft + own_heft
    if not _may_reach(index, count, heft, fewest, floor):
        return 0

    # The most crowded stints go unread, and are credited to everyone met elsewhere. That is safe while
    # they fall short of the floor by themselves, and stopping at half of it keeps the credit small.
    first_skipped, count, heft = len(scratch.octaves), 0.0, 0.0
    while first_skipped > SMALLEST_SKIPPED_OCTAVE:
        octave = scratch.octaves[first_skipped - 1]
        if quick_ceiling(count + octave.count, heft + octave.heft, np.int64(0)) >= min(floor, floor / 2):
            break
        first_skipped, count, heft = first_skipped - 1, count + octave.count, heft + octave.heft

    met = 0
    for stint in history:
        if stint.crowd > 1 and _octave(stint.crowd) < first_skipped:
            met = _credit(index, stint, heft_of(stints, degree, stint.crowd), met, scratch)

    kept = 0
    for partner in scratch.partners[:met]:
        tally = scratch.tallies[partner]
        tally.count, tally.heft = tally.count + count, tally.heft + heft
        if partner != entity and _may_reach(index, tally.count, tally.heft, fewest, floor):
            scratch.partners[kept] = partner
            kept += 1
        else:
            tally.count = tally.heft = 0.0
    return kept


@step
def take_tally(scratch: Scratch, partner: int) -> tuple[float, float]:
    tally = scratch.tallies[partner]
    count, heft = tally.count, tally.heft
    tally.count = tally.heft = 0.0
    return count, heft


@step
def _credit(index: Index, stint: Record, heft: float, met: int, scratch: Scratch) -> int:
    for partner in scratch.present[: list_present(index, stint, scratch.present)]:
        tally = scratch.tallies[partner]
        scratch.partners[met] = partner
        met += tally.count == 0
        tally.count, tally.heft = tally.count + 1, tally.heft + heft
    return met


@step
def _may_reach(index: Index, count: float, heft: float, fewest: int, floor: float) -> bool:
    if count < 2 and floor > 0 and index.window != FOR_EVER:
        return False  # one occasion
    return quick_ceiling(count, heft, fewest) >= floor


@step
def _octave(crowd: int) -> int:
    return math.frexp(float(crowd))[1]
