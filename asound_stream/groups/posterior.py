"""The posterior over charts by MCMC, which the paper's "Discussion" leaves as future work."""

from typing import NamedTuple

import numpy as np

from asound_stream.groups.model import Rates
from asound_stream.groups.search import Search, Solution
from asound_stream.groups.sweep import sweep
from asound_stream.index.jit import Array

EFFORT = 600_000  # links swept in all
FEWEST_SWEEPS, MOST_SWEEPS = 3, 150
BURN_IN = 20  # sweeps, in which the rates are refined too


class Posterior(NamedTuple):
    """A membership's key is entity * K + group."""

    keys: Array  # in order
    probabilities: Array
    samples: list[Array]  # the keys of each sampled chart
    rates: Rates

    def likely_groups(self, count: int) -> list[Array]:
        entities, groups = np.divmod(self.keys[self.probabilities >= 0.5], count)
        return [entities[groups == group] for group in range(count)]


def sample(search: Search, solution: Solution, effort: int = EFFORT) -> Posterior:
    """A Gibbs sampler over memberships and owners, which starts from the best chart."""
    links, count = search.links, len(solution.groups)
    sweeps = min(max(effort // len(links.types), FEWEST_SWEEPS), MOST_SWEEPS)
    for _ in range(min(sweeps // 4, BURN_IN)):
        sweep(fit := search.fit(solution), greedy=False)
        solution = search.learned(solution, fit)
    fit, chances, samples = search.fit(solution), [], []
    for _ in range(sweeps):
        chances.append(sweep(fit, greedy=False).chances.copy())
        entities, groups = fit.chart.pairs()
        samples.append(entities * count + groups)
    # The mean of conditional probabilities is what counting samples converges to, with less noise.
    seen = np.concatenate(chances)
    keys, places = np.unique(seen["entity"].astype(np.int64) * count + seen["group"], return_inverse=True)
    return Posterior(keys, np.bincount(places, seen["probability"]) / sweeps, samples, solution.rates)
