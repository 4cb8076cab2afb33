"""The stint index: each entity's history, and each affiliation's members.

A stint runs from `start` to one window after `last`, ends included. With no window it lasts for ever.
"""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step
from asound_stream.index.lists import Lists, insert, items_of, remove
from asound_stream.index.memory import grown

FOR_EVER = -1  # the window, when there is none
NO_TIME = np.iinfo(np.int64).min
END_OF_TIME = 2**62
_EVENTS = [("start", "i8"), ("last", "i8"), ("first_sequence", "i8"), ("last_sequence", "i8")]
ROW = np.dtype([("entity", "i4"), ("affiliation", "i4"), *_EVENTS])
STINT = np.dtype([("affiliation", "i4"), ("crowd", "i4"), *_EVENTS])  # `crowd` is as last counted
MEMBER = np.dtype([("start", "i8"), ("last", "i8"), ("entity", "i4")])
DEPARTURE = np.dtype([("last", "i8")])
TOTALS = np.dtype([("stints", "i8"), ("entities", "i8"), ("merges", "i8"), ("counted", "?")])


class Index(NamedTuple):
    histories: Lists  # an entity's stints, by affiliation and then time
    members: Lists  # an affiliation's stints, by `_reach` and then start; with no window, as they came
    departures: Lists  # an affiliation's `last` times in order, so that a crowd is counted by rank
    stirred: Array  # how far before the end of time each affiliation has changed since crowds were counted
    totals: Array  # one record; `counted` says that every stint's `crowd` is up to date
    window: int

    @classmethod
    def empty(cls, window: int | None) -> "Index":
        lists = Lists.of(STINT), Lists.of(MEMBER), Lists.of(DEPARTURE)
        return cls(*lists, np.zeros(0, np.int64), np.zeros(1, TOTALS), FOR_EVER if window is None else window)

    def with_room(self, rows: Array, entity_count: int, affiliation_count: int) -> "Index":
        entities, affiliations = rows["entity"].copy(), rows["affiliation"].copy()
        departing = affiliations[: 0 if self.window == FOR_EVER else None]
        return Index(
            self.histories.with_room(entities, entity_count),
            self.members.with_room(affiliations, affiliation_count),
            self.departures.with_room(departing, affiliation_count),
            grown(self.stirred, affiliation_count),
            self.totals,
            self.window,
        )

    def copy(self) -> "Index":
        lists = self.histories.copy(), self.members.copy(), self.departures.copy()
        return Index(*lists, self.stirred.copy(), self.totals.copy(), self.window)

    def rows(self) -> Array:
        """One row for each stint, in an order that is quick to add to an empty index."""
        stints, entities = self.histories.flattened()
        stints["crowd"] = stints["affiliation"]
        rows = stints.view(ROW)  # the same layout, but for the first two fields
        rows["entity"] = entities
        return rows.take(np.argsort(rows["first_sequence" if self.window == FOR_EVER else "start"]))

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
def add(index: Index, row: Record) -> bool:
    """Start, extend or bridge stints. False for a repeat, which changes no score."""
    position = seek(index, row.entity, row.affiliation, row.start)
    start, last, first_sequence, crowd, absorbed = row.start, row.last, row.first_sequence, 0, 0
    while is_at(index, row.entity, position, row.affiliation, row.last):
        stint = items_of(index.histories, row.entity)[position]
        if index.window == FOR_EVER or (stint.start <= row.start and row.last <= stint.last):
            if row.last > stint.last:  # retention goes by when a stint was last seen
                stint.last, stint.last_sequence = row.last, row.last_sequence
            return False
        start, last = min(start, stint.start), max(last, stint.last)
        first_sequence, crowd = min(first_sequence, stint.first_sequence), stint.crowd
        _withdraw(index, row.entity, position)
        absorbed += 1

    stint = insert(index.histories, row.entity, position)
    stint.affiliation, stint.start, stint.last, stint.crowd = row.affiliation, start, last, crowd
    stint.first_sequence, stint.last_sequence = first_sequence, row.last_sequence
    _enrol(index, row.entity, stint)
    index.totals[0].merges += absorbed > 1
    return True


@kernel
def add_all(index: Index, rows: Array) -> None:
    """Add rows without scoring. A new stint's `crowd` is the one that it found on arrival."""
    for row in rows:
        if add(index, row):
            position = seek(index, row.entity, row.affiliation, row.start)
            stint = items_of(index.histories, row.entity)[position]
            stint.crowd = stint.crowd or count_present(index, stint)


@kernel
def erase(index: Index, entity: int) -> None:
    for position in range(degree_of(index, entity) - 1, -1, -1):
        _withdraw(index, entity, position)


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
    members = items_of(index.members, stint.affiliation)
    if index.window == FOR_EVER or len(members) == 1:
        return len(members)
    begun = tier = 0
    while tier < len(members):
        reach = _reach(index, members[tier])
        begun += _rank(index, members, reach, stint.last + index.window + 1) - tier
        tier = _next_tier(index, members, reach)
    return begun - _departed(index, stint.affiliation, stint.start - index.window)


@step
def list_present(index: Index, stint: Record, entities: Array) -> int:
    """Write the entity of each stint that overlaps this stint or row, and return how many there are."""
    members = items_of(index.members, stint.affiliation)
    if index.window == FOR_EVER:
        for position in range(len(members)):
            entities[position] = members[position].entity
        return len(members)
    since, until = stint.start - index.window, stint.last + index.window
    count = tier = 0
    while tier < len(members):
        reach = _reach(index, members[tier])
        next_tier = _next_tier(index, members, reach)
        for member in members[_rank(index, members, reach, since - reach) : next_tier]:
            if member.start > until:
                break
            entities[count] = member.entity
            count += member.last >= since
        tier = next_tier
    return count


@step
def _enrol(index: Index, entity: int, stint: Record) -> None:
    members = items_of(index.members, stint.affiliation)
    position = len(members)
    if index.window != FOR_EVER:
        position = _rank(index, members, _reach(index, stint), stint.start + 1)
        departure = _departed(index, stint.affiliation, stint.last + 1)
        insert(index.departures, stint.affiliation, departure).last = stint.last
    member = insert(index.members, stint.affiliation, position)
    member.start, member.last, member.entity = stint.start, stint.last, entity
    index.totals[0].stints += 1
    index.totals[0].entities += degree_of(index, entity) == 1
    _stir(index, stint)


@step
def _withdraw(index: Index, entity: int, position: int) -> None:
    stint = items_of(index.histories, entity)[position]
    members = items_of(index.members, stint.affiliation)
    after = len(members)
    if index.window != FOR_EVER:
        after = _rank(index, members, _reach(index, stint), stint.start + 1)
        remove(index.departures, stint.affiliation, _departed(index, stint.affiliation, stint.last + 1) - 1)
    while members[after - 1].entity != entity:
        after -= 1
    remove(index.members, stint.affiliation, after - 1)
    _stir(index, stint)
    remove(index.histories, entity, position)
    index.totals[0].stints -= 1
    index.totals[0].entities -= degree_of(index, entity) == 0


@step
def _stir(index: Index, stint: Record) -> None:
    index.totals[0].counted = False
    if index.window != FOR_EVER:
        index.stirred[stint.affiliation] = max(index.stirred[stint.affiliation], END_OF_TIME - stint.start)


@step
def _reach(index: Index, stint: Record) -> int:
    """A round bound on `last - start`. Members come in tiers by it, so one long stint slows no search."""
    reach = max(index.window, 1)
    while reach < stint.last - stint.start:
        reach *= 8
    return reach


@step
def _rank(index: Index, members: Array, reach: int, start: int) -> int:
    """How many members sort before this reach and start."""
    low, high = 0, len(members)
    while low < high:
        middle = (low + high) >> 1
        theirs = _reach(index, members[middle])
        if theirs < reach or (theirs == reach and members[middle].start < start):
            low = middle + 1
        else:
            high = middle
    return low


@step
def _next_tier(index: Index, members: Array, reach: int) -> int:
    return len(members) if _reach(index, members[-1]) == reach else _rank(index, members, reach + 1, NO_TIME)


@step
def _departed(index: Index, affiliation: int, time: int) -> int:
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
