"""Keeps chapter 3's parameters up to date: phi by running statistics, and t by EM."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace
from river.stats import Var

from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array, Record, kernel
from asound_stream.index.names import UNKNOWN
from asound_stream.index.stints import MEASURED, Index
from asound_stream.models.gaussian import (
    FAR_OUT,
    RIVALS,
    Gaussian,
    cautious,
    forgiving,
    formula_of,
    nearest,
    remoteness,
    scores_in,
    standardised,
)
from asound_stream.models.mixture import (
    ROUNDS,
    discount_for,
    fit_best_matches,
    responsibilities,
    sample_of,
    tied_share,
)
from asound_stream.models.neighbours import Formula, Records, Tree
from asound_stream.scoring.calibration import PRIOR
from asound_stream.scoring.model import Family, Feature, Learned
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import ANY

NEIGHBOURS = 8
FIRST_GUESSES = (0.02, 0.1, 0.3)
SMALLEST_T, LARGEST_T = 0.001, 0.7  # at 1 / sqrt(2) tied records are no closer than any two (3.4.3)
IMAGINED_PAIRS = 3  # at the features' typical t, so that a few equal values do not send one t to zero


class FeatureFamily(Family):
    layout = MEASURED

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._moments: defaultdict[int, Var] = defaultdict(Var)
        rows = self.population.index.rows()
        self._observe(rows)
        self._model = self._model_of(self.learned, rows)

    def expect(self, rows: Array) -> None:
        self._observe(rows)
        model = self._model._replace(columns=self._columns(self.learned))
        tree = model.tree.with_more(
            _records(model.columns, model.means, model.deviations, rows), _stretch(model.formula)
        )
        self._model = model._replace(tree=tree)

    def relearn(self) -> None:
        rows = self.population.index.rows()
        learned = self._learn(rows)
        model = self._model_of(learned, rows)
        # From the ratios that alerts use, since a phi that fits badly makes everyone look tied.
        self.learned = replace(learned, tied=fit_best_matches(self.population, model, [model])[1])
        self._model = model._replace(discount=discount_for(self.learned.tied))

    def alerter(self) -> Gaussian:
        return self._model

    def ranker(self) -> Gaussian:
        """Under phi and t as of now, which between checkpoints are newer than those of alerts."""
        rows = self.population.index.rows()
        learned = self._learn(rows)
        is_plain = self.settings.similarity or not self.settings.alerts
        formula = (formula_of if is_plain else forgiving)(self.scorer, _parameters(learned)[2])
        return self._model_of(learned, rows)._replace(formula=formula, rivals=0, discount=0.0)

    def describe(self, verdict: Record, item: Record) -> str:
        a, b = (
            self.population.stint(verdict[end], item[f"position_{end}"])["start"].view(np.float64)
            for end in "ab"
        )
        moments = self._moments[int(item["affiliation"])]
        mean, deviation = moments.mean.get(), math.sqrt(moments.get())
        return f"{a:g} and {b:g}, where the mean is {mean:.4g} and the deviation {deviation:.4g}"

    def _observe(self, rows: Array) -> None:
        for feature, value in zip(rows["affiliation"].tolist(), _values(rows).tolist(), strict=True):
            self._moments[feature].update(value)

    def _learn(self, rows: Array) -> Learned:
        if sum(moments.n for moments in self._moments.values()) != len(rows):
            # Some were replaced or erased. Taking an outlier back out would leave mostly rounding error.
            self._moments.clear()
            self._observe(rows)
        numbers = np.array(
            [number for number, moments in self._moments.items() if moments.get() > 0], np.int64
        )
        named = sorted(
            zip(self.population.affiliations.ids(numbers).to_pylist(), numbers.tolist(), strict=True)
        )
        phi = {
            name: Feature(
                self._moments[number].mean.get(), math.sqrt(self._moments[number].get()), FIRST_GUESSES[1]
            )
            for name, number in named
        }
        guess = Learned(features=phi)
        means, deviations, _, _ = _parameters(guess)
        records = _records(self._columns(guess), means, deviations, rows)
        given = self.settings.similarity
        ts: list[Any] = (
            self._estimate(guess, rows, records).tolist() if phi and not given else [given] * len(phi)
        )
        fitted = zip(phi, ts, records.points.T, strict=True)
        return Learned(
            features={
                name: replace(phi[name], t=t, bunching=_bunching(column, t)) for name, t, column in fitted
            }
        )

    def _estimate(self, guess: Learned, rows: Array, records: Records) -> Array:
        """EM for t, over a sample of entities and their nearest records."""
        index, model = self.population.index, self._model_of(guess, rows)
        points = np.full((len(index.degrees) + 1, len(model.means)), np.nan)  # the last stands for nobody
        points[records.entities] = records.points
        sample = sample_of(self.population)
        neighbours, scores = (
            np.full((len(sample), NEIGHBOURS + 1), UNKNOWN, np.int32),
            np.zeros((len(sample), NEIGHBOURS + 1)),
        )
        spread(
            index,
            np.arange(len(sample)),
            lambda places, scratch: _neighbours(model, index, sample, places, neighbours, scores, scratch),
        )
        # Which of the equal last were found is arbitrary, so they go; the rest are put in a fixed order.
        is_last = (scores == scores.min(axis=1, keepdims=True)) & (neighbours[:, -1:] != UNKNOWN)
        neighbours[is_last] = UNKNOWN
        digests = np.append(self.population.entities.digests, np.uint64(0))
        neighbours = np.take_along_axis(neighbours, digests[neighbours].argsort(axis=1), axis=1)

        ours, theirs = points[sample, None], points[neighbours]
        pairs = Pairs(ours, theirs, index.entity_count)
        least = np.clip([_resolution(column) / 2 for column in records.points.T], SMALLEST_T, LARGEST_T)
        fits = [pairs.fit(np.maximum(first, least), least) for first in FIRST_GUESSES]
        return max(fits, key=lambda fit: round(fit[0], 3))[1].round(6)

    def _columns(self, learned: Learned) -> Array:
        numbers = self.population.affiliations.find(list(learned.features), Kind.FEATURES)
        columns = np.full(self.population.affiliations.count + 1, -1)  # the last takes those that are gone
        columns[numbers] = np.arange(len(numbers))
        return columns

    def _model_of(self, learned: Learned, rows: Array) -> Gaussian:
        means, deviations, t, bunching = _parameters(learned)
        formula, columns = cautious(self.scorer, t, bunching), self._columns(learned)
        tree = Tree.of(_records(columns, means, deviations, rows), _stretch(formula))
        return Gaussian(
            formula, remoteness(t), tree, columns, means, deviations, RIVALS, discount_for(learned.tied)
        )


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


def _parameters(learned: Learned) -> Array:
    return np.array([astuple(feature) for feature in learned.features.values()]).reshape(-1, 4).T.copy()


def _values(rows: Array) -> Array:
    return rows["start"].view(np.float64)


def _records(columns: Array, means: Array, deviations: Array, rows: Array) -> Records:
    sequences, firsts, places = np.unique(rows["last_sequence"], return_index=True, return_inverse=True)
    points, column = np.full((len(sequences), len(means)), np.nan), columns[rows["affiliation"]]
    used, column = column >= 0, column[column >= 0]
    points[places[used], column] = standardised(_values(rows)[used], means[column], deviations[column])
    return Records(points, rows["entity"][firsts].astype(np.int64), sequences)


def _stretch(formula: Formula) -> Array:
    return np.sqrt(np.abs(formula.distances) + 1)


def _bunching(column: Array, t: float) -> float:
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
    model: Gaussian,
    index: Index,
    sample: Array,
    places: Array,
    neighbours: Array,
    scores: Array,
    scratch: Scratch,
) -> None:
    for place in places:
        for i in range(nearest(model, index, sample[place], ANY, neighbours[place], scratch)):
            scores[place, i] = scores_in(model, scratch)[i]
