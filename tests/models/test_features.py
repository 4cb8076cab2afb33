"""Chapter 3's scores against SciPy's densities, and its alerts on awkward data."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm

from asound_stream import Detector
from asound_stream.models.gaussian import cautious
from asound_stream.models.neighbours import _peak, term

T = 0.2
DEFINITIONS = {  # of two standardised records, their midpoint and half their difference
    "gaussian": lambda x, y, m, d: (
        norm.logpdf(m) + norm.logpdf(d, 0, T) - math.log(2) - norm.logpdf(x) - norm.logpdf(y)
    ),
    "gaussian-robust": lambda x, y, m, d: norm.logpdf(d, 0, T) - norm.logpdf(m),
    "distance": lambda x, y, m, d: norm.logpdf(d, 0, T),
    "rarity": lambda x, y, m, d: -norm.logpdf(m),
    "distance-ratio": lambda x, y, m, d: norm.logpdf(d, 0, T) - norm.logpdf(d, 0, math.sqrt(0.5)),
}


def events_of(points):
    return [
        {"entity": f"e{number:05}", "features": {f"f{k}": value for k, value in enumerate(point)}}
        for number, point in enumerate(points.tolist())
    ]


def alerts_on(points, **settings):
    detector = Detector(**settings)
    alerts = detector.learn_many(events_of(points)) + detector.checkpoint()
    return detector, {(int(alert.a[1:]), int(alert.b[1:])) for alert in alerts}


@pytest.mark.parametrize("scorer", DEFINITIONS)
def test_scores_are_the_densities_over_the_features_that_both_have(scorer):
    rng = np.random.default_rng(0)
    points = rng.normal([0, 50, -3000], [1, 0.01, 400], (20, 3))
    points[rng.integers(0, 20, 6), rng.integers(1, 3, 6)] = np.nan
    detector = Detector(scorer=scorer, similarity=T)
    detector.learn_many(events_of(rng.normal(1e12, 1e12, (20, 4))))  # all to be replaced
    detector.learn_many(events_of(np.c_[points, np.full(20, np.nan), np.full(20, 7.0)]))
    z = (points - np.nanmean(points, axis=0)) / np.nanstd(points, axis=0, ddof=1)
    expected = {
        (f"e{a:05}", f"e{b:05}"): np.nansum(
            DEFINITIONS[scorer](z[a], z[b], (z[a] + z[b]) / 2, (z[a] - z[b]) / 2)
        )
        for a, b in combinations(range(20), 2)
    }
    assert {(pair.a, pair.b): pair.score for pair in detector.pairs(None)} == pytest.approx(
        expected, abs=1e-6
    )


def test_em_learns_a_t_for_each_feature_and_the_ties_fire():
    rng, t = np.random.default_rng(1), np.array([0.01, 0.01, 0.02, 0.02, 0.02, 0.05, 0.05, 0.3])
    points, shifts = rng.normal(size=(3000, 8)), rng.normal(0, t, (60, 8))
    points[-60:], points[:60] = points[:60] - shifts, points[:60] + shifts
    detector, fired = alerts_on(points * np.arange(1, 9))
    assert [feature.t for feature in detector.progress.learned.features.values()] == pytest.approx(t, rel=0.3)
    assert fired <= {(k, 2940 + k) for k in range(60)}
    assert len(fired) >= 55


def with_gaps(rng, points):
    return np.where((rng.random(points.shape) < 0.2) & (np.arange(points.shape[1]) > 0), np.nan, points)


@pytest.mark.parametrize("similarity", [None, 0.05, 0.65])
@pytest.mark.parametrize("scorer", DEFINITIONS)
def test_the_trees_bounds_lose_none_of_the_top_pairs(scorer, similarity):
    rng = np.random.default_rng(2)
    detector = Detector(scorer=scorer, similarity=similarity)
    detector.learn_many(events_of(with_gaps(rng, rng.standard_t(4, (400, 4)))))
    every = [pair.score for pair in detector.pairs(None)]
    for top in (1, 30, 1000):
        assert [pair.score for pair in detector.pairs(top)] == pytest.approx(every[:top], abs=1e-4)


@pytest.mark.parametrize("scorer", DEFINITIONS)
def test_a_features_peak_bounds_its_term_over_a_range(scorer):
    rng = np.random.default_rng(3)
    for t in rng.uniform(0.01, 0.9, (200, 1)):
        formula = cautious(scorer, t, np.ones(1))
        x, (low, high) = rng.normal(0, 3), np.sort(rng.normal(0, 4, 2))
        peak = _peak(formula, formula.constants[0], formula.distances[0], x, low, high)
        assert peak >= max(term(formula, 0, x, y) for y in np.linspace(low, high, 50))


def test_a_ranking_follows_records_that_come_or_go_after_a_checkpoint():
    events = events_of(np.random.default_rng(4).normal(size=(60, 3)))

    def scores(*batches):
        detector = Detector()
        for batch in batches:
            detector.checkpoint()
            detector.learn_many(batch)
        return {(pair.a, pair.b): pair.score for pair in detector.pairs(5)}

    assert scores(events[:50], events[50:]) == pytest.approx(scores(events))
    assert scores(events, [{"forget": "e00059"}]) == pytest.approx(scores(events[:59]))


WITHOUT_TIES = {
    "normal": lambda rng: rng.normal(size=(3000, 8)),
    "heavy tails": lambda rng: rng.standard_cauchy((3000, 8)),
    "skewed": lambda rng: rng.lognormal(0, 2, (3000, 6)),
    "gaps": lambda rng: with_gaps(rng, rng.normal(size=(3000, 8))),
    "coarse": lambda rng: rng.poisson(1, (3000, 8)),
    "correlated": lambda rng: rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 8)),
    "a default value": lambda rng: rng.normal(size=(3000, 8)) * (rng.random((3000, 1)) < 0.7),
    "constant": lambda rng: np.ones((3000, 4)),
}


@pytest.mark.parametrize("scorer", ["gaussian", "gaussian-robust"])
@pytest.mark.parametrize("kind", WITHOUT_TIES)
def test_data_without_ties_is_silent(kind, scorer):
    detector, fired = alerts_on(WITHOUT_TIES[kind](np.random.default_rng(2)), scorer=scorer)
    assert fired == set()
    assert all(math.isfinite(pair.score) for pair in detector.pairs())


def test_a_new_record_replaces_the_old_and_resolves_its_pair():
    points = np.random.default_rng(3).normal(size=(400, 10))
    points[1] = points[0] + 0.001
    detector, fired = alerts_on(points, similarity=0.01)
    assert fired == {(0, 1)}
    assert (detector.learn_one(events_of(points)[1]), detector.progress.repeated) == ([], 1)
    detector.learn_one({"entity": "e00001", "features": {"f0": 5.0}})
    assert [(alert.state, alert.shared) for alert in detector.checkpoint()] == [("resolved", 1)]
    assert detector.stint_count == 3991
