"""EM for a population in which each entity is a singleton, or is tied to one other (section 3.2.1)."""

import math

import numpy as np

from asound_stream.index.jit import Array
from asound_stream.index.population import Population
from asound_stream.scoring.best_matches import best_matches
from asound_stream.scoring.calibration import PRIOR, Calibration, lowest_digests
from asound_stream.scoring.model import Model
from asound_stream.scoring.outlook import active
from asound_stream.scoring.verdicts import Judge, unknown_owns

SAMPLE_SIZE, LIKELIEST, ROUNDS = 1_500, 200, 15


def responsibilities(ratios: Array, tied: float, entities: int) -> tuple[Array, float]:
    """From each entity's row of log ratios: the chance that each is its tie, and the log likelihood."""
    joint = ratios + np.log(tied / max(entities - 1, 1))
    totals = np.logaddexp(np.log1p(-tied), np.logaddexp.reduce(joint, axis=1))
    return np.exp(joint - totals[:, None]), float(totals.sum())


def tied_share(weights: Array, sample: int) -> float:
    """Never quite 0 or 1, from where EM could not return."""
    return float((weights.sum() + 0.1) / (sample + 1))


def discount_for(tied: float) -> float:
    """What to take off a log ratio when ties seem rarer than the usual prior expects."""
    return max(PRIOR - math.log(tied), 0.0)


def sample_of(population: Population) -> Array:
    return lowest_digests(active(population.index), population.entities.digests, SAMPLE_SIZE)


def fit_best_matches(population: Population, finder: Model, choices: list[Model]) -> tuple[int, float]:
    """Which of the models best explains a sample's best matches, and the share of entities that are tied."""
    index, sample = population.index, sample_of(population)
    partners, closeness = best_matches(
        finder, index, unknown_owns(index), population.entities.digests, sample
    )
    likeliest = np.argsort(-closeness, kind="stable")[: min(LIKELIEST, np.count_nonzero(closeness))]
    if not len(likeliest):
        return len(choices) // 2, tied_share(closeness, len(sample))
    pairs, norms = np.column_stack([sample, partners])[likeliest], Calibration().norms()
    judges = (Judge(model, index, norms, np.zeros(len(index.degrees))) for model in choices)
    ratios = np.array([judge(pairs).verdicts["ratio"] for judge in judges])
    # Starting where some pair looks most like a tie keeps EM off the trivial fit.
    choice, tied = int(ratios.max(axis=1).argmax()), math.exp(PRIOR)
    for _ in range(ROUNDS):
        weights, _ = responsibilities(ratios[choice][:, None], tied, max(index.entity_count, 1))
        choice, tied = int(np.round(ratios @ weights[:, 0], 6).argmax()), tied_share(weights, len(sample))
    # One striking pair, seen from its two ends, must not vouch for itself.
    return choice, round(tied_share(np.sort(weights[:, 0])[:-2], len(sample)), 9)
