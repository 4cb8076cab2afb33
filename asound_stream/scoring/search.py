"""Searches of the whole population that never build all pairs, and never miss one."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.scoring.calibration import attainable, closeness_of, least_ratio, log_odds
from asound_stream.scoring.firing import Eligible, is_eligible
from asound_stream.scoring.model import Lead, Model
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.scan import take_lead
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.verdicts import VERDICT, own_of

STEPS = 1000  # best matches are read to a thousandth, so that a crowd of equals needs few exact scores
ANY = -1e300  # below every ratio, and above a model's -inf for a pair that it does not rank


class Goal(NamedTuple):
    """The least ratio and log odds that a pair must be able to reach."""

    floor: float
    bar: float = ANY

    @classmethod
    def of(cls, bar: float, outlook: Outlook) -> "Goal":
        return cls(least_ratio(bar, outlook.entities), bar)


def candidates(
    model: Model,
    outlook: Outlook,
    eligible: Eligible,
    entities: Array,
    goal: Goal,
    enough: int,
    scratch: Scratch,
) -> tuple[Array, Array]:
    """Pairs that may reach the goal during the outlook, each found from its less active entity.

    Stops once it has `enough`, and returns also the entities that it did not come to.
    """
    pairs = np.empty((enough + len(outlook.profiles), 2), np.int32)
    done, count = _candidates(model, outlook, eligible, entities, goal, enough, pairs, scratch)
    return pairs[:count].copy(), entities[done:]


def best_matches(model: Model, outlook: Outlook, digests: Array, sample: Array) -> tuple[Array, Array]:
    """Each sampled entity's closest partner, or itself if it has none, and their closeness."""
    partners, steps = sample.copy(), np.zeros(len(sample))

    def search(places: Array, scratch: Scratch) -> None:
        _best_matches(model, outlook, digests, places, partners, steps, np.zeros(1, VERDICT), scratch)

    spread(outlook.after, np.arange(len(sample)), search)
    return partners, steps / STEPS


@kernel
def _candidates(
    model: Model, outlook: Outlook, eligible: Eligible, entities: Array, goal: Goal, enough: int,
    pairs: Array, scratch: Scratch,
) -> tuple[int, int]:  # fmt: skip
    found = 0
    for done in range(len(entities)):
        if found >= enough:
            return done, found
        a = entities[done]
        ours, fewest = outlook.profiles[a], wide(outlook.profiles[a].low)
        for b in scratch.partners[
            : model.scan_partners(outlook.after, a, max(fewest, 1), fewest, goal.floor, scratch)
        ]:
            theirs = outlook.profiles[b]
            lead = take_lead(scratch, a, b, ours.low, theirs.low)
            if (
                (lead.degree_a, a) < (lead.degree_b, lead.b)
                and (ours.wanted or theirs.wanted)
                and is_eligible(eligible, a, lead.b)
                and _may_reach(model, outlook, lead, goal, scratch)
            ):
                pairs[found, 0], pairs[found, 1] = a, b
                found += 1
    return len(entities), found


@step
def _may_reach(model: Model, outlook: Outlook, lead: Lead, goal: Goal, scratch: Scratch) -> bool:
    """Safe because log odds rise with the ratio, and fall as an own ratio, location or scale rises."""
    ratio = model.pair_ceiling(outlook.after, lead, scratch)
    if ratio < goal.floor or goal.bar == ANY:
        return ratio >= goal.floor
    own_a = own_of(model, outlook.after, lead.a, outlook.owns, scratch)
    closeness = closeness_of(ratio, own_a, own_of(model, outlook.after, lead.b, outlook.owns, scratch))
    surprise = 0.0
    for profile in (outlook.profiles[lead.a], outlook.profiles[lead.b]):
        surprise += max(closeness - profile.location, 0) / profile.scale / 2
    return log_odds(ratio, closeness, surprise, outlook.entities) >= goal.bar


@kernel
def _best_matches(
    model: Model, outlook: Outlook, digests: Array, places: Array, partners: Array, steps: Array,
    verdicts: Array, scratch: Scratch,
) -> None:  # fmt: skip
    for place in places:
        verdicts[0].a = partners[place]
        partners[place], steps[place] = _best_match(model, outlook, digests, verdicts[0], scratch)


@step
def _best_match(
    model: Model, outlook: Outlook, digests: Array, verdict: Record, scratch: Scratch
) -> tuple[int, int]:
    """The closest partner of `verdict.a`, of equals the lowest digest, and their closeness in steps."""
    index, a = outlook.after, verdict.a
    degree, own_a = wide(outlook.profiles[a].low), own_of(model, index, a, outlook.owns, scratch)
    champion, record, record_share = a, 0, 0.0
    for b in scratch.partners[: model.scan_partners(index, a, degree, wide(0), 1e-9, scratch)]:
        lead = take_lead(scratch, a, b, degree, outlook.profiles[b].low)
        own_b = own_of(model, index, lead.b, outlook.owns, scratch)
        least = record_share * attainable(own_a, own_b)
        if model.quick_ceiling(index, lead.shared, lead.heft, min(degree, lead.degree_b)) < least:
            continue
        needed = record if record and digests[b] < digests[champion] else record + 1
        if closeness_of(model.pair_ceiling(index, lead, scratch), own_a, own_b) * STEPS < needed:
            continue
        verdict.b = b
        model.fit_pair(index, verdict, scratch)
        steps = int(closeness_of(verdict.ratio, own_a, own_b) * STEPS)
        if steps >= needed:
            champion, record, record_share = lead.b, steps, 1 - math.exp(-steps / STEPS)
    return champion, record
