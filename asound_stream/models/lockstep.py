"""`lockstep`: the less active entity copies each stint from the other, or else draws by popularity.

It is MixedPairs (section 4.2) with a correction for each entity's degree.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step
from asound_stream.index.lists import items_of
from asound_stream.index.matching import match_stints
from asound_stream.index.memory import zeros
from asound_stream.index.stints import FOR_EVER, Index, crowd_of, degree_of
from asound_stream.scoring.model import ROUNDING, Family, Lead, Model, Term, rounded
from asound_stream.scoring.outlook import active
from asound_stream.scoring.scan import prefix_scan
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.settings import format_duration

COPY_RATES = (0.2, 0.35, 0.5, 0.7, 0.9)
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
    for rate in COPY_RATES:
        gains = 0.0
        for match in matches:
            gains += gain(rate, stints, most, match.crowd)
        ratio = gains + fewest * math.log(1 - rate)
        if ratio > best:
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

    def fit_pair(self, index: Index, verdict: Record, scratch: Scratch) -> None:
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

    def scan_partners(
        self, index: Index, entity: int, degree: int, fewest: int, floor: float, scratch: Scratch
    ) -> int:
        return prefix_scan(self, index, entity, degree, fewest, floor, scratch)

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        return gain(COPY_RATES[0], index.totals[0].stints, degree, stint.crowd) + ROUNDING

    def quick_ceiling(self, index: Index, shared: float, heft: float, fewest: int) -> float:
        """Safe because ln(1 + k y) <= ln k + ln(1 + y), and neither degree is below the number shared.

        At the higher rates one more shared stint only raises this, so `shared` may be too high.
        """
        best = heft + fewest * RATES[0][2]
        for _, log_k, mismatch in RATES[1:]:
            best = max(best, heft + shared * log_k + max(shared, fewest) * mismatch)
        return min(best - CHOICE_OF_RATE, 0.0) if self.windowed and shared < 2 else best - CHOICE_OF_RATE

    def pair_ceiling(self, index: Index, lead: Lead, scratch: Scratch) -> float:
        """Safe by Jensen's inequality: for k >= 1 a weight is concave in heft, so equal hefts are best."""
        fewest, dilution = (
            min(lead.degree_a, lead.degree_b),
            max(lead.degree_a, 1) / max(lead.degree_a, lead.degree_b, 1),
        )
        excess, best = math.exp(lead.heft / lead.shared) - 1, -math.inf
        for k, _, mismatch in RATES:
            each = math.log(1 + max(k * dilution, 1.0) * excess) + ROUNDING
            best = max(best, lead.shared * each + fewest * mismatch)
        return min(best - CHOICE_OF_RATE, self.quick_ceiling(index, lead.shared, lead.heft, fewest))


class LockstepFamily(Family):
    looks_ahead = scores_log_odds = True

    def alerter(self) -> Model:
        return Lockstep(self.settings.window is not None)

    def bracket(self, after: Index, sequence: int, stints: int) -> Array:
        owns = zeros(len(after.degrees), float)
        spread(
            after, active(after), lambda some, scratch: _bracket(after, some, sequence, stints, owns, scratch)
        )
        return owns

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
def _bracket(
    after: Index, entities: Array, sequence: int, stints: int, owns: Array, scratch: Scratch
) -> None:
    for entity in entities:
        history, old = items_of(after.histories, entity), 0
        for stint in history:
            crowd = crowd_of(after, stint)
            stint.crowd = 1 if crowd == 1 else max(stint.crowd, 2)
            scratch.matches[old].crowd = crowd
            old += stint.first_sequence <= sequence
        # The first total and the last degree and crowds, with each new stint counted as a mismatch.
        owns[entity] = max(best_fit(scratch.matches[:old], stints, len(history), len(history))[0], 0.0)
