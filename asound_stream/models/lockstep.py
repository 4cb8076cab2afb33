"""`lockstep`: the less active entity copies each stint from the other, or else draws by popularity.

It is MixedPairs (section 4.2) with a correction for each entity's degree.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import adopt_crowds, count_crowds
from asound_stream.index.crowds import crowd_of
from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.matching import match_stints
from asound_stream.index.stints import FOR_EVER, Index, degree_of
from asound_stream.scoring.family import Family, Term
from asound_stream.scoring.model import ROUNDING, Model, Probe, rounded
from asound_stream.scoring.outlook import Outlook, whole_stages
from asound_stream.scoring.rehearsal import Rehearsal
from asound_stream.scoring.scan import prefix_scan
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.settings import format_duration

COPY_RATES = (0.2, 0.35, 0.5, 0.7, 0.9)
FALLING_RATES = COPY_RATES[::-1]
CHOICE_OF_RATE = math.log(len(COPY_RATES))  # the price of picking the rate that fits best

# A stint's heft is its weight at the lowest rate. At another its weight is ln(1 + k (exp(heft) - 1)),
# where k is that rate's odds over the lowest rate's. For each rate: k, ln k, and a mismatch's cost.
ODDS = [rate / (1 - rate) for rate in COPY_RATES]
RATES = tuple((odds / ODDS[0], math.log(odds / ODDS[0]), -math.log1p(odds)) for odds in ODDS)


@step
def gain(rate: float, stints: int, most: int, crowd: int) -> float:
    """What sharing a stint adds to the log ratio, over not sharing it."""
    return rounded(math.log(1 + rate / (1 - rate) * stints / (float(most) * max(crowd, 2))))


@step
def best_fit(matches: Array, stints: int, fewest: int, most: int) -> tuple[float, float]:
    """The largest log likelihood ratio over the copy rates, and its rate, for degrees `fewest` <= `most`."""
    best, best_rate = -math.inf, 0.0
    for rate in FALLING_RATES:
        gains = 0.0
        for match in matches:
            gains += gain(rate, stints, most, match.crowd)
        ratio = gains + fewest * math.log(1 - rate)
        if ratio < best:  # it is concave in the rate
            break
        best, best_rate = ratio, rate
    return best, best_rate


@step
def fit_to_a_copy(index: Index, entity: int, scratch: Scratch) -> float:
    history = items_of(index.histories, entity)
    for i in range(len(history)):
        scratch.matches[i].crowd = crowd_of(index, history[i])
    return max(
        best_fit(scratch.matches[: len(history)], index.totals[0].stints, len(history), len(history))[0], 0.0
    )


@step
def is_one_occasion(index: Index, matches: Array) -> bool:
    """One post can carry a URL, its domain and five hashtags, so one occasion is never evidence."""
    earliest = latest = matches[0]["start"] if len(matches) else 0
    for match in matches:
        earliest, latest = min(earliest, match["start"]), max(latest, match["start"])
    return index.window != FOR_EVER and latest - earliest <= index.window


class Lockstep(NamedTuple):
    windowed: bool

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        verdict.shared = match_stints(index, verdict.a, verdict.b, scratch.matches)
        matches, stints = scratch.matches[: verdict.shared], index.totals[0].stints
        degrees = degree_of(index, verdict.a), degree_of(index, verdict.b)
        ratio, rate = best_fit(matches, stints, min(degrees), max(degrees))
        for match in matches:
            match.weight = gain(rate, stints, max(degrees), match.crowd) + math.log(1 - rate)
        ratio -= CHOICE_OF_RATE
        verdict.ratio = min(ratio, 0.0) if is_one_occasion(index, matches) else ratio

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        return fit_to_a_copy(index, entity, scratch)

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        return prefix_scan(self, index, probe, scratch)

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        return gain(COPY_RATES[0], index.totals[0].stints, max(degree, 1), stint.crowd) + ROUNDING

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        """Safe because ln(1 + k y) <= ln k + ln(1 + y), and neither degree is below the number shared.

        At the higher rates one more shared stint only raises this, so `shared` may be too high.
        """
        best = heft + fewest * RATES[0][2]
        for _, log_k, mismatch in RATES[1:]:
            best = max(best, heft + shared * log_k + max(shared, fewest) * mismatch)
        return min(best - CHOICE_OF_RATE, 0.0) if self.windowed and shared < 2 else best - CHOICE_OF_RATE

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        """A busier partner dilutes each weight. Where that leaves it concave in heft, equal hefts are best
        (Jensen's inequality); where convex, it lies under its chord up to the greatest possible heft.
        """
        fewest, dilution = min(probe.degree, degree), max(probe.degree, 1) / max(probe.degree, degree, 1)
        greatest = (
            min(lead.heft, gain(COPY_RATES[0], index.totals[0].stints, max(probe.degree, 1), 2)) + ROUNDING
        )
        typical, best = math.exp(lead.heft / lead.shared) - 1, -math.inf
        for k, _, mismatch in RATES:
            if k * dilution >= 1:
                gains = lead.shared * math.log(1 + k * dilution * typical)
            else:
                gains = lead.heft / greatest * math.log(1 + k * dilution * (math.exp(greatest) - 1))
            best = max(best, gains + lead.shared * ROUNDING + fewest * mismatch)
        return min(best - CHOICE_OF_RATE, self.quick_ceiling(index, wide(lead.shared), lead.heft, fewest))


class LockstepFamily(Family):
    looks_ahead = weighs_crowds = scores_log_odds = True

    def alerter(self) -> Model:
        return Lockstep(self.settings.window is not None)

    def relearn(self) -> None:
        count_crowds(self.population.index)  # once, and not for each pair

    def outlook(self, rehearsal: Rehearsal) -> Outlook:
        before, after, _, first_crowds, last_crowds = rehearsal
        assert first_crowds is not None and last_crowds is not None
        stages = rehearsal.divide(whole_stages(before, after, 1 if self.settings.window is None else 2))
        spread(
            after, len(stages), lambda some, _: _bracket(after, stages[some], last_crowds, before.stint_count)
        )
        adopt_crowds(after, np.maximum(first_crowds, np.minimum(last_crowds, 2)))
        return Outlook.of(before, after, stages)

    def terms(self, model: Model, verdict: Record, items: Array, names: tuple[str, str]) -> list[Term]:
        index = self.population.index
        (fewest, name), (most, _) = sorted(
            zip(index.degrees[[verdict["a"], verdict["b"]]].tolist(), names, strict=True)
        )
        fit, rate = best_fit(items.view(np.recarray), index.stint_count, fewest, most)
        unshared = fewest - len(items)
        terms = [
            Term(
                "unshared",
                unshared * math.log(1 - rate),
                f"{unshared:,} of {name}'s {fewest:,} stints are not shared",
            ),
            Term(
                "rate", -CHOICE_OF_RATE, f"copying {rate:.0%} fits best of the {len(COPY_RATES)} rates tried"
            ),
        ]
        if is_one_occasion(index, items) and fit > CHOICE_OF_RATE:
            why = (
                f"all that they share fell within {format_duration(index.window)}, as one post's links would"
            )
            terms.append(Term("occasion", CHOICE_OF_RATE - fit, why))
        return terms

    def shortfall(self, verdict: Record, items: Array) -> str | None:
        return (
            "they met on one occasion only, and it takes two"
            if is_one_occasion(self.population.index, items)
            else None
        )


@kernel
def _bracket(after: Index, stages: Array, crowds: Array, stints: int) -> None:
    """Fill in each stage, bounding its own ratio by the first total and the last degree and crowds."""
    rate = COPY_RATES[-1]
    for stage in stages:
        history, first = items_of(after.histories, stage.entity), after.histories.heads[stage.entity].first
        low = high = 0
        for stint in history:
            low, high = (
                low + (stint.first_sequence <= stage.since),
                high + (stint.first_sequence <= stage.until),
            )
        own, lone = 0.0, gain(rate, stints, max(high, 1), 2)
        for i in range(len(history)):
            if history[i].first_sequence <= stage.until:
                crowd = crowds[first + i]
                weight = (lone if crowd <= 2 else gain(rate, stints, high, crowd)) + math.log(1 - rate)
                own += weight if history[i].first_sequence <= stage.since else min(weight, 0.0)
        stage.low, stage.high, stage.own = low, high, max(own - ROUNDING, 0.0)
