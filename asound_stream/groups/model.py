"""How a chart makes links (the paper's "Link Data"), and how often they are innocent.

A link has `size` members, `inside` of them in the group at hand. Every probability is divided by
1 / C(N, size), that of drawing the members at random, so a log likelihood is a gain over chance.
"""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.groups.chart import Shape
from asound_stream.groups.links import Links
from asound_stream.index.jit import Array, step

WORLD = -1  # the owner of an innocent link
NEVER = 1e-9  # the rate of what a learner rules out; zero would make almost every chart impossible
FIRST_RATE = 0.2
HIGHEST_MEMBER_RATE = 0.5  # beyond it, a group's links would be mostly of other people
WIDEST_GAP, NOTCHES = 15, 512  # between two log terms that are both felt; and the table's steps in a unit
LOG_SUMS = np.log1p(np.exp(-np.arange(WIDEST_GAP * NOTCHES + 1) / NOTCHES))


class Assumptions(NamedTuple):
    """The four learners of the paper's Table 1."""

    innocent_links: bool = True
    innocent_members: bool = True


class Rates(NamedTuple):
    """The paper's link model: for each type of link, pi and pr."""

    innocent_link: Array
    innocent_member: Array

    @classmethod
    def first(cls, type_count: int, assumptions: Assumptions) -> "Rates":
        return cls(*(np.full(type_count, FIRST_RATE if allowed else NEVER) for allowed in assumptions))

    def learned(self, links: Links, owners: Array, insides: Array, assumptions: Assumptions) -> "Rates":
        """One EM step from the links' owners, with a prior worth five links."""

        def rate(part: Array, whole: Array | float) -> Array:
            part, whole = (
                np.bincount(links.types, links.weights * each, len(self.innocent_link))
                for each in (part, whole)
            )
            return (part + 5 * FIRST_RATE) / (whole + 5)

        pi, sizes = self.innocent_link[links.types], links.sizes
        innocent = (owners == WORLD) * pi / unowned(pi, self.innocent_member[links.types], sizes)
        link_rate = rate(innocent, 1.0)
        member_rate = rate((1 - innocent) * (sizes - insides), (1 - innocent) * sizes)
        return Rates(
            link_rate if assumptions.innocent_links else self.innocent_link,
            member_rate.clip(max=HIGHEST_MEMBER_RATE)
            if assumptions.innocent_members
            else self.innocent_member,
        )


def unowned(pi: Array, pr: Array, size: Array) -> Array:
    """The world's term of P(link). It stands in for the groups with no member in the link, too."""
    return pi + (1 - pi) * pr**size


class Model(NamedTuple):
    """The logs that the formulas need."""

    world: Array  # by link type and size
    chosen: Array  # (1 - pi) / K, by link type and group
    guilty: Array  # 1 - pr, by link type
    innocent: Array  # pr, likewise
    factorials: Array  # up to N

    @classmethod
    def of(cls, rates: Rates, shares: Array, entity_count: int, largest_link: int) -> "Model":
        pi, pr = rates
        return cls(
            np.log(unowned(pi[:, None], pr[:, None], np.arange(largest_link + 1))),
            np.log((1 - pi[:, None]) * shares),
            np.log1p(-pr),
            np.log(pr),
            np.log(np.arange(entity_count + 1).clip(1)).cumsum(),
        )


@step
def link_given_group(model: Model, link_type: int, size: int, inside: int, group: int, shape: Shape) -> float:
    """Equation 2 times the chance that the group is chosen, with the factorials that cancel left out:

    (1 - pi) / K * C(m, r) pr^r (1 - pr)^g / (C(|G|, g) C(N - |G|, r))
    """
    everyone, outside = len(model.factorials) - 1, size - inside
    if not inside or outside > everyone - shape[0]:
        return -math.inf
    rates = (
        model.chosen[link_type, group]
        + inside * model.guilty[link_type]
        + outside * model.innocent[link_type]
    )
    return rates + _arrangements(model, everyone, size) - _draws(model, inside, outside, shape)


@step
def combine(a: float, b: float, exact: bool) -> float:
    """Two terms of P(link): their sum, or by equation 3 only the larger."""
    larger, gap = max(a, b), abs(a - b)
    if exact and gap < WIDEST_GAP:  # read off a table, which is quicker and good to a millionth
        notch = int(gap * NOTCHES)
        return larger + LOG_SUMS[notch] + (gap * NOTCHES - notch) * (LOG_SUMS[notch + 1] - LOG_SUMS[notch])
    return larger


@step
def dilution(model: Model, inside: int, outside: int, apart: Shape, joined: Shape) -> float:
    """What equation 2 gains when the group grows by someone who is not in the link."""
    if inside > apart[0] or outside > len(model.factorials) - 1 - joined[0]:  # no such link leaves anyone out
        return 0.0
    return _draws(model, inside, outside, apart) - _draws(model, inside, outside, joined)


@step
def _draws(model: Model, inside: int, outside: int, group: Shape) -> float:
    """The denominator of equation 2. Where entities are drawn by activity, each counts by that."""
    size, inner, outer = group
    ways = _arrangements(model, size, inside) + _arrangements(
        model, len(model.factorials) - 1 - size, outside
    )
    return ways + inside * inner + outside * outer


@step
def _arrangements(model: Model, among: int, chosen: int) -> float:
    return model.factorials[among] - model.factorials[among - chosen]
