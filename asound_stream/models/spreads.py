"""How far apart tied records lie in each feature, and how close chance brings untied ones."""

import math

import numpy as np

from asound_stream.index.jit import Array, kernel
from asound_stream.index.names import UNKNOWN
from asound_stream.index.population import Population
from asound_stream.index.stints import Index
from asound_stream.models.gaussian import FAR_OUT, Gaussian, formula_of, nearest, scores_in
from asound_stream.models.mixture import ROUNDS, responsibilities, sample_of, tied_share
from asound_stream.models.neighbours import Records
from asound_stream.scoring.calibration import PRIOR
from asound_stream.scoring.model import ANY
from asound_stream.scoring.scratch import Scratch, spread

NEIGHBOURS = 8
FIRST_GUESSES = (0.02, 0.1, 0.3)
SMALLEST_T, LARGEST_T = 0.001, 0.7  # at 1 / sqrt(2) tied records are no closer than any two (3.4.3)
IMAGINED_PAIRS = 3  # at the features' typical t, so that a few equal values do not send one t to zero


def estimate_t(population: Population, model: Gaussian, records: Records) -> Array:
    """EM for t, over a sample of entities and their nearest records."""
    index = population.index
    points = np.full((len(index.degrees) + 1, len(model.means)), np.nan)  # the last stands for nobody
    points[records.entities] = records.points
    sample = sample_of(population)
    neighbours, scores = (
        np.full((len(sample), NEIGHBOURS + 1), UNKNOWN, np.int32),
        np.zeros((len(sample), NEIGHBOURS + 1)),
    )
    spread(
        index,
        len(sample),
        lambda some, scratch: _neighbours(
            model, index, sample[some], neighbours[some], scores[some], scratch
        ),
    )
    # Which of the equal last were found is arbitrary, so they go; the rest are put in a fixed order.
    is_last = (scores == scores.min(axis=1, keepdims=True)) & (neighbours[:, -1:] != UNKNOWN)
    neighbours[is_last] = UNKNOWN
    digests = np.append(population.entities.digests, np.uint64(0))
    neighbours = np.take_along_axis(neighbours, digests[neighbours].argsort(axis=1), axis=1)

    ours, theirs = points[sample, None], points[neighbours]
    pairs = Pairs(ours, theirs, index.entity_count)
    least = np.clip([_resolution(column) / 2 for column in records.points.T], SMALLEST_T, LARGEST_T)
    fits = [pairs.fit(np.maximum(first, least), least) for first in FIRST_GUESSES]
    return max(fits, key=lambda fit: round(fit[0], 3))[1].round(6)


class Pairs:
    """Each of a sample of records beside its nearest ones."""

    def __init__(self, ours: Array, theirs: Array, entities: int) -> None:
        self.shared, self.entities = ~np.isnan(ours + theirs), entities
        self.spreads = np.nan_to_num((ours - theirs) / 2) ** 2
        self.rarities = np.minimum(np.nan_to_num((ours + theirs) / 2) ** 2, FAR_OUT**2).sum(axis=2)

    def fit(self, t: Array, least: Array) -> tuple[float, Array]:
        """The log likelihood and t, from a first guess at t."""
        tied, counts = math.exp(PRIOR), self.shared.astype(float)
        for _ in range(ROUNDS):
            formula = formula_of("gaussian", t)
            ratios = (
                counts @ formula.constants + formula.rarity * self.rarities - self.spreads @ formula.distances
            )
            weights, likelihood = responsibilities(
                np.where(self.shared.any(axis=2), ratios, -np.inf), tied, self.entities
            )
            tied = tied_share(weights, len(weights))
            sums, sizes = (np.tensordot(weights, each, 2) for each in (self.spreads, counts))
            typical = np.exp(np.log(t**2).mean())
            t = np.sqrt((sums + IMAGINED_PAIRS * typical) / (sizes + IMAGINED_PAIRS)).clip(least, LARGEST_T)
        return likelihood, t


def bunching_of(column: Array, t: float) -> float:
    values = np.sort(column[~np.isnan(column)])
    near = (values.searchsorted(values + 2 * t, "right") - np.arange(len(values)) - 1).sum()
    return round(max(float(near) / math.comb(len(values), 2) / math.erf(t), 1.0), 6)


def _resolution(column: Array) -> float:
    """The step of a coarse scale, on which equal values are no surprise; nearly 0 for a fine one."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    steps = np.diff(values)[np.minimum(counts[1:], counts[:-1]) > 1]
    return float(np.median(steps)) if counts[counts > 1].sum() > counts.sum() / 2 and len(steps) else 0.0


@kernel
def _neighbours(
    model: Gaussian, index: Index, sample: Array, neighbours: Array, scores: Array, scratch: Scratch
) -> None:
    for place in range(len(sample)):
        for i in range(nearest(model, index, sample[place], ANY, neighbours[place], scratch)):
            scores[place, i] = scores_in(model, scratch)[i]
