"""How people move between affiliations: the counts behind p, w, y and z (sections 2.3.3 and 2.3.4).

They are read off the index when needed, so they are always current and take no memory.
"""

from typing import NamedTuple

import numpy as np

from asound_stream.index.crowds import LATEST, count_begun, count_between, first_and_last_start, list_between
from asound_stream.index.jit import Array, kernel, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import END_OF_TIME, Index, is_at, seek, size_of
from asound_stream.scoring.scratch import Scratch

DAY = 86_400_000_000
PEOPLE_IN_A_BIN = 10
SEEK = 50  # looking up one person costs about as much as reading this many of an office's stints
MOVE = np.dtype(
    [*[(name, "i8") for name in ("source", "left", "target", "joined")], *[(name, "f8") for name in "pwyz"]]
)


class Period(NamedTuple):
    """An affiliation over a span of time."""

    affiliation: int
    since: int
    until: int


@step
def always(affiliation: int) -> Period:
    return Period(wide(affiliation), -END_OF_TIME // 4, END_OF_TIME // 4)


@step
def count_there(index: Index, period: Period) -> int:
    """In stints, as a crowd is."""
    return count_between(index, period.affiliation, period.since, period.until, wide(LATEST))


@step
def count_joining(index: Index, period: Period) -> int:
    earlier = count_begun(index, period.affiliation, period.since - 1, wide(LATEST))
    return count_begun(index, period.affiliation, period.until, earlier) - earlier


@step
def time_bin(index: Index, affiliation: int, time: int) -> Period:
    """The bin that holds `time`: whole years until ten have worked there, or all the years left."""
    whole = always(affiliation)
    first, last = first_and_last_start(index, whole.affiliation)
    since = whole.since
    for year in range(_year_of(first) + 1, _year_of(last) + 1):
        cut = _new_year(year)
        before = count_there(index, Period(whole.affiliation, since, cut - 1))
        if min(before, count_there(index, Period(whole.affiliation, cut, whole.until))) >= PEOPLE_IN_A_BIN:
            if time < cut:
                return Period(whole.affiliation, since, cut - 1)
            since = cut
    return Period(whole.affiliation, since, whole.until)


@step
def list_people(index: Index, period: Period, joining: bool, scratch: Scratch) -> int:
    """Write to `scratch.listed` each who was there, or who joined, once. Returns how many."""
    people = 0
    for entity in scratch.listed[
        : list_between(
            index, period.affiliation, period.since, period.until, joining, wide(LATEST), scratch.listed
        )
    ]:
        scratch.listed[people] = entity
        people += not scratch.marks[entity]
        scratch.marks[entity] = True
    for entity in scratch.listed[:people]:
        scratch.marks[entity] = False
    return people


@step
def was_there(index: Index, entity: int, period: Period) -> bool:
    position = seek(index, entity, period.affiliation, period.since)
    return is_at(index, entity, position, period.affiliation, period.until)


@step
def count_movers(index: Index, source: Period, target: Period, ordered: bool, scratch: Scratch) -> int:
    """How many were in both periods; if `ordered`, starting at the target no earlier than at the source."""
    sizes = size_of(index, source.affiliation), size_of(index, target.affiliation)
    smaller, larger = (source, target) if sizes[0] <= sizes[1] else (target, source)
    people = scratch.listed[: list_people(index, smaller, False, scratch)]
    if max(sizes) < SEEK * len(people):
        people = people[: _keep_those_in(index, larger, people, scratch)]
        if not ordered:
            return len(people)
    movers = 0
    for listed in people:
        entity = wide(listed)
        if was_there(index, entity, larger):
            history = items_of(index.histories, entity)
            first = history[seek(index, entity, source.affiliation, source.since)]
            last = history[seek(index, entity, target.affiliation, END_OF_TIME) - 1]
            movers += not ordered or last.start >= first.start
    return movers


@step
def _keep_those_in(index: Index, period: Period, people: Array, scratch: Scratch) -> int:
    for entity in people:
        scratch.marks[entity] = True
    for tenure in items_of(index.tenures, period.affiliation):
        if tenure.start <= period.until and tenure.last >= period.since:
            scratch.marks[tenure.entity] = False
    kept = 0
    for entity in people:
        people[kept] = entity
        kept += not scratch.marks[entity]
        scratch.marks[entity] = False
    return kept


@step
def transition(index: Index, source: Period, target: Period, ordered: bool, scratch: Scratch) -> float:
    """w if ordered, z if not, and y between time bins."""
    return count_movers(index, source, target, ordered, scratch) / list_people(index, source, False, scratch)


@kernel
def estimate(index: Index, moves: Array, scratch: Scratch) -> None:
    """Fill in each move's estimates. `left` and `joined` are the starts of its two stints."""
    for move in moves:
        source, target = always(move.source), always(move.target)
        move.p = list_people(index, source, False, scratch) / index.totals[0].entities
        move.w = transition(index, source, target, True, scratch)
        move.z = transition(index, source, target, False, scratch)
        bins = time_bin(index, move.source, move.left), time_bin(index, move.target, move.joined)
        move.y = transition(index, bins[0], bins[1], False, scratch)


@step
def _new_year(year: int) -> int:
    before = year - 1
    return (365 * before + before // 4 - before // 100 + before // 400 - 719_162) * DAY


@step
def _year_of(time: int) -> int:
    year = 1971 + int(time / DAY // 365.2425)
    while _new_year(year) > time:
        year -= 1
    return year
