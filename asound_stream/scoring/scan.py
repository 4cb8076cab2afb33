"""One entity's possible partners, found through its rarer stints (prefix filtering)."""

import math

from asound_stream.index.jit import Record, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, list_present
from asound_stream.scoring.model import Lead, Model
from asound_stream.scoring.scratch import Scratch

SMALLEST_SKIPPED_OCTAVE = 5  # crowds under 16 cost less to scan than to assume
SPARSE = 16  # data is dense where the usual crowd is over one in this many entities
ROOM = 1.6  # the unread stints must fall short even with this many times their heft


@step
def prefix_scan(
    model: Model, index: Index, entity: int, degree: int, fewest: int, floor: float, scratch: Scratch
) -> int:
    """List in `scratch.partners` all whose ratio with `entity` may reach `floor`, and return how many.

    The caller must `take_lead` for each. The entity's degree is at least `degree`, both degrees are at
    least `fewest`, and no stint's `crowd` overstates.
    """
    history = items_of(index.histories, entity)
    for octave in scratch.octaves:
        octave.shared = octave.heft = 0.0
    shared = heft = company = 0.0
    for i in range(len(history)):
        if history[i].crowd > 1:
            octave, scratch.values[i] = (
                scratch.octaves[_octave(history[i])],
                model.stint_heft(index, degree, history[i]),
            )
            octave.shared, octave.heft = octave.shared + 1, octave.heft + scratch.values[i]
            shared, heft, company = shared + 1, heft + scratch.values[i], company + history[i].crowd
    if model.quick_ceiling(index, shared, heft, fewest) < floor:
        return 0

    # The most crowded stints go unread, and are credited to everyone met elsewhere. That is safe while
    # they fall short of the floor by themselves. Leaving room keeps the credit from passing everyone,
    # and in dense data chance alone uses up the room that mismatches give.
    mismatches = fewest if company * SPARSE < len(history) * index.totals[0].entities else wide(0)
    first_skipped, shared, heft = len(scratch.octaves), 0.0, 0.0
    while first_skipped > SMALLEST_SKIPPED_OCTAVE:
        octave = scratch.octaves[first_skipped - 1]
        if octave.shared:
            if (
                model.quick_ceiling(index, shared + octave.shared, ROOM * (heft + octave.heft), mismatches)
                >= floor
            ):
                break
            shared, heft = shared + octave.shared, heft + octave.heft
        first_skipped -= 1

    met = 0
    for i in range(len(history)):
        if history[i].crowd > 1 and _octave(history[i]) < first_skipped:
            met = _credit(index, history[i], scratch.values[i], met, scratch)

    kept = 0
    for partner in scratch.partners[:met]:
        tally = scratch.tallies[partner]
        tally.shared, tally.heft = tally.shared + shared, tally.heft + heft
        if model.quick_ceiling(index, tally.shared, tally.heft, fewest) >= floor and partner != entity:
            scratch.partners[kept] = partner
            kept += 1
        else:
            tally.shared = tally.heft = 0.0
    return kept


@step
def take_lead(scratch: Scratch, a: int, b: int, degree_a: int, degree_b: int) -> Lead:
    tally = scratch.tallies[b]
    lead = Lead(a, wide(b), wide(degree_a), wide(degree_b), tally.shared, tally.heft)
    tally.shared = tally.heft = 0.0
    return lead


@step
def _credit(index: Index, stint: Record, heft: float, met: int, scratch: Scratch) -> int:
    for partner in scratch.present[: list_present(index, stint, scratch.present)]:
        tally = scratch.tallies[partner]
        scratch.partners[met] = partner
        met += tally.shared == 0
        tally.shared, tally.heft = tally.shared + 1, tally.heft + heft
    return met


@step
def _octave(stint: Record) -> int:
    return math.frexp(float(stint.crowd))[1]
