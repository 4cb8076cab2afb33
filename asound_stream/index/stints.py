"""The stint index: each entity's history, and each affiliation's members.

A stint runs from `start` to one window after `last`, ends included. With no window it lasts for ever.
"""

from typing import Any, NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, step, wide
from asound_stream.index.lists import Lists, items_of
from asound_stream.index.memory import grown

# What a stint stands for. A measured one is a feature: the bits of its value are in `start`.
SIGHTED, DATED, MEASURED = range(3)
OPEN = 2**60  # a dated stint with no end yet has `last` at OPEN + the start that left it open
FOR_EVER = -1  # the window, when there is none
NO_TIME = np.iinfo(np.int64).min
END_OF_TIME = 2**62
MONTH = 32 * 86_400_000_000
_EVENTS = [("start", "i8"), ("last", "i8"), ("first_sequence", "i8"), ("last_sequence", "i8")]
ROW = np.dtype([("entity", "i4"), ("affiliation", "i4"), *_EVENTS])
STINT = np.dtype([("affiliation", "i4"), ("crowd", "i4"), *_EVENTS])  # `crowd` is as last counted
MEMBER = np.dtype([("start", "i8"), ("last", "i8"), ("entity", "i4")])
DEPARTURE = np.dtype([("last", "i8")])
TOTALS = np.dtype([("stints", "i8"), ("entities", "i8"), ("merges", "i8"), ("counted", "?")])


class Index(NamedTuple):
    histories: Lists  # an entity's stints, by affiliation and then time
    members: Lists  # an affiliation's stints, by `reach_of` and then start; with no window, as they came
    departures: Lists  # an affiliation's `last` times in order, so that a crowd is counted by rank
    stirred: Array  # how far before the end of time each affiliation has changed since crowds were counted
    totals: Array  # one record; `counted` says that every stint's `crowd` is up to date
    window: int
    layout: int

    @classmethod
    def empty(cls, layout: int, window: int | None = None) -> "Index":
        window = 0 if layout == DATED else FOR_EVER if window is None else window
        lists = Lists.of(STINT), Lists.of(MEMBER), Lists.of(DEPARTURE)
        return cls(*lists, np.zeros(0, np.int64), np.zeros(1, TOTALS), window, layout)

    def with_room(self, rows: Array, entity_count: int, affiliation_count: int) -> "Index":
        entities, affiliations = rows["entity"].copy(), rows["affiliation"].copy()
        joining = affiliations[: 0 if self.layout == MEASURED else None]
        departing = affiliations[: 0 if self.window == FOR_EVER else None]
        return Index(
            self.histories.with_room(entities, entity_count),
            self.members.with_room(joining, affiliation_count),
            self.departures.with_room(departing, affiliation_count),
            grown(self.stirred, affiliation_count),
            self.totals,
            self.window,
            self.layout,
        )

    def copy(self) -> "Index":
        lists = self.histories.copy(), self.members.copy(), self.departures.copy()
        return Index(*lists, self.stirred.copy(), self.totals.copy(), self.window, self.layout)

    def rows(self) -> Array:
        """One row for each stint, in an order that is quick to add to an empty index."""
        stints, entities = self.histories.flattened()
        stints["crowd"] = stints["affiliation"]
        rows = stints.view(ROW)  # the same layout, but for the first two fields
        rows["entity"] = entities
        return rows.take(
            np.argsort(rows["last_sequence" if self.window == FOR_EVER else "start"], kind="stable")
        )

    @property
    def degrees(self) -> Array:
        return self.histories.heads["length"]

    @property
    def stint_count(self) -> int:
        return int(self.totals["stints"][0])

    @property
    def entity_count(self) -> int:
        return int(self.totals["entities"][0])


@step
def degree_of(index: Index, entity: int) -> int:
    return index.histories.heads[entity].length


@step
def seek(index: Index, entity: int, affiliation: int, time: int) -> int:
    """Where the entity's history reaches its first stint at `affiliation` that is not over by `time`."""
    history = items_of(index.histories, entity)
    ended = NO_TIME if index.window == FOR_EVER else time - index.window
    low, high = 0, len(history)
    while low < high:
        middle = (low + high) >> 1
        stint = history[middle]
        if stint.affiliation < affiliation or (stint.affiliation == affiliation and stint.last < ended):
            low = middle + 1
        else:
            high = middle
    return low


@step
def is_at(index: Index, entity: int, position: int, affiliation: int, last: int) -> bool:
    """Whether the stint that `seek` found is at `affiliation`, and begins within a window of `last`."""
    history = items_of(index.histories, entity)
    if position == len(history) or history[position].affiliation != affiliation:
        return False
    return index.window == FOR_EVER or history[position].start <= last + index.window


@step
def crowd_of(index: Index, stint: Record) -> int:
    if index.totals[0].counted:
        return stint.crowd
    if (
        index.window != FOR_EVER
        and index.stirred[stint.affiliation] < END_OF_TIME - stint.last - index.window
    ):
        return stint.crowd  # over before anything changed, as is most of history when events come in order
    return count_present(index, stint)


@step
def count_present(index: Index, stint: Record) -> int:
    """How many stints overlap this stint or row, itself included."""
    size = index.members.heads[stint.affiliation].length
    if index.window == FOR_EVER or size == 1:
        return size
    return count_between(
        index, wide(stint.affiliation), stint.start - index.window, stint.last + index.window
    )


@step
def count_between(index: Index, affiliation: int, since: int, until: int) -> int:
    """How many stints have a moment from `since` to `until`: those begun, less those over."""
    members = items_of(index.members, affiliation)
    begun = tier = 0
    while tier < len(members):
        reach = reach_of(index, members[tier])
        begun += rank_of(index, members, reach, until + 1) - tier
        tier = _next_tier(index, members, reach)
    return begun - departed_by(index, affiliation, since)


@step
def list_present(index: Index, stint: Record, entities: Array) -> int:
    """Write the entity of each stint that overlaps this stint or row, and return how many there are."""
    if index.window != FOR_EVER:
        since, until = stint.start - index.window, stint.last + index.window
        return list_between(index, wide(stint.affiliation), since, until, False, entities)
    members = items_of(index.members, stint.affiliation)
    for position in range(len(members)):
        entities[position] = members[position].entity
    return len(members)


@step
def list_between(
    index: Index, affiliation: int, since: int, until: int, joining: bool, entities: Array
) -> int:
    """Likewise for the stints with a moment from `since` to `until`; if `joining`, with their start."""
    members = items_of(index.members, affiliation)
    count = tier = 0
    while tier < len(members):
        reach = reach_of(index, members[tier])
        next_tier = _next_tier(index, members, reach)
        for member in members[
            rank_of(index, members, reach, since if joining else since - reach) : next_tier
        ]:
            if member.start > until:
                break
            entities[count] = member.entity
            count += member.last >= since
        tier = next_tier
    return count


@step
def first_and_last_start(index: Index, affiliation: int) -> tuple[int, int]:
    members = items_of(index.members, affiliation)
    first, last, tier = END_OF_TIME, -END_OF_TIME, 0
    while tier < len(members):
        first = min(first, members[tier].start)
        tier = _next_tier(index, members, reach_of(index, members[tier]))
        last = max(last, members[tier - 1].start)
    return first, last


@step
def is_open(last: Any) -> Any:
    return last > OPEN // 2


@step
def reach_of(index: Index, stint: Record) -> int:
    """A round bound on `last - start`. Members come in tiers by it, so one long stint slows no search."""
    reach = index.window or MONTH
    while reach < stint.last - stint.start:
        reach *= 8
    return reach


@step
def rank_of(index: Index, members: Array, reach: int, start: int) -> int:
    """How many members sort before this reach and start."""
    low, high = 0, len(members)
    while low < high:
        middle = (low + high) >> 1
        theirs = reach_of(index, members[middle])
        if theirs < reach or (theirs == reach and members[middle].start < start):
            low = middle + 1
        else:
            high = middle
    return low


@step
def _next_tier(index: Index, members: Array, reach: int) -> int:
    return (
        len(members) if reach_of(index, members[-1]) == reach else rank_of(index, members, reach + 1, NO_TIME)
    )


@step
def departed_by(index: Index, affiliation: int, time: int) -> int:
    """How many stints at the affiliation had their last event before `time`."""
    departures = items_of(index.departures, affiliation)
    low, high = 0, len(departures)
    while low < high:
        middle = (low + high) >> 1
        if departures[middle].last < time:
            low = middle + 1
        else:
            high = middle
    return low
