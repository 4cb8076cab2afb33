"""Keeps chapter 3's parameters up to date: phi by running statistics, and t by EM."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace
from river.stats import Var

from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array, Record, kernel
from asound_stream.index.population import CHUNK_ROWS
from asound_stream.index.stints import MEASURED
from asound_stream.models.gaussian import (
    RIVALS,
    Gaussian,
    cautious,
    forgiving,
    formula_of,
    remoteness,
    standardised,
)
from asound_stream.models.mixture import discount_for, fit_best_matches
from asound_stream.models.neighbours import Formula, Records, Tree
from asound_stream.models.spreads import FIRST_GUESSES, bunching_of, estimate_t
from asound_stream.scoring.family import Family, Feature, Learned
from asound_stream.scoring.outlook import active


class FeatureFamily(Family):
    layout = MEASURED

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._moments: defaultdict[int, Var] = defaultdict(Var)
        self._observe(self.population.index.rows())
        self._model = self._model_of(self.learned, self._tree_of(self.learned)[1])
        self._learned_from = -1  # how many stints, until more are expected

    def expect(self, rows: Array) -> None:
        self._observe(rows)
        self._learned_from = -1
        if self.settings.alerts:
            model = self._model._replace(columns=self._columns(self.learned))
            firsts = np.flatnonzero(np.diff(rows["last_sequence"], prepend=-1))
            points = _points(
                model.columns, model.means, model.deviations, rows, firsts, np.diff(firsts, append=len(rows))
            )
            records = Records(points, rows["entity"][firsts].astype(np.int64), rows["last_sequence"][firsts])
            self._model = model._replace(tree=model.tree.with_more(records))

    def relearn(self) -> None:
        if not self.settings.alerts:  # a query learns for itself
            return
        learned, model = self._learn()
        # From the ratios that alerts use, since a phi that fits badly makes everyone look tied.
        self.learned = replace(learned, tied=fit_best_matches(self.population, model, [model])[1])
        self._model = model._replace(discount=discount_for(self.learned.tied))
        self._learned_from = self.population.index.stint_count

    def alerter(self) -> Gaussian:
        return self._model

    def ranker(self) -> Gaussian:
        """Under phi and t as of now, which between checkpoints are newer than those of alerts."""
        is_current = self._learned_from == self.population.index.stint_count
        learned, model = (self.learned, self._model) if is_current else self._learn()
        is_plain = self.settings.similarity or not self.settings.alerts
        formula = (formula_of if is_plain else forgiving)(self.scorer, _parameters(learned)[2])
        return model._replace(formula=formula, rivals=0, discount=0.0)

    def describe(self, verdict: Record, item: Record) -> str:
        a, b = (
            self.population.stint(verdict[end], item[f"position_{end}"])["start"].view(np.float64)
            for end in "ab"
        )
        moments = self._moments[int(item["affiliation"])]
        mean, deviation = moments.mean.get(), math.sqrt(moments.get())
        return f"{a:g} and {b:g}, where the mean is {mean:.4g} and the deviation {deviation:.4g}"

    def _observe(self, rows: Array) -> None:
        for first in range(0, len(rows), CHUNK_ROWS):  # Python's numbers take far more room
            some = rows[first : first + CHUNK_ROWS]
            for feature, value in zip(some["affiliation"].tolist(), _values(some).tolist(), strict=True):
                self._moments[feature].update(value)

    def _phi(self) -> dict[str, Feature]:
        """The features that vary, by name."""
        if sum(moments.n for moments in self._moments.values()) != self.population.index.stint_count:
            # Some were replaced or erased. Taking an outlier back out would leave mostly rounding error.
            self._moments.clear()
            self._observe(self.population.index.rows())
        names = self.population.affiliations.ids(np.fromiter(self._moments, np.int64)).to_pylist()
        named = dict(zip(names, self._moments.values(), strict=True))
        t = self.settings.similarity or FIRST_GUESSES[1]
        varying = sorted(name for name in names if named[name].get() > 0)
        return {name: Feature(named[name].mean.get(), math.sqrt(named[name].get()), t) for name in varying}

    def _learn(self) -> tuple[Learned, Gaussian]:
        guess = Learned(features=self._phi())
        (records, tree), ts = self._tree_of(guess), _parameters(guess)[2]
        if guess.features and not self.settings.similarity:
            ts = estimate_t(self.population, self._model_of(guess, tree), records)
        features = {}
        for (name, feature), t, column in zip(
            guess.features.items(), ts.tolist(), records.points.T, strict=True
        ):
            features[name] = replace(feature, t=t, bunching=bunching_of(column, t))
        learned = Learned(features=features)
        return learned, self._model_of(learned, tree)

    def _columns(self, learned: Learned) -> Array:
        numbers = self.population.affiliations.find(list(learned.features), Kind.FEATURES)
        columns = np.full(self.population.affiliations.count + 1, -1)  # the last takes those that are gone
        columns[numbers] = np.arange(len(numbers))
        return columns

    def _tree_of(self, learned: Learned) -> tuple[Records, Tree]:
        means, deviations, t, bunching = _parameters(learned)
        entities, histories = active(self.population.index), self.population.index.histories
        firsts, lengths = (histories.heads[field][entities].astype(np.int64) for field in ("first", "length"))
        points = _points(self._columns(learned), means, deviations, histories.pool, firsts, lengths)
        records = Records(points, entities, histories.pool["last_sequence"][firsts])
        return records, Tree.of(records, _stretch(cautious(self.scorer, t, bunching)))

    def _model_of(self, learned: Learned, tree: Tree) -> Gaussian:
        means, deviations, t, bunching = _parameters(learned)
        formula, columns = cautious(self.scorer, t, bunching), self._columns(learned)
        tree = tree.stretched(_stretch(formula))
        return Gaussian(
            formula, remoteness(t), tree, columns, means, deviations, RIVALS, discount_for(learned.tied)
        )


def _parameters(learned: Learned) -> Array:
    return np.array([astuple(feature) for feature in learned.features.values()]).reshape(-1, 4).T.copy()


def _values(rows: Array) -> Array:
    return rows["start"].view(np.float64)


def _points(
    columns: Array, means: Array, deviations: Array, stints: Array, firsts: Array, lengths: Array
) -> Array:
    """A row for each of these runs of stints."""
    points = np.full((len(firsts), len(means)), np.nan)
    _fill(points, columns, means, deviations, stints, firsts, lengths)
    return points


@kernel
def _fill(
    points: Array,
    columns: Array,
    means: Array,
    deviations: Array,
    stints: Array,
    firsts: Array,
    lengths: Array,
) -> None:
    for place in range(len(points)):
        for stint in stints[firsts[place] : firsts[place] + lengths[place]]:
            column = columns[stint.affiliation]
            if column >= 0:
                points[place, column] = standardised(stint, means[column], deviations[column])


def _stretch(formula: Formula) -> Array:
    return np.sqrt(np.abs(formula.distances) + 1)
