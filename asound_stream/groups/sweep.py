"""One pass over all memberships: a step of k-groups if greedy, or else of the Gibbs sampler.

As an entity joins or leaves, its own links may change owners, and all the others keep theirs. So a
flip costs time in the entity's links, not in the group's, and old owners cannot hold an entity back.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.groups.chart import can_flip, flip, groups_of
from asound_stream.groups.links import links_of
from asound_stream.groups.odds import weigh
from asound_stream.groups.ownership import Fit, choose_owner, count_owned, roll, tally
from asound_stream.index.jit import Array, kernel, step
from asound_stream.index.machine import prefetch

HOPELESS = -7.0  # log odds below which an outsider is not even tried
AHEAD = 8  # appearances
CHANCE = np.dtype([("entity", "i4"), ("group", "i4"), ("probability", "f8")])


class Screen(NamedTuple):
    """By group: a quick, generous estimate of an outsider's odds, which rules most of them out."""

    base: Array  # before any evidence
    per_activity: Array  # what the links that lack it take away
    per_link: Array  # the most that a link with a member adds
    best: tuple[float, float]  # the highest `base` and `per_activity`
    contact: Array  # scratch: the weight of one entity's links with members

    @classmethod
    def of(cls, fit: Fit) -> "Screen":
        sizes, volumes, counts = fit.chart.sizes, fit.chart.volumes + 1, np.arange(fit.insiders.shape[1])
        rest = (fit.links.entity_count - fit.chart.volumes).clip(1)
        diluted = (fit.outsiders * counts).sum(axis=1) / rest - (fit.insiders * counts).sum(axis=1) / volumes
        per_link = np.log1p(rest / volumes) + (fit.model.guilty - fit.model.innocent).max() + 1
        base = np.log((sizes + 1) / (fit.links.entity_count - sizes + 1))
        return cls(base, diluted, per_link, (base.max(), diluted.max()), np.zeros(len(sizes)))


class Sweep(NamedTuple):
    flips: int
    chances: Array  # each plausible membership's probability, given the rest of the chart


def sweep(fit: Fit, *, greedy: bool) -> Sweep:
    chances = np.empty(8 * int(fit.chart.sizes.sum()) + 4 * fit.links.entity_count, CHANCE)
    flips, count = _sweep(fit, Screen.of(fit), greedy, chances)
    return Sweep(flips, chances[:count])


@kernel
def _sweep(fit: Fit, screen: Screen, greedy: bool, chances: Array) -> tuple[int, int]:
    flips = count = 0
    for entity in range(len(fit.chart.counts)):
        candidates, is_stale = fit.odds[: _list_candidates(fit, screen, entity)], True
        for place in range(len(candidates)):
            if is_stale:
                weigh(fit, entity, candidates[place:])
            odds = candidates[place]
            is_member = odds.change < 0
            probability = 1.0 if is_member else 0.0
            if can_flip(fit.chart, entity, odds.group):
                probability = 1 / (
                    1 + math.exp(-odds.by_size - odds.by_attributes - odds.by_links - odds.by_absence)
                )
            is_stale = is_member != (probability > (0.5 if greedy else roll(fit.dice)))
            if is_stale:  # the flip changes the odds of the rest
                flips += 1
                flip(fit.chart, entity, odds.group)
                for link in links_of(fit.links, entity):
                    count_owned(fit, link, -1)
                    choose_owner(fit, link)
            if probability > 0.01 and count < len(chances):
                chance = chances[count]
                chance.entity, chance.group, chance.probability = entity, odds.group, probability
                count += 1
    return flips, count


@step
def _list_candidates(fit: Fit, screen: Screen, entity: int) -> int:
    """Put the groups that pass the screen in `fit.odds`, and return how many."""
    activity, count = fit.chart.activities[entity], 0
    # Safe because no group offers a stranger more than the best of each part.
    if (
        not _measure_contact(fit, entity, screen.contact)
        and screen.best[0] + screen.best[1] * activity < HOPELESS
    ):
        return 0
    for group in range(len(screen.base)):
        hope = screen.base[group] + screen.per_activity[group] * activity
        hope, screen.contact[group] = hope + screen.per_link[group] * screen.contact[group], 0
        fit.odds[count].group = group
        count += not hope < HOPELESS
    return count


@step
def _measure_contact(fit: Fit, entity: int, contact: Array) -> bool:
    """Returns whether it has any."""
    has_any = fit.chart.counts[entity] > 0
    for at in range(fit.links.first_links[entity], fit.links.first_links[entity + 1]):
        _look_ahead(fit, at)
        link = fit.links.appearances[at]
        for group in fit.touched[: tally(fit, link)]:
            contact[group] += fit.links.weights[link]
            fit.present[group], has_any = 0, True
    for group in groups_of(fit.chart, entity):
        contact[group] = math.inf
    return has_any


@step
def _look_ahead(fit: Fit, at: int) -> None:
    """An entity's links lie all over memory, so those of later appearances are sent for early."""
    links, last = fit.links, len(fit.links.appearances) - 1
    near, far = links.appearances[min(at + AHEAD, last)], links.appearances[min(at + 2 * AHEAD, last)]
    prefetch(links.starts, far)
    prefetch(links.members, links.starts[near])
    prefetch(links.weights, near)
    prefetch(links.types, near)
    prefetch(fit.owned, near)
