"""What an entity's own links say about a membership, beyond a chart that holds for all time.

The paper's "Discussion" would give every membership a value at every time step. Here each may have
one change: a point in the entity's links where the share that is with the group falls or rises sharply.
Time is counted in the entity's own links, so that one who goes quiet has not left.
"""

import math

import numpy as np

from asound_stream.groups.chart import is_in
from asound_stream.groups.links import links_of, members_of
from asound_stream.groups.model import WORLD
from asound_stream.groups.ownership import Fit, tally
from asound_stream.index.jit import Array, Record, kernel, step

SHARP = 5  # how many times smaller or larger the share must become
RECENT, RECENT_CONTACTS = 8, 3  # an outsider is tried if so many of its last links are with a group
VISITOR = 0.25  # how often a visitor is in a group's links, against a member
STANDING = np.dtype(
    [
        ("entity", "i8"), ("group", "i8"),
        ("together", "f8"),  # the weight of the entity's links that are with the group
        ("occasions", "f8"),  # their number, repeats included
        ("left", "f8"), ("joined", "f8"), ("newcomer", "f8"), ("visitor", "f8"),  # the probability of each
        ("left_at", "i8"),  # the first link after leaving
    ]
)  # fmt: skip


def standings(
    fit: Fit, counts: Array, keys: Array, probabilities: Array, *, ordered: bool, uneven: bool
) -> Array:
    """For these memberships, and those that recent links suggest, in order of key."""
    count, suggested = len(fit.chart.sizes), np.empty(2 * fit.links.entity_count, np.int64)
    every = np.union1d(keys, suggested[: _suggest(fit, np.zeros(count, np.int64), suggested)])
    found = np.zeros(len(every), STANDING)
    found["entity"], found["group"] = np.divmod(every, count)
    owned = fit.insiders.sum(axis=1)
    _find_changes(fit, counts, (owned + 1) / (fit.links.weights.sum() + 2), ordered, found)
    if uneven:
        is_member = np.isin(every, keys[probabilities >= 0.5]) & (found["left"] < 0.5)
        inside = (fit.insiders * np.arange(fit.insiders.shape[1])).sum(axis=1)
        found["visitor"] = _visitors(found, is_member, ((inside + 1) / fit.chart.volumes)[found["group"]])
    return found


def as_of_now(probabilities: Array, standing: Array) -> Array:
    held = probabilities * (1 - standing["visitor"])
    return (held + (1 - held) * np.maximum(standing["joined"], standing["newcomer"])) * (1 - standing["left"])


def _visitors(found: Array, is_member: Array, expected: Array) -> Array:
    """The model has only members, and outsiders who all come equally seldom. Real outsiders have friends.

    So each of an entity's groups is set against its main one: do its links split between the two
    as a member's would, or as a visitor's?
    """
    order = np.lexsort((-found["together"] * is_member / expected, found["entity"]))
    main = order[np.searchsorted(found["entity"], found["entity"])]
    # Repeats tell where its time goes, but add no certainty.
    both = found["together"] + found["together"][main]
    here = both * found["occasions"] / (found["occasions"] + found["occasions"][main]).clip(1)
    share = expected / (expected + expected[main])
    log_odds = here * math.log(VISITOR) - both * np.log1p(share * (VISITOR - 1))
    is_further = is_member[main] & (main != np.arange(len(found)))
    return is_further * np.exp(-np.logaddexp(0, -log_odds))


@kernel
def _suggest(fit: Fit, contacts: Array, keys: Array) -> int:
    count = 0
    for entity in range(len(fit.chart.counts)):
        for link in links_of(fit.links, entity)[-RECENT:]:
            for group in fit.touched[: tally(fit, link)]:
                fit.present[group] = 0
                contacts[group] += 1
                if contacts[group] == RECENT_CONTACTS and count < len(keys):
                    keys[count] = entity * len(contacts) + group
                    count += 1
        contacts[:] = 0
    return count


@kernel
def _find_changes(fit: Fit, counts: Array, chances: Array, ordered: bool, found: Array) -> None:
    """`chances` is each group's share of all links, which is what a stranger's links would show."""
    for standing in found:
        links, total = links_of(fit.links, standing.entity), 0.0
        for link in links:
            total += fit.links.weights[link]
            if _is_with(fit, link, standing):
                standing.together += fit.links.weights[link]
                standing.occasions += counts[link]
        hits, chance = standing.together, chances[standing.group]
        left = joined = newcomer = -math.inf
        if hits > total * max(0.5, chance):  # a newcomer, with fewer links than the members of long standing
            newcomer = _binomial(hits, total) - hits * math.log(chance) - (total - hits) * math.log1p(-chance)
        early_hits = early = 0.0
        for place in range(len(links) - 1 if ordered else 0):
            early += fit.links.weights[links[place]]
            early_hits += fit.links.weights[links[place]] * _is_with(fit, links[place], standing)
            before, after = early_hits / early, (hits - early_hits) / (total - early)
            fell, rose = SHARP * after < before, SHARP * before < after and SHARP * after > 1
            if fell or rose:
                ratio = _binomial(early_hits, early) + _binomial(hits - early_hits, total - early)
                ratio -= _binomial(hits, total)
                if fell and ratio > left:
                    left, standing.left_at = ratio, links[place + 1]
                joined = max(joined, ratio) if rose else joined
        # The prior expects one change among all the entities, groups and places.
        looks = math.log(len(fit.chart.counts) * len(chances) * (len(links) + 1))
        standing.left, standing.joined = 1 / (1 + math.exp(looks - left)), 1 / (1 + math.exp(looks - joined))
        standing.newcomer = 1 / (1 + math.exp(looks - newcomer))


@step
def _is_with(fit: Fit, link: int, standing: Record) -> bool:
    """Whether half of the link's other members are in the group, and no other group owns it."""
    if fit.owned[link].owner != standing.group and fit.owned[link].owner != WORLD:
        return False
    inside = 0
    for member in members_of(fit.links, link):
        inside += member != standing.entity and is_in(fit.chart, member, standing.group) > 0
    return 2 * inside >= len(members_of(fit.links, link)) - 1


@step
def _binomial(hits: float, total: float) -> float:
    """The log likelihood at the best rate."""
    if not 0 < hits < total:
        return 0.0
    return hits * math.log(hits / total) + (total - hits) * math.log((total - hits) / total)
