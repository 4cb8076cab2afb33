"""The paper's noisy hill climbing ("Fitting the hidden nodes"), the baseline for the default search."""

import math

import numpy as np

from asound_stream.groups.chart import Chart, can_flip, flip, is_in
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.links import Links
from asound_stream.groups.model import Rates
from asound_stream.groups.odds import membership_log_odds
from asound_stream.groups.ownership import Fit, assign, roll
from asound_stream.index.jit import Array, kernel

NEIGHBOURS = 20  # flips that are looked at before one is made
NOISE = 0.05  # the chance of making it even if it is for the worse


def climb(
    links: Links, people: Demographics, rates: Rates, count: int, iterations: int, random: np.random.Generator
) -> list[Array]:
    """The best chart that is met on the way from a random one. The rates are held fixed, as in the paper."""
    everyone = links.entity_count
    start = [random.choice(everyone, max(2, everyone // (count + 1)), replace=False) for _ in range(count)]
    chart, best = (Chart.of(start, people, np.ones(everyone)) for _ in range(2))
    fit = Fit.of(links, chart, rates)
    fit.dice[0] = random.integers(2**63)
    _climb(fit, iterations, NEIGHBOURS, NOISE, best)
    return best.groups()


@kernel
def _climb(fit: Fit, iterations: int, neighbours: int, noise: float, best: Chart) -> None:
    chart, prior, record = fit.chart, 0.0, -math.inf
    for _ in range(iterations):
        gain, prior_gain, entity, group = _best_neighbour(fit, neighbours)
        if gain > 0 or (gain > -math.inf and roll(fit.dice) < noise):
            flip(chart, entity, group)
            assign(fit)
            score = prior = prior + prior_gain
            for link in range(len(fit.owned)):
                score += fit.links.weights[link] * fit.owned[link].gain
            if score > record:
                record = score
                _copy_memberships(chart, best)


@kernel
def _best_neighbour(fit: Fit, neighbours: int) -> tuple[float, float, int, int]:
    best = (-math.inf, 0.0, 0, 0)
    for _ in range(neighbours):
        entity = int(roll(fit.dice) * len(fit.chart.counts))
        group = int(roll(fit.dice) * len(fit.chart.sizes))
        if can_flip(fit.chart, entity, group):
            by_size, by_attributes, by_links, by_absence = membership_log_odds(fit, entity, group)
            sign, prior = 1 - 2 * is_in(fit.chart, entity, group), by_size + by_attributes
            if sign * (prior + by_links + by_absence) > best[0]:
                best = (sign * (prior + by_links + by_absence), sign * prior, entity, group)
    return best


@kernel
def _copy_memberships(source: Chart, target: Chart) -> None:
    for group in range(len(source.sizes)):
        target.sizes[group] = source.sizes[group]
    for entity in range(len(source.counts)):
        target.counts[entity] = source.counts[entity]
        for slot in range(source.counts[entity]):
            target.memberships[entity, slot] = source.memberships[entity, slot]
