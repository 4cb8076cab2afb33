"""Keeps chapter 3's parameters up to date: phi by running statistics, and t by EM."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace
from river.stats import Var

from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array, Record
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

    def _phi(self, rows: Array) -> dict[str, Feature]:
        """The features that vary, by name."""
        if sum(moments.n for moments in self._moments.values()) != len(rows):
            # Some were replaced or erased. Taking an outlier back out would leave mostly rounding error.
            self._moments.clear()
            self._observe(rows)
        names = self.population.affiliations.ids(np.fromiter(self._moments, np.int64)).to_pylist()
        named = dict(zip(names, self._moments.values(), strict=True))
        t = self.settings.similarity or FIRST_GUESSES[1]
        varying = sorted(name for name in names if named[name].get() > 0)
        return {name: Feature(named[name].mean.get(), math.sqrt(named[name].get()), t) for name in varying}

    def _learn(self, rows: Array) -> Learned:
        guess = Learned(features=self._phi(rows))
        means, deviations, ts, _ = _parameters(guess)
        records = _records(self._columns(guess), means, deviations, rows)
        if guess.features and not self.settings.similarity:
            ts = estimate_t(self.population, self._model_of(guess, rows), records)
        features = {}
        for (name, feature), t, column in zip(
            guess.features.items(), ts.tolist(), records.points.T, strict=True
        ):
            features[name] = replace(feature, t=t, bunching=bunching_of(column, t))
        return Learned(features=features)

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
