"""Who was at an affiliation, and when."""

from collections.abc import Callable

from numba import uint32

from asound_stream.index.jit import Array, Record, step, view, wide
from asound_stream.index.lists import items_of
from asound_stream.index.machine import prefetch
from asound_stream.index.stints import END_OF_TIME, FOR_EVER, Index, size_of

MONTH = 32 * 86_400_000_000
TIER = 8  # each tier reaches this many times as far as the one below
FEW = 32  # tenures that are quicker to read through than to search
LATEST = 2**31  # a guess at a place that is beyond every list's end


def _ranker(key: Callable[[Record], int]) -> Callable[[Array, int, int], int]:
    key = step(key)

    @step
    def rank(items: Array, most: int, guess: int) -> int:
        """How many of the sorted items have a key of `most` or less. It strides outward from the guess."""
        low = high = min(max(guess, 0), len(items))
        stride = 1
        while high < len(items) and key(items[uint32(high)]) <= most:
            low, high, stride = high + 1, min(high + stride, len(items)), 4 * stride
        while low and key(items[uint32(low - 1)]) > most:
            low, high, stride = max(low - stride, 0), low - 1, 4 * stride
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if key(items[uint32(middle)]) <= most else (low, middle)
        return low

    return rank


_begun = _ranker(lambda tenure: tenure.start)
_over = _ranker(lambda departure: departure.last)
_no_longer = _ranker(lambda tenure: tenure.last - tenure.start)


@step
def crowd_of(index: Index, stint: Record) -> int:
    return count_present(index, stint, wide(stint.place)) if is_stale(index, stint) else stint.crowd


@step
def is_stale(index: Index, stint: Record) -> bool:
    """A stint that was over before anything changed is not, and so is most of a history in time order."""
    if index.totals[0].counted:
        return False
    return (
        index.window == FOR_EVER
        or index.stirred[stint.affiliation] >= END_OF_TIME - stint.last - index.window
    )


@step
def recount(index: Index, entity: int) -> None:
    """Bring each `crowd` in the entity's history up to date."""
    if not index.totals[0].counted:
        for stint in items_of(index.histories, entity):
            stint.crowd = crowd_of(index, stint)


@step
def count_present(index: Index, stint: Record, guess: int) -> int:
    """How many stints overlap this stint or row, itself included. A good guess at its place saves time."""
    size = size_of(index, stint.affiliation)
    if index.window == FOR_EVER or size == 1:
        return size
    since, until = stint.start - index.window, stint.last + index.window
    return count_between(index, wide(stint.affiliation), since, until, guess)


@step
def count_between(index: Index, affiliation: int, since: int, until: int, guess: int) -> int:
    """How many stints have a moment from `since` to `until`: those begun, less those over."""
    return count_begun(index, affiliation, until, guess) - departed_by(index, affiliation, since - 1, guess)


@step
def count_begun(index: Index, affiliation: int, time: int, guess: int) -> int:
    tenures = items_of(index.tenures, affiliation)
    begun = tier = 0
    while tier < len(tenures):
        next_tier = _next_tier(tenures, reach_of(index, tenures[tier]))
        begun += _begun(tenures[tier:next_tier], time, guess - tier)
        tier = next_tier
    return begun


@step
def departed_by(index: Index, affiliation: int, time: int, guess: int) -> int:
    """How many stints at the affiliation had their last event at `time` or before."""
    return _over(items_of(index.departures, affiliation), time, guess)


@view
def present(index: Index, stint: Record, guess: int, room: Array) -> Array:
    """The entity of each stint that overlaps this stint or row. They may be written to `room`."""
    if index.window == FOR_EVER:
        return items_of(index.members, stint.affiliation)
    since, until = stint.start - index.window, stint.last + index.window
    return room[: list_between(index, wide(stint.affiliation), since, until, False, guess, room)]


@step
def list_between(
    index: Index, affiliation: int, since: int, until: int, joining: bool, guess: int, entities: Array
) -> int:
    """Write the entity of each stint with a moment or, if `joining`, its start from `since` to `until`."""
    tenures = items_of(index.tenures, affiliation)
    count = tier = 0
    while tier < len(tenures):
        first, end, next_tier = 0, len(tenures), len(tenures)
        if len(tenures) > FEW:
            reach = reach_of(index, tenures[tier])
            next_tier, earliest = _next_tier(tenures, reach), since if joining else since - reach
            first = tier + _begun(tenures[tier:next_tier], earliest - 1, guess - tier)
            end = tier + _begun(tenures[tier:next_tier], until, guess - tier)
        for tenure in tenures[first:end]:
            entities[uint32(count)] = tenure.entity
            count += (tenure.start <= until) & ((tenure.start if joining else tenure.last) >= since)
        tier = next_tier
    return count


@step
def first_and_last_start(index: Index, affiliation: int) -> tuple[int, int]:
    tenures = items_of(index.tenures, affiliation)
    first, last, tier = END_OF_TIME, -END_OF_TIME, 0
    while tier < len(tenures):
        first = min(first, tenures[tier].start)
        tier = _next_tier(tenures, reach_of(index, tenures[tier]))
        last = max(last, tenures[tier - 1].start)
    return first, last


@step
def place_of(index: Index, stint: Record) -> int:
    """The place among the affiliation's tenures after all that sort level with this stint."""
    tenures, reach = items_of(index.tenures, stint.affiliation), reach_of(index, stint)
    end = _next_tier(tenures, reach)
    if not end or tenures[end - 1].start <= stint.start:
        return end
    lower = reach // TIER if reach > (index.window or MONTH) else 0
    tier = _next_tier(tenures, lower) if reach else 0
    return tier + _begun(tenures[tier:end], stint.start, wide(LATEST))


@step
def reach_of(index: Index, stint: Record) -> int:
    """A round bound on `last - start`. Tenures come in tiers by it, so one long stint slows no search."""
    reach = 0
    while reach < stint.last - stint.start:
        reach = TIER * reach or index.window or MONTH
    return reach


@step
def _next_tier(tenures: Array, reach: int) -> int:
    return _no_longer(tenures, reach, wide(LATEST))


@step
def expect_head(index: Index, affiliation: int) -> None:
    """Prefetch where the affiliation's list is, a while before `expect_present` prefetches the list."""
    prefetch(index.members.heads if index.window == FOR_EVER else index.tenures.heads, affiliation)


@step
def expect_count(index: Index, soon: Record, later: Record) -> None:
    expect_head(index, later.affiliation)
    if index.window != FOR_EVER:
        prefetch(index.departures.heads, later.affiliation)
        expect_present(index, soon)
        prefetch(index.departures.pool, index.departures.heads[soon.affiliation].first + soon.place)


@step
def expect_present(index: Index, stint: Record) -> None:
    if index.window == FOR_EVER:
        first = index.members.heads[stint.affiliation].first
        for line in range(4):
            prefetch(index.members.pool, first + 16 * line)
    else:
        head = index.tenures.heads[stint.affiliation]
        for place in (0, head.length - 1, stint.place - 3, stint.place + 0, stint.place + 3):
            prefetch(index.tenures.pool, head.first + place)
