"""Searches of the whole population that never build all pairs, and never miss one."""

import math

import numpy as np

from asound_stream.index.jit import Array, kernel, step
from asound_stream.scoring.bounds import ceiling, quick_ceiling
from asound_stream.scoring.calibration import Calibration, calibrate, choose_sample, least_ratio, log_odds
from asound_stream.scoring.firing import Eligible, is_eligible
from asound_stream.scoring.lockstep import attainable, closeness, pair_ratio
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.scan import scan, take_tally
from asound_stream.scoring.scratch import Scratch, spread

STEPS = 1000  # best matches are read to a thousandth, so that a crowd of equals needs few exact scores


def candidates(
    outlook: Outlook, eligible: Eligible, entities: Array, bar: float, enough: int, scratch: Scratch
) -> tuple[Array, Array]:
    """Pairs whose log odds may reach `bar` during the outlook, each found from its less active entity.

    Stops once it has `enough`, and returns also the entities that it did not come to.
    """
    pairs = np.empty((enough + len(outlook.profiles), 2), np.int32)
    done, count = _candidates(outlook, eligible, entities, bar, enough, pairs, scratch)
    return pairs[:count].copy(), entities[done:]


def recalibrate(outlook: Outlook, digests: Array) -> Calibration:
    degrees = outlook.index.degrees
    sample = choose_sample(degrees, digests)
    partners, best = sample.copy(), np.zeros(len(sample))

    def search(places: Array, scratch: Scratch) -> None:
        _best_matches(outlook, digests, sample, places, partners, best, scratch)

    spread(outlook.index, np.arange(len(sample)), search)
    return calibrate(sample, partners, degrees[sample], best)


@kernel
def _candidates(
    outlook: Outlook,
    eligible: Eligible,
    entities: Array,
    bar: float,
    enough: int,
    pairs: Array,
    scratch: Scratch,
) -> tuple[int, int]:
    floor, found = least_ratio(bar, outlook.entities), 0
    for done in range(len(entities)):
        if found >= enough:
            return done, found
        a = entities[done]
        ours = outlook.profiles[a]
        met = scan(outlook.index, a, max(np.int64(ours.low), 1), np.int64(ours.low), floor, scratch)
        for partner in scratch.partners[:met]:
            b = np.int64(partner)
            theirs = outlook.profiles[b]
            count, heft = take_tally(scratch, b)
            if (
                (ours.low, a) < (theirs.low, b)
                and (ours.wanted or theirs.wanted)
                and _highest_log_odds(outlook, a, b, count, heft) >= bar
                and is_eligible(eligible, a, b)
            ):
                pairs[found, 0], pairs[found, 1] = a, b
                found += 1
    return len(entities), found


@step
def _highest_ratio(outlook: Outlook, a: int, b: int, count: float, heft: float) -> float:
    ours, theirs = np.int64(outlook.profiles[a].low), np.int64(outlook.profiles[b].low)
    return ceiling(count, heft, min(ours, theirs), max(ours, 1) / max(ours, theirs, 1))


@step
def _highest_log_odds(outlook: Outlook, a: int, b: int, count: float, heft: float) -> float:
    """Safe because log odds rise with the ratio, and fall as anything in a profile rises."""
    ours, theirs = outlook.profiles[a], outlook.profiles[b]
    ratio = _highest_ratio(outlook, a, b, count, heft)
    close = closeness(ratio, ours.own, theirs.own)
    surprise = max(close - ours.location, 0) / ours.scale + max(close - theirs.location, 0) / theirs.scale
    return log_odds(ratio, close, surprise / 2, outlook.entities)


@kernel
def _best_matches(
    outlook: Outlook,
    digests: Array,
    sample: Array,
    places: Array,
    partners: Array,
    best: Array,
    scratch: Scratch,
) -> None:
    for place in places:
        partners[place], steps = _best_match(outlook, digests, sample[place], scratch)
        best[place] = steps / STEPS


@step
def _best_match(outlook: Outlook, digests: Array, a: int, scratch: Scratch) -> tuple[int, int]:
    """The closest partner, of equals the one with the lowest digest, and their closeness in steps."""
    ours = outlook.profiles[a]
    champion, record, record_share = a, 0, 0.0
    for partner in scratch.partners[: scan(outlook.index, a, np.int64(ours.low), np.int64(0), 1e-9, scratch)]:
        b = np.int64(partner)
        theirs = outlook.profiles[b]
        count, heft = take_tally(scratch, b)
        if quick_ceiling(count, heft, np.int64(min(ours.low, theirs.low))) < record_share * attainable(
            ours.own, theirs.own
        ):
            continue
        needed = record if record and digests[b] < digests[champion] else record + 1
        if closeness(_highest_ratio(outlook, a, b, count, heft), ours.own, theirs.own) * STEPS < needed:
            continue
        steps = int(
            closeness(pair_ratio(outlook.index, a, b, scratch.matches)[0], ours.own, theirs.own) * STEPS
        )
        if steps >= needed:
            champion, record, record_share = b, steps, 1 - math.exp(-steps / STEPS)
    return champion, record
