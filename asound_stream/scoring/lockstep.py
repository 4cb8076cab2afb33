"""The `lockstep` model: the less active entity copies each stint from the other, or else draws by popularity.

It is MixedPairs (Friedland 2016, section 4.2) with a correction for each entity's degree.
"""

import math

import numpy as np

from asound_stream.index.jit import Array, step
from asound_stream.index.lists import items_of
from asound_stream.index.stints import FOR_EVER, Index, crowd_of, degree_of, is_at, seek

COPY_RATES = (0.2, 0.35, 0.5, 0.7, 0.9)
CHOICE_OF_RATE = math.log(len(COPY_RATES))  # the price of picking the rate that fits best
OWN_ALLOWANCE = 20.0  # keeps entities with little evidence from looking close
GRAIN = 2.0**26  # weights are multiples of 1 / GRAIN, so their sum is exact in any order

# The positions of a shared stint in the two histories, and the larger of the two crowds.
MATCH = np.dtype([("fewer", "i4"), ("more", "i4"), ("crowd", "i4")])


@step
def weight(rate: float, stints: int, most: int, crowd: int) -> float:
    """What sharing a stint adds to the log ratio, over not sharing it."""
    exact = math.log(1 + rate / (1 - rate) * stints / (float(most) * max(crowd, 2)))
    return np.rint(exact * GRAIN) / GRAIN


@step
def best_fit(matches: Array, stints: int, fewest: int, most: int) -> tuple[float, float]:
    """The largest log likelihood ratio over the copy rates, and its rate, for degrees `fewest` <= `most`."""
    best, best_rate = -math.inf, 0.0
    for rate in COPY_RATES:
        shared = 0.0
        for match in matches:
            shared += weight(rate, stints, most, match.crowd)
        ratio = shared + fewest * math.log(1 - rate)
        if ratio > best:
            best, best_rate = ratio, rate
    return best, best_rate


@step
def by_degree(index: Index, a: int, b: int) -> tuple[int, int]:
    return (a, b) if degree_of(index, a) <= degree_of(index, b) else (b, a)


@step
def match_stints(index: Index, fewer: int, more: int, matches: Array) -> tuple[int, bool]:
    """Pair off overlapping stints one to one, earliest first.

    Returns how many there are, and whether they fall on two occasions more than a window apart.
    """
    ours, theirs = items_of(index.histories, fewer), items_of(index.histories, more)
    count = position = earliest = latest = 0
    for i in range(len(ours)):
        stint = ours[i]
        position = max(position, seek(index, more, stint.affiliation, stint.start))
        if is_at(index, more, position, stint.affiliation, stint.last):
            match, met = matches[count], max(stint.start, theirs[position].start)
            match.fewer, match.more = i, position
            match.crowd = max(crowd_of(index, stint), crowd_of(index, theirs[position]))
            earliest, latest = (min(earliest, met), max(latest, met)) if count else (met, met)
            count += 1
            position += 1
    return count, index.window == FOR_EVER or latest - earliest > index.window


@step
def pair_ratio(index: Index, a: int, b: int, matches: Array) -> tuple[float, float, int]:
    """The pair's log likelihood ratio, the copy rate behind it, and how many of `matches` it wrote."""
    fewer, more = by_degree(index, a, b)
    count, recurs = match_stints(index, fewer, more, matches)
    fit, rate = best_fit(
        matches[:count], index.totals[0].stints, degree_of(index, fewer), degree_of(index, more)
    )
    ratio = fit - CHOICE_OF_RATE
    # One post can carry a URL, its domain and five hashtags, so one occasion is never evidence.
    return ratio if recurs else min(ratio, 0.0), rate, count


@step
def own_ratio(index: Index, entity: int, matches: Array) -> float:
    """The most evidence that an entity can give: its fit to an exact copy of itself."""
    history = items_of(index.histories, entity)
    for i in range(len(history)):
        matches[i].crowd = crowd_of(index, history[i])
    return max(best_fit(matches[: len(history)], index.totals[0].stints, len(history), len(history))[0], 0.0)


@step
def closeness(ratio: float, own_a: float, own_b: float) -> float:
    """0 for no evidence, and without limit as the ratio nears all that the two could give."""
    share = ratio / attainable(own_a, own_b)
    return -math.log(1 - min(share, 0.999)) if share > 0 else 0.0


@step
def attainable(own_a: float, own_b: float) -> float:
    return math.sqrt(own_a * own_b) + OWN_ALLOWANCE
