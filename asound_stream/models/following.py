"""What one shared job adds under `career`, which leaves the pair out of the counts and uses the dates."""

import math

from asound_stream.index.jit import step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, size_of
from asound_stream.models.transitions import (
    DAY,
    Period,
    always,
    count_joining,
    count_movers,
    count_there,
    list_people,
    was_there,
)
from asound_stream.scoring.scratch import Scratch

FOLLOWS = 0.5  # a tied entity shares this much of its career
TOGETHER = 90 * DAY  # starts this close are joining together
JOINS_TOGETHER = 0.8  # a tied pair does, at this share of the jobs that it shares
BY_CHANCE_TOGETHER, BY_CHANCE_APART = 0.15, 0.5  # of two colleagues who go to the same next job
UNSEEN_PATH = 0.1  # imagined movers, because a small office's usual paths may not have shown yet
UNSEEN_PURCHASE = 0.2  # the chance of a purchase when only the pair was there to be bought
TRIBE_MATES = 4  # up to this many others can move with a pair without making the move ordinary


@step
def following_ratio(index: Index, a: int, b: int, i: int, exactly: bool, scratch: Scratch) -> float:
    """The log ratio for shared job `i`: the chance that a tie brought them there, over that of all else.

    If not `exactly`, a quick figure that is never lower.
    """
    job, before = scratch.matches[i], scratch.matches[max(i - 1, 0)]
    ours, theirs = items_of(index.histories, a), items_of(index.histories, b)
    together = abs(ours[job.position_a].start - theirs[job.position_b].start) <= TOGETHER
    intake = Period(wide(job.affiliation), job.start - TOGETHER, job.start + TOGETHER)
    company = count_joining(index, intake) if together else job.crowd
    chance = max(len(ours), len(theirs)) * (company - 1) / index.totals[0].stints
    if i and exactly:
        movers = 0
        if together:
            left = min(ours[before.position_a].last, theirs[before.position_b].last, job.start)
            office = Period(wide(before.affiliation), left - 2 * TOGETHER, left)
            for entity in scratch.listed[: list_people(index, intake, True, scratch)]:
                movers += entity != a and entity != b and was_there(index, wide(entity), office)
            colleagues = count_there(index, Period(office.affiliation, left, left)) - 2
            chance += _chance_of_moving_along(movers, colleagues)
        others = (
            count_movers(index, always(before.affiliation), always(job.affiliation), False, scratch)
            - 2
            - movers
        )
        usual = (others + UNSEEN_PATH) / (size_of(index, before.affiliation) - 1)
        chance += usual * (BY_CHANCE_TOGETHER if together else BY_CHANCE_APART)
    return math.log(
        1 - FOLLOWS + FOLLOWS * (JOINS_TOGETHER if together else 1 - JOINS_TOGETHER) / min(chance, 1.0)
    )


@step
def _chance_of_moving_along(movers: int, colleagues: int) -> float:
    """How likely anyone in the office was to make this move, given that `movers` of the others made it."""
    stayers = max(colleagues - movers, 0)
    if stayers <= movers / 4:  # it was bought whole
        return (movers + UNSEEN_PURCHASE) / (movers + 1)
    return max(movers - TRIBE_MATES, 0) / (movers + stayers)
