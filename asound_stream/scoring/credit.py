"""Which of an entity's stints a scan may leave unread, by crediting them to everyone it meets elsewhere."""

from typing import NamedTuple

from numba.cpython.unsafe.numbers import leading_zeros

from asound_stream.index.crowds import expect_head
from asound_stream.index.jit import Array, Record, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, degree_of, is_at, seek
from asound_stream.scoring.model import Model, Probe
from asound_stream.scoring.scratch import Scratch

SPARSE = 16  # data is dense where the usual crowd is over one in this many entities
LEAD = 20  # following a lead costs about as much as reading this many members of a crowd


class Share(NamedTuple):
    """Some of an entity's stints."""

    stints: int
    heft: float


@step
def weigh(model: Model, index: Index, probe: Probe, scratch: Scratch) -> tuple[Share, float]:
    """List in `scratch.read` the stints that somebody shares. Returns their sum, and the greatest heft."""
    history = items_of(index.histories, probe.entity)
    count, heft, heaviest = 0, 0.0, 0.0
    for position in range(len(history)):
        if history[position].crowd > 1 and history[position].first_sequence <= probe.until:
            expect_head(index, history[position].affiliation)
            each = scratch.read[count]
            each.position, each.heft = position, model.stint_heft(index, probe.degree, history[position])
            count, heft, heaviest = count + 1, heft + each.heft, max(heaviest, each.heft)
    return Share(count, heft), heaviest


@step
def set_aside(
    model: Model, index: Index, probe: Probe, crowded: Array, heaviest: float, scratch: Scratch
) -> Share:
    """Move the most crowded stints to `scratch.unread`. Everyone met elsewhere is credited with them."""
    history, company, top = items_of(index.histories, probe.entity), 0, 0
    for each in crowded:
        stint = history[each.position]
        octave = scratch.octaves[_octave(stint)]
        octave.stints, octave.heft = octave.stints + 1, octave.heft + each.heft
        octave.company += stint.crowd
        company, top = company + stint.crowd, max(top, _octave(stint))
    least_unread, credit = _credit(model, index, probe, scratch.octaves[: top + 1], company, heaviest)
    read = unread = 0
    for each in crowded:
        bits = _octave(history[each.position])
        octave = scratch.octaves[bits]
        octave.stints, octave.heft, octave.company = 0, 0.0, 0
        scratch.unread[unread], crowded[read] = each, each
        read, unread = read + (bits < least_unread), unread + (bits >= least_unread)
    scratch.unread[unread].position = -1
    return credit


@step
def _credit(
    model: Model, index: Index, probe: Probe, octaves: Array, company: int, heaviest: float
) -> tuple[int, Share]:
    """The first octave to leave unread, which is safe while the credit alone falls short of the floor.

    If one more stint would reach the floor, everyone who is met is a lead, so it must save much reading.
    In dense data chance alone uses up the room that mismatches give.
    """
    is_sparse = company * SPARSE < degree_of(index, probe.entity) * index.totals[0].entities
    credit, fewest = Share(0, 0.0), probe.fewest if is_sparse else wide(0)
    for bits in range(len(octaves) - 1, 0, -1):
        octave = octaves[bits]
        if octave.stints:
            more = Share(credit.stints + octave.stints, credit.heft + octave.heft)
            company -= octave.company
            if model.quick_ceiling(index, more.stints, more.heft, probe.fewest) >= probe.floor or (
                octave.company < LEAD * company
                and model.quick_ceiling(index, more.stints + 1, more.heft + heaviest, fewest) >= probe.floor
            ):
                return bits + 1, credit
            credit = more
    return 0, credit


@step
def _octave(stint: Record) -> int:
    """The bits in its crowd."""
    return 64 - leading_zeros(wide(stint.crowd))


@step
def holds_up(model: Model, index: Index, probe: Probe, lead: Record, floor: float, scratch: Scratch) -> bool:
    """Take back from the last scan's lead the credit that it does not deserve, until it misses the floor."""
    history = items_of(index.histories, probe.entity)
    for each in scratch.unread:
        if each.position < 0:
            break
        stint = history[each.position]
        position = seek(index, lead.partner, stint.affiliation, stint.start)
        if not is_at(index, lead.partner, position, stint.affiliation, stint.last):
            lead.shared, lead.heft = lead.shared - 1, lead.heft - each.heft
            if model.quick_ceiling(index, wide(lead.shared), lead.heft, probe.fewest) < floor:
                return False
    return True
