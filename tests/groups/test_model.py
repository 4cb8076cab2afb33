"""The kernels against the paper's equations, written out plainly."""

import itertools
from math import comb, exp, lgamma, log

import numpy as np
import pytest

from asound_stream.groups.climbing import climb
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.links import Links
from asound_stream.groups.model import Rates
from asound_stream.groups.odds import membership_log_odds
from asound_stream.groups.search import Solution
from asound_stream.groups.sweep import sweep

N, PI, PR = 6, 0.3, 0.2
LINKS = [{0, 1}, {0, 1, 2}, {1, 2}, {3, 4}, {2, 3, 4}, {0, 5}, {4, 5}]
CITIES = {0: "a", 1: "a", 2: "a", 3: "b", 4: "b"}
PEOPLE = Demographics.of(N, {entity: {"city": city} for entity, city in CITIES.items()})
RATES = Rates(np.array([PI]), np.array([PR]))


def as_links(sets, count=N):
    members = np.array([entity for link in sets for entity in link])
    return Links.of(
        np.array([len(link) for link in sets]), members, np.zeros(len(sets)), np.ones(len(sets)), count
    )


def fit_of(groups, seed):
    solution = Solution([np.array(sorted(group)) for group in groups], RATES, np.ones(N))
    return solution.fit(as_links(LINKS), PEOPLE, seed)


def terms(link, groups):
    """Groups with no member in the link count with the world."""
    m = len(link)
    yield (PI + (1 - PI) * PR**m) / comb(N, m)
    for group in groups:
        if g := len(link & group):
            given = (
                comb(m, g) * PR ** (m - g) * (1 - PR) ** g / comb(len(group), g) / comb(N - len(group), m - g)
            )
            yield (1 - PI) / len(groups) * given


def log_prior(group):
    """Each side's cities are drawn from an urn, one after another."""
    total = lgamma(len(group) + 1) + lgamma(N - len(group) + 1)
    for side in (group, set(range(N)) - group):
        urn = {"a": 2 * 3 / 5, "b": 2 * 2 / 5}
        for city in (CITIES[entity] for entity in side if entity in CITIES):
            total += log(urn[city] / sum(urn.values()))
            urn[city] += 1
    return total


def log_posterior(groups):
    return sum(log(sum(terms(link, groups))) for link in LINKS) + sum(map(log_prior, groups))


@pytest.mark.parametrize(("seed", "combine"), [(1, sum), (None, max)])
def test_the_likelihood_is_equation_1_or_3(seed, combine):
    groups = [{0, 1, 2}, {2, 3, 4, 5}]
    expected = sum(log(combine(terms(link, groups)) * comb(N, len(link))) for link in LINKS)
    assert fit_of(groups, seed).log_likelihood() == pytest.approx(expected)


def test_the_objective_and_a_flip_agree_with_the_naive_bayes_prior():
    apart, joined = [{0, 1}, {3, 4}], [{0, 1, 2}, {3, 4}]
    gain = fit_of(joined, 1).objective() - fit_of(apart, 1).objective()
    assert gain == pytest.approx(log_posterior(joined) - log_posterior(apart))
    for groups in (apart, joined):
        by_size, by_attributes, *_ = membership_log_odds(fit_of(groups, 1), 2, 0)
        assert by_size + by_attributes == pytest.approx(log_prior({0, 1, 2}) - log_prior({0, 1}))


def test_the_sampler_converges_to_the_enumerated_posterior():
    subsets = [set(each) for size in range(2, N + 1) for each in itertools.combinations(range(N), size)]
    charts = list(itertools.product(subsets, repeat=2))
    weights = np.array([exp(log_posterior(chart)) for chart in charts])

    def shared(chart):
        inside = np.array([[entity in group for entity in range(N)] for group in chart], int)
        return inside.T @ inside

    expected = np.tensordot(weights / weights.sum(), [shared(chart) for chart in charts], 1)
    fit, samples = fit_of([{0, 1}, {3, 4}], 5), []
    for _ in range(6000):
        sweep(fit, greedy=False)
        samples.append(shared(fit.chart.groups()))
    assert np.mean(samples, axis=0) == pytest.approx(expected, abs=0.07)


def test_hill_climbing_finds_plain_groups():
    links = as_links([*itertools.combinations(range(6), 3), *itertools.combinations(range(6, 12), 3)], 12)
    found = climb(links, Demographics.of(12, {}), RATES, 2, 500, np.random.default_rng(1))
    assert sorted(map(list, found)) == [[*range(6)], [*range(6, 12)]]
