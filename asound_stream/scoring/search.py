"""The search of the whole population, which never builds all pairs and never misses one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.machine import prefetch
from asound_stream.index.memory import zeros
from asound_stream.scoring.calibration import (
    Norm,
    Norms,
    attainable,
    least_ratio,
    least_share,
    norm_at,
    price_of_looking,
)
from asound_stream.scoring.credit import holds_up
from asound_stream.scoring.firing import Eligible, is_eligible
from asound_stream.scoring.model import Model, Probe
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.scratch import Scratch


class Goal(NamedTuple):
    """The least ratio and log odds that a pair must be able to reach."""

    floor: float
    bar: float
    price: float
    norms: Norms
    least_from: Norms  # with `least_until`, it bounds the norms over a range of degrees
    least_until: Norms

    @classmethod
    def of(cls, bar: float, norms: Norms, entities: int) -> "Goal":
        return cls(
            least_ratio(bar, entities),
            bar,
            price_of_looking(entities),
            norms,
            norms.least_from(),
            norms.least_until(),
        )


def candidates(
    model: Model, outlook: Outlook, eligible: Eligible, stages: Array, goal: Goal, enough: int,
    scratch: Scratch,
) -> tuple[Array, Array]:  # fmt: skip
    """Pairs that may reach the goal during the outlook, each found from its less active entity.

    Stops once it has `enough`, and returns also the stages that it did not come to.
    """
    pairs = zeros(2 * (enough + len(outlook.profiles)), np.int32, sparse=True).reshape(-1, 2)
    done, count = _candidates(model, outlook, eligible, stages, goal, enough, pairs, scratch)
    return pairs[:count].copy(), stages[done:]


def all_candidates(
    model: Model, outlook: Outlook, eligible: Eligible, stages: Array, goal: Goal, scratch: Scratch
) -> Iterator[Array]:
    """The same, a few at a time."""
    while len(stages):
        pairs, stages = candidates(model, outlook, eligible, stages, goal, 4096, scratch)
        yield pairs


@kernel
def _candidates(
    model: Model, outlook: Outlook, eligible: Eligible, stages: Array, goal: Goal, enough: int,
    pairs: Array, scratch: Scratch,
) -> tuple[int, int]:  # fmt: skip
    found = 0
    for done in range(len(stages)):
        if found >= enough:
            return done, found
        stage = stages[done]
        a, fewest = stage.entity, wide(stage.low)
        norm = _least_norm(goal, fewest, wide(stage.high))
        # The partner is the more active, so what holds for all who are at least as active holds for it.
        floor = _floor(goal, stage.own, norm, outlook.least_owns[fewest], norm_at(goal.least_from, fewest))
        probe = Probe(a, fewest, fewest, floor, stage.until)
        leads = scratch.leads[: model.scan_partners(outlook.after, probe, scratch)]
        for lead in leads:
            prefetch(outlook.profiles, lead.partner)
            prefetch(outlook.after.histories.heads, lead.partner)
        for lead in leads:
            b = wide(lead.partner)
            if (
                (fewest, a) < (wide(outlook.profiles[b].high), b)
                and _may_reach(model, outlook, goal, probe, lead, stage.own, norm, scratch)
                and is_eligible(eligible, a, b)
            ):
                pairs[found, 0], pairs[found, 1] = a, b
                found += 1
    return len(stages), found


@step
def _may_reach(
    model: Model, outlook: Outlook, goal: Goal, probe: Probe, lead: Record, own: float, norm: Norm,
    scratch: Scratch,
) -> bool:  # fmt: skip
    theirs = outlook.profiles[lead.partner]
    degree = max(wide(theirs.low), probe.fewest)
    their_own = max(theirs.own, outlook.least_owns[degree])
    floor = _floor(goal, own, norm, their_own, _least_norm(goal, degree, wide(theirs.high)))
    return (
        model.quick_ceiling(outlook.after, wide(lead.shared), lead.heft, probe.fewest) >= floor
        and holds_up(model, outlook.after, probe, lead, floor, scratch)
        and model.pair_ceiling(outlook.after, probe, lead, degree) >= floor
    )


@step
def _floor(goal: Goal, own_a: float, norm_a: Norm, own_b: float, norm_b: Norm) -> float:
    """Safe because log odds rise with the ratio, and fall as an own ratio, location or scale rises."""
    return max(goal.floor, least_share(goal.bar, goal.price, norm_a, norm_b) * attainable(own_a, own_b))


@step
def _least_norm(goal: Goal, low: int, high: int) -> Norm:
    """At most the location and the scale of each degree from `low` to `high`."""
    if low == high:
        return norm_at(goal.norms, low)
    above, below = norm_at(goal.least_from, low), norm_at(goal.least_until, high)
    return max(above[0], below[0]), max(above[1], below[1])
