"""Chapter 4's measures on the index, exact under the current frequencies.

A pair's sum is a constant, as if neither held anything, plus a correction for each entity's own stints,
plus one more for each stint that they share. With a window, each stint stands for a 1/crowd share of an
affiliation.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import count_crowds
from asound_stream.index.jit import Array, Record, step
from asound_stream.index.matching import match_stints
from asound_stream.index.stints import FOR_EVER, Index
from asound_stream.models.measures import MEASURES, normalise, weigh
from asound_stream.scoring.family import Family, Term
from asound_stream.scoring.model import ANYONE, Model, Probe
from asound_stream.scoring.scan import prefix_scan
from asound_stream.scoring.scratch import Scratch

USUAL_SIMILARITY = 0.2


class Vectors(NamedTuple):
    form: int
    both: Array  # by crowd: the 1|1 weight
    gains: Array  # by crowd: the correction for sharing
    absences: Array  # by crowd: the 0|0 weight
    included: Array  # by affiliation
    corrections: Array  # by entity
    selves: Array  # by entity: its sum against itself
    unheld: Array  # by entity: the 0|0 weights of what it holds
    constant: float
    affiliations: float

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        count, verdict.shared, gains = match_stints(index, verdict.a, verdict.b, scratch.matches), 0, 0.0
        for i in range(count):
            if self.included[scratch.matches[i].affiliation]:
                gains += self.gains[scratch.matches[i].crowd]
                scratch.matches[verdict.shared] = scratch.matches[i]
                verdict.shared += 1
        verdict.ratio, scale, _ = score(self, verdict.a, verdict.b, gains)
        for match in scratch.matches[: verdict.shared]:
            match.weight = scale * self.both[match.crowd]

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        return 0.0

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        return prefix_scan(self, index, probe, scratch)

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        return self.gains[stint.crowd] * self.included[stint.affiliation]

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        return math.inf

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        """With no window the heft is the correction for what they share."""
        if index.window != FOR_EVER or lead.partner == ANYONE:
            return math.inf
        return score(self, probe.entity, lead.partner, lead.heft)[0]


@step
def score(model: Vectors, a: int, b: int, gains: float) -> tuple[float, float, float]:
    """The score, and the scale and shift that made it from the pair's sum."""
    total = model.constant + (model.corrections[a] + model.corrections[b]) + gains
    scale, shift = normalise(model.form, total, model.selves[a], model.selves[b], model.affiliations)
    return scale * total + shift, scale, shift


class VectorFamily(Family):
    @property
    def similarity(self) -> float:
        return self.settings.similarity or self.learned.similarity or USUAL_SIMILARITY

    def ranker(self) -> Vectors:
        index, n = self.population.index, max(self.population.index.entity_count, 1)
        count_crowds(index)
        stints, entities = index.histories.flattened()
        included = self._included()
        inside = included[stints["affiliation"]]
        crowds, entities = stints["crowd"][inside], entities[inside]
        sizes = np.arange(stints["crowd"].max(initial=1) + 1)
        both, one, neither = weigh(self.scorer, sizes / n, n, self.similarity, flip=self.settings.flip)
        affiliations = np.bincount(crowds, minlength=len(sizes)) / sizes.clip(1) * (sizes < n)
        constant = float(affiliations @ neither)

        def per_entity(weights: Array) -> Array:
            return np.bincount(entities, weights[crowds], len(index.degrees))

        return Vectors(
            MEASURES[self.scorer].form, both, both - 2 * one + neither, neither, included,
            per_entity(one - neither), constant + per_entity(both - neither), per_entity(neither),
            constant, float(affiliations.sum()),
        )  # fmt: skip

    def terms(self, model: Model, verdict: Record, items: Array, names: tuple[str, str]) -> list[Term]:
        assert isinstance(model, Vectors)
        a, b, crowds = verdict["a"], verdict["b"], items["crowd"]
        total, scale, shift = score(model, a, b, model.gains[crowds].sum())
        neither = scale * (model.constant - model.unheld[a] - model.unheld[b] + model.absences[crowds].sum())
        unshared = self.population.index.degrees[[a, b]] - len(items)
        terms = [
            Term(
                "unshared",
                total - shift - neither - items["weight"].sum(),
                f"{unshared[0]:,} of {names[0]}'s stints and {unshared[1]:,} of {names[1]}'s are not shared",
            ),
            Term("neither", neither, "the affiliations that neither holds"),
            Term("chance", shift, "what two entities of these degrees share by chance"),
        ]
        return [term for term in terms if abs(term.adds) > 1e-12]

    def _included(self) -> Array:
        """All affiliations, or the quarter of them that the subset names (4.6.3)."""
        sizes = self.population.index.sizes
        if self.settings.subset is None:
            return np.ones(len(sizes), bool)
        held = np.flatnonzero((sizes > 0) & (sizes != self.population.index.entity_count))
        direction = {"rarest": 1, "commonest": -1, "random": 0}[self.settings.subset]
        order = np.lexsort((self.population.affiliations.digests[held], direction * sizes[held]))
        return np.isin(np.arange(len(sizes)), held[order[: math.ceil(len(held) / 4)]])
