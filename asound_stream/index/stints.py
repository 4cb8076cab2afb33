"""The stint index: each entity's history, and each affiliation's members.

A stint runs from `start` to one window after `last`, ends included. With no window it lasts for ever.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asound_stream.index.jit import Array, step
from asound_stream.index.lists import Lists, items_of
from asound_stream.index.memory import grown
from asound_stream.index.threads import side_by_side

# What a stint stands for. A measured one is a feature: the bits of its value are in `start`.
SIGHTED, DATED, MEASURED = range(3)
OPEN = 2**60  # a dated stint with no end yet has `last` at OPEN + the start that left it open
FOR_EVER = -1  # the window, when there is none
NO_TIME = np.iinfo(np.int64).min
END_OF_TIME = 2**62
_EVENTS = [("start", "i8"), ("last", "i8"), ("first_sequence", "i8"), ("last_sequence", "i8")]
ROW = np.dtype([("entity", "i4"), ("affiliation", "i4"), *_EVENTS])
# `crowd` is as last counted. `place` is where it entered its affiliation's tenures, and so is only a guess.
STINT = np.dtype([("affiliation", "i4"), ("crowd", "i4"), ("place", "i4"), *_EVENTS])
MEMBER = np.dtype("i4")
TENURE = np.dtype([("start", "i8"), ("last", "i8"), ("entity", "i4")])
DEPARTURE = np.dtype([("last", "i8")])
TOTALS = np.dtype([("stints", "i8"), ("entities", "i8"), ("shrinkings", "i8"), ("counted", "?")])


class Index(NamedTuple):
    histories: Lists  # an entity's stints, by affiliation and then time
    members: Lists  # with no window: an affiliation's entities, as they came
    tenures: Lists  # with one: an affiliation's stints, by `reach_of` and then start
    departures: Lists  # an affiliation's `last` times in order, so that a crowd is counted by rank
    stirred: Array  # how far before the end of time each affiliation has changed since crowds were counted
    totals: Array  # one record; `counted` says that every stint's `crowd` is up to date
    window: int
    layout: int

    @classmethod
    def empty(cls, layout: int, window: int | None = None) -> "Index":
        window = 0 if layout == DATED else FOR_EVER if window is None else window
        lists = Lists.of(STINT), Lists.of(MEMBER), Lists.of(TENURE), Lists.of(DEPARTURE)
        return cls(*lists, np.zeros(0, np.int64), np.zeros(1, TOTALS), window, layout)

    def with_room(self, rows: Array, entity_count: int, affiliation_count: int) -> "Index":
        entities, affiliations = rows["entity"].copy(), rows["affiliation"].copy()
        histories, members, tenures, departures, stirred = self[:5]
        grow_histories = partial(histories.with_room, entities, entity_count)
        if self.window == FOR_EVER:
            joining = affiliations[: 0 if self.layout == MEASURED else None]
            histories, members = side_by_side(
                len(rows), grow_histories, partial(members.with_room, joining, affiliation_count)
            )
        else:
            histories, tenures, departures = side_by_side(
                len(rows),
                grow_histories,
                partial(tenures.with_room, affiliations, affiliation_count),
                partial(departures.with_room, affiliations, affiliation_count),
            )
            stirred = grown(stirred, affiliation_count)
        return Index(histories, members, tenures, departures, stirred, self.totals, self.window, self.layout)

    def rows(self) -> Array:
        """One row for each stint, in an order that is quick to add to an empty index."""
        stints, entities = self.histories.flattened()
        rows = np.empty(len(stints), ROW)
        for field in ROW.names or ():
            rows[field] = entities if field == "entity" else stints[field]
        return rows.take(
            np.argsort(rows["last_sequence" if self.window == FOR_EVER else "start"], kind="stable")
        )

    @property
    def degrees(self) -> Array:
        return self.histories.heads["length"]

    @property
    def sizes(self) -> Array:
        """How many stints each affiliation has."""
        return (self.members if self.window == FOR_EVER else self.tenures).heads["length"]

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
def size_of(index: Index, affiliation: int) -> int:
    return (index.members.heads if index.window == FOR_EVER else index.tenures.heads)[affiliation].length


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
def is_open(last: Any) -> Any:
    return last > OPEN // 2
