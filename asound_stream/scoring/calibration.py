"""From a model's ratio to a posterior that allows for how alike this population's entities usually are.

Ties are rare, so most entities' best match is an innocent one. A Gumbel fit to those best matches, by
degree, says how close chance brings two entities here.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from asound_stream.index.jit import Array, kernel, step

PRIOR = math.log(0.02)  # the share of entities expected to have a tie
OWN_ALLOWANCE = 20.0  # keeps entities with little evidence from looking close
REPEATED_LOOKS = 1.0  # the price of testing a pair again at each event
LARGE = 5_000  # entities; beyond it each must be more surprising, or false alerts would grow with them
NEAR_COPY = 8.6  # log odds for each unit of closeness, which no population can excuse
RESOLVE_MARGIN = math.log(19)  # an alert that fires at 0.95 resolves below 0.5, so it does not flap

SAMPLE_SIZE = 4_000
STRATUM_STINTS, SMALLEST_STRATUM = 8_000, 12  # busy entities cost the most to match, so fewer are taken
SUSPECT_CLOSENESS = 0.5
CLUSTER_VOTES = 5
FEWEST_ENTITIES = 60
BINS, BIN_SIZE, SMALLEST_BIN, BUSIEST = 12, 100, 25, (30, 130)
QUANTILES = np.array([0.2, 0.6])  # low ones, which real ties do not move
SMALLEST_SCALE = 0.01


Norm = tuple[float, float]  # a location and a scale


class Norms(NamedTuple):
    """The Gumbel location and scale for each degree; the last serves all higher degrees."""

    locations: Array
    scales: Array

    def lowest_with(self, other: "Norms") -> "Norms":
        every = np.arange(max(len(self.scales), len(other.scales)))
        both = zip(self, other, strict=True)
        return Norms(*(np.minimum(a.take(every, mode="clip"), b.take(every, mode="clip")) for a, b in both))

    def least_from(self) -> "Norms":
        """For each degree, the least at that degree or above."""
        return Norms(*(np.minimum.accumulate(each[::-1])[::-1].copy() for each in self))

    def least_until(self) -> "Norms":
        return Norms(*(np.minimum.accumulate(each) for each in self))


class Calibration(msgspec.Struct, frozen=True):
    """The fit at a few degrees. The default serves a population that is too small to fit."""

    degrees: tuple[float, ...] = (0.0,)
    locations: tuple[float, ...] = (0.0,)
    scales: tuple[float, ...] = (0.02,)
    sample: int = 0

    def norms(self) -> Norms:
        every = np.arange(math.ceil(self.degrees[-1]) + 1)
        return Norms(
            np.interp(every, self.degrees, self.locations), np.interp(every, self.degrees, self.scales)
        )


@step
def attainable(own_a: float, own_b: float) -> float:
    return math.sqrt(own_a * own_b) + OWN_ALLOWANCE


@step
def closeness_of(ratio: float, own_a: float, own_b: float) -> float:
    """0 for no evidence, and rising steeply as the ratio nears all that the two could give."""
    share = ratio / attainable(own_a, own_b)
    return -math.log(1 - min(share, 0.999)) if share > 0 else 0.0


@step
def norm_at(norms: Norms, degree: int) -> Norm:
    degree = min(degree, len(norms.scales) - 1)
    return norms.locations[degree], norms.scales[degree]


@step
def price_of_looking(entities: int) -> float:
    return REPEATED_LOOKS + math.log(max(entities / LARGE, 1.0))


@step
def log_odds(ratio: float, closeness: float, surprise: float, entities: int) -> float:
    """The lesser of the model's own verdict and the population's.

    `surprise` is the closeness in Gumbel scales above the usual best match, averaged over the two entities.
    """
    return PRIOR + min(
        ratio - math.log(entities), max(surprise - price_of_looking(entities), NEAR_COPY * closeness)
    )


@step
def least_ratio(bar: float, entities: int) -> float:
    """The ratio without which no pair has log odds of `bar`."""
    return bar - PRIOR + math.log(entities)


@step
def least_share(bar: float, price: float, ours: Norm, theirs: Norm) -> float:
    """The share of `attainable` without which no pair has log odds of `bar`; -inf if any will do.

    It inverts `log_odds`, where the `price_of_looking`, the locations and the scales are at least these.
    """
    needed = bar - PRIOR
    scales = 2 * (needed + price)
    jointly = (scales + ours[0] / ours[1] + theirs[0] / theirs[1]) / (1 / ours[1] + 1 / theirs[1])
    alone = min(ours[0] + scales * ours[1], theirs[0] + scales * theirs[1])
    closeness = min(needed / NEAR_COPY, jointly, alone) - 1e-9
    return 1 - math.exp(-closeness) if closeness > 0 else -math.inf


def lowest_digests(entities: Array, digests: Array, count: int | None = None) -> Array:
    """A sample that is the same on every shard and after every restart."""
    return entities[np.argsort(digests[entities])[:count]]


def choose_sample(degrees: Array, digests: Array) -> Array:
    """Entities with two or more stints, in digest order: all, or some from each half octave of degree."""
    entities = lowest_digests(np.flatnonzero(degrees >= 2), digests)
    if len(entities) <= SAMPLE_SIZE:
        return entities
    places = places_among(np.frexp(degrees[entities].astype(float) ** 2)[1])
    affordable = places < np.maximum(STRATUM_STINTS // degrees[entities], SMALLEST_STRATUM)
    entities, places = entities[affordable], places[affordable]
    return entities[places < np.searchsorted(np.cumsum(np.bincount(places)), SAMPLE_SIZE, "right")]


def calibrate(entities: Array, partners: Array, degrees: Array, best: Array) -> Calibration:
    """Fit to a sample's best closeness. An entity with no match is its own partner."""
    # A swarm must not become the norm, so a cluster of best matches has only a few votes.
    innocent = best < SUSPECT_CLOSENESS
    voting = places_among(components(entities, partners)[innocent]) < CLUSTER_VOTES
    degrees, best = degrees[innocent][voting], best[innocent][voting]
    if len(best) < FEWEST_ENTITIES:
        return Calibration()

    order = np.argsort(degrees)
    degrees, best = degrees[order], best[order]
    bins = _bins(degrees)
    low, high = np.array([np.quantile(best[each], QUANTILES) for each in bins]).T
    standard_low, standard_high = -np.log(-np.log(QUANTILES))
    scales = (high - low) / (standard_high - standard_low)
    locations = low - scales * standard_low
    middles, sizes = np.array([(np.median(degrees[each]), each.stop - each.start) for each in bins]).T
    locations, scales = (_smoothed(np.log(middles), sizes, values) for values in (locations, scales))
    # Rounded, so that the last bit of a machine's arithmetic changes no alert.
    knots = np.round([middles, locations, np.maximum(scales, SMALLEST_SCALE)], 6).tolist()
    return Calibration(tuple(knots[0]), tuple(knots[1]), tuple(knots[2]), len(best))


def components(a: Array, b: Array) -> Array:
    """A label for each edge, the same for edges that are connected."""
    nodes, ends = np.unique(np.concatenate([a, b]), return_inverse=True)
    graph = coo_array((np.ones(len(a)), (ends[: len(a)], ends[len(a) :])), shape=(len(nodes), len(nodes)))
    return connected_components(graph, directed=False)[1][ends[: len(a)]]


def _bins(degrees: Array) -> list[slice]:
    """Near-equal runs of sorted degrees, finer among the busiest. Equal degrees stay together."""
    size = len(degrees)
    count = min(BINS, max(size // BIN_SIZE, 1))
    wanted = [size * k // count for k in range(count)] + [size - n for n in BUSIEST if n < size]
    cuts = [0]
    for cut in np.unique(np.searchsorted(degrees, degrees[wanted])).tolist():
        if min(cut - cuts[-1], size - cut) >= SMALLEST_BIN:
            cuts.append(cut)
    return [slice(*ends) for ends in zip(cuts, [*cuts[1:], size], strict=True)]


def _smoothed(log_degrees: Array, sizes: Array, values: Array) -> Array:
    """Local linear regression over about an octave, since one bin's fit is noisy."""
    smoothed = []
    for here in log_degrees:
        weights = sizes * np.exp(-(((log_degrees - here) / math.log(2)) ** 2) / 2)
        design = np.vander(log_degrees - here, 2)
        ridge = np.diag([1.0, 0.0])  # a lone bin has no slope
        smoothed.append(np.linalg.solve(design.T * weights @ design + ridge, design.T * weights @ values)[1])
    return np.array(smoothed)


def places_among(labels: Array) -> Array:
    """For each element, how many before it have its label."""
    places = np.empty(len(labels), np.int64)
    _count_off(labels.astype(np.int64), np.zeros(labels.max(initial=0) + 1, np.int64), places)
    return places


@kernel
def _count_off(labels: Array, counts: Array, places: Array) -> None:
    for i in range(len(labels)):
        places[i] = counts[labels[i]]
        counts[labels[i]] += 1
