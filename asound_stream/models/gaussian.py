"""Chapter 3's model for records of numeric features, and its baselines."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, step, view
from asound_stream.index.lists import items_of
from asound_stream.index.matching import match_stints
from asound_stream.index.stints import Index, seek
from asound_stream.models.neighbours import Formula, Tree, lowest_of, search, term
from asound_stream.scoring.model import ANY, Probe, rounded
from asound_stream.scoring.scratch import Scratch

RIVALS = 32
MATES = 16  # the nearest of the rivals may be tied too, so they say nothing about chance
FAR_OUT = 3.0  # standard deviations; beyond them a heavy tail, not a tie, is the likelier cause
TOLERANCE = 8  # phi is trusted where records are at most this many times as dense as it says
STRAY_SHARE, STRAY_T = 0.01, 0.3  # about the t of twins' birth weights (3.5.2)
STACK = 128  # numbers; a search keeps two for each level of the tree


def formula_of(scorer: str, t: Array) -> Formula:
    """Each score as a logarithm, with a t for each feature (sections 3.4.2 and 3.5)."""
    near, log_root_2_pi = 1 / (2 * t**2), math.log(2 * math.pi) / 2
    constants, distances, rarity = {
        "gaussian": (-np.log(2 * t), near - 1, 0.5),  # equation 3.10
        "gaussian-robust": (-np.log(t), near, 0.5),  # P(d | e) / P(m | phi)
        "distance": (-np.log(t) - log_root_2_pi, near, 0.0),  # P(d | e)
        "rarity": (log_root_2_pi + 0 * t, 0 * t, 0.5),  # 1 / P(m | phi)
        "distance-ratio": (-np.log(math.sqrt(2) * t), near - 1, 0.0),  # LR[d]
    }[scorer]
    return Formula(constants, distances, rarity, math.inf)


def forgiving(scorer: str, t: Array) -> Formula:
    """For a learned t, which EM sees only in the closest ties: now and then a feature of a tie strays."""
    loose = formula_of(scorer, np.array([STRAY_T]))
    stray = float(loose.constants[0]) + math.log(STRAY_SHARE), float(loose.distances[0])
    return formula_of(scorer, t)._replace(stray=stray)


def cautious(scorer: str, t: Array, bunching: Array) -> Formula:
    """For alerts: with the 1/2 of equation 3.5 for both scorers, no more credit for rarity far out, and
    less for a feature whose values lie together `bunching` times as often as phi says."""
    return formula_of(scorer, t)._replace(constants=-np.log(2 * t * bunching), limit=FAR_OUT)


def remoteness(t: Array) -> Formula:
    return Formula(0 * t, 1 / (2 * t**2), 0.0, math.inf, lacking=-math.inf)


class Gaussian(NamedTuple):
    """With `rivals` it alerts, and trusts phi only as far as the records around the pair bear it out."""

    formula: Formula
    remoteness: Formula  # less the half squared distance, in units of t, to a record with all the features
    tree: Tree
    columns: Array  # by affiliation: the feature's place in a point, or -1 if it is not used
    means: Array
    deviations: Array
    rivals: int
    discount: float

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        count, verdict.shared = match_stints(index, verdict.a, verdict.b, scratch.matches), 0
        ours, theirs = items_of(index.histories, verdict.a), items_of(index.histories, verdict.b)
        ratio = distance = 0.0
        for match in scratch.matches[:count]:
            column = self.columns[match.affiliation]
            if column >= 0:
                x, y = _standard(self, ours[match.position_a]), _standard(self, theirs[match.position_b])
                match.weight = term(self.formula, column, x, y)
                ratio, distance = ratio + match.weight, distance - term(self.remoteness, column, x, y)
                scratch.matches[verdict.shared] = match
                verdict.shared += 1
        verdict.ratio, entities = ratio, max(index.totals[0].entities, 1)
        for entity in (verdict.a, verdict.b):
            if self.rivals and verdict.shared and verdict.ratio > math.log(entities / self.rivals):
                by_chance = _as_close_by_chance(
                    self, index, entity, ratio, distance, scratch.matches[: verdict.shared], scratch
                )
                verdict.ratio = min(verdict.ratio, rounded(math.log(entities) - by_chance))
        verdict.ratio -= self.discount

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        ratio = 0.0
        for stint in items_of(index.histories, entity):
            if self.columns[stint.affiliation] >= 0:
                x = _standard(self, stint)
                ratio += term(self.formula, self.columns[stint.affiliation], x, x)
        return max(ratio, 0.0)

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        """Safe to stop at the rivals: a partner that is no better than the last of them cannot alert.

        Below any floor that alerts, which is the search for a best match, the one best partner serves.
        """
        wanted = self.rivals if probe.floor > math.log(index.totals[0].entities) else min(self.rivals, 2)
        found = scratch.partners[:wanted] if wanted else scratch.partners
        count = nearest(self, index, probe.entity, probe.floor + self.discount, found, scratch)
        scores = scores_in(self, scratch)
        last = lowest_of(scores[:count]) if count and count == wanted else -math.inf
        kept, scratch.unread[0].position = 0, -1
        for i in range(count):
            if scores[i] > last:
                lead = scratch.leads[kept]
                lead.partner, lead.shared, lead.heft = found[i], probe.degree, scores[i] - self.discount
                kept += 1
        return kept

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        return 0.0

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        return heft

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        return lead.heft


@view
def scores_in(model: Gaussian, scratch: Scratch) -> Array:
    return scratch.values[STACK + len(model.means) :]


@step
def nearest(model: Gaussian, index: Index, entity: int, floor: float, found: Array, scratch: Scratch) -> int:
    """Search the tree with an entity's record. The scores are in `scores_in`."""
    point = _blank_point(model, scratch)
    for stint in items_of(index.histories, entity):
        if model.columns[stint.affiliation] >= 0:
            point[model.columns[stint.affiliation]] = _standard(model, stint)
    scores = scores_in(model, scratch)[: len(found)]
    return search(
        model.tree, model.formula, index, entity, point, floor, found, scores, scratch.values[:STACK]
    )


@step
def _as_close_by_chance(
    model: Gaussian,
    index: Index,
    entity: int,
    ratio: float,
    distance: float,
    matches: Array,
    scratch: Scratch,
) -> float:
    """The log of how many records chance would put as close to the entity as its partner, or as a tie is.

    It is -inf where phi can be trusted. Elsewhere counts fall as a power of the distance, and Hill's
    estimator reads that power off the outer rivals, which holds for correlated or clustered features too.
    """
    found, scores = scratch.listed[:RIVALS], scores_in(model, scratch)[:RIVALS]
    if nearest(model, index, entity, ratio, found, scratch) == RIVALS:
        return math.log(RIVALS)
    point, history = _blank_point(model, scratch), items_of(index.histories, entity)
    for match in matches:
        point[model.columns[match.affiliation]] = _standard(
            model, history[seek(index, entity, match.affiliation, match.start)]
        )
    usual = len(matches) / 2  # the distance of a tie
    reach = _too_close(model, index, point, matches)
    stack = scratch.values[:STACK]
    if (
        reach <= usual
        or search(model.tree, model.remoteness, index, entity, point, -reach, found, scores, stack) < RIVALS
    ):
        return -math.inf
    outer, spacings = max(-lowest_of(scores), usual), 0.0
    for i in range(1, RIVALS):
        for j in range(i, 0, -1):
            scores[j - 1], scores[j] = max(scores[j - 1], scores[j]), min(scores[j - 1], scores[j])
    for i in range(RIVALS):
        spacings += math.log(outer / max(-scores[max(i, MATES - 1)], usual))
    spacings = max(spacings, (RIVALS - MATES) / usual)  # the power is at most half the number of features
    inward = max(math.log(outer / max(distance, usual)), 0.0)
    return math.log(RIVALS) - (RIVALS - MATES) * math.log(1 + inward / spacings)


@step
def _too_close(model: Gaussian, index: Index, point: Array, matches: Array) -> float:
    """The distance within which phi expects RIVALS / TOLERANCE records. Only all RIVALS there refute it."""
    power = len(matches) / 2
    volume = math.log(RIVALS / TOLERANCE / index.totals[0].entities) + math.lgamma(power + 1)
    for match in matches:
        column = model.columns[match.affiliation]
        volume += term(model.formula, column, point[column], point[column])
    return min(math.exp(rounded(volume) / power), -ANY)


@view
def _blank_point(model: Gaussian, scratch: Scratch) -> Array:
    point = scratch.values[STACK : STACK + len(model.means)]
    for column in range(len(point)):
        point[column] = math.nan
    return point


@step
def _standard(model: Gaussian, stint: Record) -> float:
    column = model.columns[stint.affiliation]
    return standardised(stint, model.means[column], model.deviations[column])


@step
def standardised(stint: Record, mean: float, deviation: float) -> float:
    """Held within a million deviations, so that a wild value between checkpoints overflows nothing."""
    return min(max((np.int64(stint.start).view(np.float64) - mean) / deviation, -1e6), 1e6)
