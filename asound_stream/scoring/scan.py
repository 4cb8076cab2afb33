"""One entity's possible partners, found through its rarer stints (prefix filtering)."""

from numba import uint32

from asound_stream.index.crowds import expect_present, present
from asound_stream.index.jit import Array, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index
from asound_stream.scoring.credit import set_aside, weigh
from asound_stream.scoring.model import ANYONE, Model, Probe
from asound_stream.scoring.scratch import Scratch
from asound_stream.scoring.tally import Tally, add, new_tally, total_of

AHEAD = 3  # crowds that are prefetched


@step
def prefix_scan(model: Model, index: Index, probe: Probe, scratch: Scratch) -> int:
    """Write to `scratch.leads` all who may reach the probe's floor, and return how many.

    A lead overstates, if anything, how many stints they share and those stints' heft, provided that no
    stint's `crowd` overstates.
    """
    crowded, heaviest = weigh(model, index, probe, scratch)
    if model.quick_ceiling(index, crowded.stints, crowded.heft, probe.fewest) < probe.floor:
        return 0
    twin = scratch.leads[0]  # the closer bound spares each of a crowd of equals from reading the crowd
    twin.partner, twin.shared, twin.heft = ANYONE, crowded.stints, crowded.heft
    if not crowded.stints or model.pair_ceiling(index, probe, twin, probe.fewest) < probe.floor:
        return 0
    credit = set_aside(model, index, probe, scratch.read[: crowded.stints], heaviest, scratch)
    read, hits = scratch.read[: crowded.stints - credit.stints], 1
    while hits < len(read) and (
        model.quick_ceiling(index, credit.stints + hits, credit.heft + hits * heaviest, probe.fewest)
        < probe.floor
    ):
        hits += 1  # nobody who is met less often can reach the floor

    tally, kept = new_tally(len(read), heaviest, hits, scratch), 0
    for partner in scratch.partners[: _meet(index, probe.entity, read, tally, scratch)]:
        count, heft = total_of(tally, partner, scratch)
        count, heft = count + credit.stints, heft + credit.heft
        if model.quick_ceiling(index, count, heft, probe.fewest) >= probe.floor and partner != probe.entity:
            lead = scratch.leads[uint32(kept)]
            lead.partner, lead.shared, lead.heft = partner, count, heft
            kept += 1
    return kept


@step
def _meet(index: Index, entity: int, read: Array, tally: Tally, scratch: Scratch) -> int:
    """Tally the crowds of these stints. Returns how many entities that lists in `scratch.partners`."""
    history, listed = items_of(index.histories, entity), 0
    for each in read[:AHEAD]:
        expect_present(index, history[each.position])
    for i in range(len(read)):
        if i + AHEAD < len(read):
            expect_present(index, history[read[i + AHEAD].position])
        stint = history[read[i].position]
        crowd = present(index, stint, wide(stint.place), scratch.present)
        listed = add(tally, crowd, read[i].heft, listed, scratch)
    return listed
