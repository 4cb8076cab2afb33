"""One pass over all memberships: a step of k-groups if greedy, or else of the Gibbs sampler.

As an entity joins or leaves, its own links may change owners, and all the others keep theirs. So a
flip costs time in the entity's links, not in the group's, and old owners cannot hold an entity back.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.groups.chart import can_flip, flip, groups_of, is_in, shape, shape_of
from asound_stream.groups.demographics import attribute_log_odds, size_log_odds
from asound_stream.groups.links import links_of, members_of
from asound_stream.groups.model import combine, dilution, link_given_group
from asound_stream.groups.ownership import Fit, choose_owner, count_owned, roll, tally
from asound_stream.index.jit import Array, kernel, step

HOPELESS = -7.0  # log odds below which an outsider is not even tried
CHANCE = np.dtype([("entity", "i4"), ("group", "i4"), ("probability", "f8")])


class Screen(NamedTuple):
    """By group: a quick, generous estimate of an outsider's odds, which rules most of them out."""

    base: Array  # before any evidence
    per_activity: Array  # what the links that lack it take away
    per_link: Array  # the most that a link with a member adds
    contact: Array  # scratch: the weight of one entity's links with members

    @classmethod
    def of(cls, fit: Fit) -> "Screen":
        sizes, volumes, counts = fit.chart.sizes, fit.chart.volumes + 1, np.arange(fit.insiders.shape[1])
        rest = (fit.links.entity_count - fit.chart.volumes).clip(1)
        diluted = (fit.outsiders * counts).sum(axis=1) / rest - (fit.insiders * counts).sum(axis=1) / volumes
        per_link = np.log1p(rest / volumes) + (fit.model.guilty - fit.model.innocent).max() + 1
        return cls(
            np.log((sizes + 1) / (fit.links.entity_count - sizes + 1)),
            diluted,
            per_link,
            np.zeros(len(sizes)),
        )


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
        _measure_contact(fit, entity, screen.contact)
        for group in range(len(screen.base)):
            hope = screen.base[group] + screen.per_activity[group] * fit.chart.activities[entity]
            if hope + screen.per_link[group] * screen.contact[group] < HOPELESS:
                continue
            is_member = is_in(fit.chart, entity, group)
            probability = float(is_member)
            if can_flip(fit.chart, entity, group):
                by_size, by_attributes, by_links, by_absence = membership_log_odds(fit, entity, group)
                probability = 1 / (1 + math.exp(-by_size - by_attributes - by_links - by_absence))
            if is_member != (probability > (0.5 if greedy else roll(fit.dice))):
                flips += 1
                flip(fit.chart, entity, group)
                for link in links_of(fit.links, entity):
                    count_owned(fit, link, -1)
                    choose_owner(fit, link)
            if probability > 0.01 and count < len(chances):
                chance = chances[count]
                chance.entity, chance.group, chance.probability = entity, group, probability
                count += 1
    return flips, count


@step
def _measure_contact(fit: Fit, entity: int, contact: Array) -> None:
    contact[:] = 0
    for link in links_of(fit.links, entity):
        for group in fit.touched[: tally(fit, link)]:
            contact[group] += fit.links.weights[link]
            fit.present[group] = 0
    for group in groups_of(fit.chart, entity):
        contact[group] = math.inf


@kernel
def membership_log_odds(fit: Fit, entity: int, group: int) -> tuple[float, float, float, float]:
    """Four parts: from the group's size, the entity's attributes, its links, and the links that lack it."""
    chart, model = fit.chart, fit.model
    is_member = is_in(chart, entity, group)
    others = chart.sizes[group] - is_member
    volume = chart.volumes[group] - is_member * chart.activities[entity]
    apart = shape(others, volume, len(chart.counts))
    joined = shape(others + 1, volume + chart.activities[entity], len(chart.counts))
    by_links = by_absence = 0.0
    for count in range(1, fit.insiders.shape[1]):
        if not fit.insiders[group, count] + fit.outsiders[group, count]:
            continue
        by_absence += fit.insiders[group, count] * dilution(model, count, 0, apart, joined)
        by_absence += fit.outsiders[group, count] * dilution(model, 0, count, apart, joined)
    for link in links_of(fit.links, entity):
        link_type, size = fit.links.types[link], len(members_of(fit.links, link))
        weight = fit.links.weights[link]
        rivals, inside = model.world[link_type, size], 0
        for each in fit.touched[: tally(fit, link)]:
            if each == group:
                inside = fit.present[each] - is_member
            else:
                rival = link_given_group(
                    model, link_type, size, fit.present[each], each, shape_of(chart, each)
                )
                rivals = combine(rivals, rival, fit.exact)
            fit.present[each] = 0
        if_in = combine(
            rivals, link_given_group(model, link_type, size, inside + 1, group, joined), fit.exact
        )
        if_out = combine(rivals, link_given_group(model, link_type, size, inside, group, apart), fit.exact)
        by_links += weight * (if_in - if_out)
        if fit.owned[link].owner == group:  # counted above, but it does not lack the entity
            inside += is_member
            by_absence -= weight * dilution(model, inside, 0, apart, joined)
            by_absence -= weight * dilution(model, 0, size - inside, apart, joined)
    by_attributes = attribute_log_odds(chart.people, chart.census, entity, group, is_member)
    return size_log_odds(others, len(chart.counts)), by_attributes, by_links, by_absence
