"""MixedPairs (section 4.2) as an alert, with its similarity s learned by EM."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import count_crowds
from asound_stream.index.crowds import crowd_of
from asound_stream.index.jit import Record, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.matching import match_stints
from asound_stream.index.stints import Index
from asound_stream.models.measures import mixed_pairs, weigh
from asound_stream.models.mixture import discount_for, fit_best_matches
from asound_stream.models.vectors import VectorFamily
from asound_stream.scoring.family import Learned
from asound_stream.scoring.model import ROUNDING, Probe, rounded
from asound_stream.scoring.scan import prefix_scan
from asound_stream.scoring.scratch import Scratch

SIMILARITIES = np.array([0.01, 0.02, 0.03, *np.arange(1, 20) / 20])  # the values of s that EM chooses among


class MixedPairs(NamedTuple):
    """Its ratio is MixedPairs' with two changes, so that two idle entities are not a tie.

    The 0|0 terms can offset mismatches, but are never evidence by themselves, and their total over all
    affiliations is that of the last checkpoint.
    """

    similarity: float
    absences: float
    discount: float = 0.0

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        verdict.shared, gains = match_stints(index, verdict.a, verdict.b, scratch.matches), 0.0
        for match in scratch.matches[: verdict.shared]:
            match.weight, one, neither = _weights(self, index, wide(match.crowd))
            gains += match.weight - 2 * one + neither
        apart = self.absences + _correction(self, index, verdict.a) + _correction(self, index, verdict.b)
        verdict.ratio = gains + min(apart, 0.0) - self.discount

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        gains = 0.0
        for stint in items_of(index.histories, entity):
            both, one, neither = _weights(self, index, max(wide(crowd_of(index, stint)), 2))
            gains += both - 2 * one + neither
        return max(gains + min(self.absences + 2 * _correction(self, index, entity), 0.0), 0.0)

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        known = self.absences + _correction(self, index, probe.entity) - self.discount
        lowered = Probe(probe.entity, probe.degree, probe.fewest, probe.floor - known, probe.until)
        met = prefix_scan(self, index, lowered, scratch)
        for lead in scratch.leads[:met]:
            lead.heft += known
        return met

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        """The correction for sharing, less the 0|0 weight that the partner then cannot have."""
        both, one, _ = _weights(self, index, wide(stint.crowd))
        return both - 2 * one + ROUNDING

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        """Safe because each of the partner's stints costs at least a mismatch, until `heft` repays it."""
        return heft + fewest * rounded(math.log(1 - self.similarity))

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        return self.quick_ceiling(index, wide(lead.shared), lead.heft, degree)


@step
def _weights(model: MixedPairs, index: Index, crowd: int) -> tuple[float, float, float]:
    n = index.totals[0].entities
    if crowd >= n:  # held by everybody, so sharing it is worth nothing
        return 0.0, rounded(math.log(1 - model.similarity)), 0.0
    both, one, neither = mixed_pairs(crowd / n, n, model.similarity)
    return rounded(both), rounded(one), rounded(neither)


@step
def _correction(model: MixedPairs, index: Index, entity: int) -> float:
    total = 0.0
    for stint in items_of(index.histories, entity):
        _, one, neither = _weights(model, index, wide(crowd_of(index, stint)))
        total += one - neither
    return total


class MixedPairsFamily(VectorFamily):
    def alerter(self) -> MixedPairs:
        return MixedPairs(self.similarity, self.learned.absences, discount_for(self.learned.tied))

    def relearn(self) -> None:
        index = self.population.index
        count_crowds(index)
        crowds = np.bincount(index.histories.flattened()[0]["crowd"], minlength=2)
        sizes, n = np.flatnonzero(crowds), max(index.entity_count, 1)

        def under(s: float) -> MixedPairs:
            return MixedPairs(
                s, float(rounded(crowds[sizes] / sizes @ weigh(self.scorer, sizes / n, n, s)[2]))
            )

        choices = [self.settings.similarity] if self.settings.similarity else SIMILARITIES.tolist()
        models = [under(s) for s in choices]
        best, tied = fit_best_matches(self.population, under(self.similarity), list(models))
        self.learned = Learned(models[best].similarity, models[best].absences, tied)
