"""Which group owns each link."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.groups.chart import Chart, groups_of, shape_of
from asound_stream.groups.demographics import log_prior
from asound_stream.groups.links import Links, members_of
from asound_stream.groups.model import WORLD, Model, Rates, combine, link_given_group
from asound_stream.index.jit import Array, kernel, step
from asound_stream.index.names import mix

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
OWNED = np.dtype([("owner", "i2"), ("runner_up", "i2"), ("inside", "i4"), ("gain", "f8"), ("margin", "f8")])
# A membership's log odds. A flip makes this `change` to the group's size, and gives it this Shape.
ODDS = np.dtype(
    [
        *[(name, "i8") for name in ("group", "change", "size")],
        *[(name, "f8") for name in ("inner", "outer", "by_size", "by_attributes", "by_links", "by_absence")],
    ]
)


class Fit(NamedTuple):
    """A chart and its links. With `exact`, owners are drawn by chance; or else each is the likeliest."""

    links: Links
    chart: Chart
    model: Model
    exact: bool
    owned: Array  # an OWNED for each link
    insiders: Array  # by group and count: the weight of its links with that many members inside it
    outsiders: Array  # likewise, outside it
    present: Array  # scratch: by group, how many of one link's members are in it
    touched: Array  # scratch: the groups for which that is not zero
    terms: Array  # scratch: by group, its term of one link's probability
    rivals: Array  # scratch: and all the other terms
    odds: Array  # scratch: an ODDS for each group that one entity may join or leave
    dice: Array  # the state of SplitMix64

    @classmethod
    def of(
        cls, links: Links, chart: Chart, rates: Rates, seed: int | None = None, population: int = 0
    ) -> "Fit":
        """A seed makes it `exact`. `population` is N, if not the number of entities in the links."""
        count, largest = len(chart.sizes), int(links.sizes.max(initial=0))
        fit = cls(
            links, chart, Model.of(rates, chart.shares(), population or links.entity_count, largest),
            seed is not None,
            np.zeros(len(links.types), OWNED),
            np.zeros((count, largest + 1)), np.zeros((count, largest + 1)),
            np.zeros(count, np.int32), np.zeros(count, np.int32),
            np.zeros(count), np.zeros(count), np.zeros(count, ODDS), np.array([seed or 0], np.uint64),
        )  # fmt: skip
        assign(fit)
        return fit

    def log_priors(self) -> Array:
        priors = np.empty(len(self.chart.sizes))
        _log_priors(self.chart, priors)
        return priors

    def log_likelihood(self) -> float:
        """Equation 1. With no groups, every link is the world's."""
        if not len(self.chart.sizes):
            return 0.0
        return float((self.links.weights * self.owned["gain"]).sum())

    def objective(self) -> float:
        """ln P(links | chart) + ln P(chart | demographics), where any of the K! orders of groups will do."""
        return self.log_likelihood() + self.log_priors().sum() + math.lgamma(len(self.chart.sizes) + 1)


@kernel
def assign(fit: Fit) -> None:
    fit.insiders[:] = 0
    fit.outsiders[:] = 0
    for link in range(len(fit.owned)):
        choose_owner(fit, link)


@step
def choose_owner(fit: Fit, link: int) -> None:
    """The link must not be counted among any group's yet."""
    link_type, size, owned = fit.links.types[link], len(members_of(fit.links, link)), fit.owned[link]
    chosen = total = fit.model.world[link_type, size]
    second = rest = -math.inf
    owned.owner, owned.runner_up, owned.inside = WORLD, WORLD, 0
    for group in fit.touched[: tally(fit, link)]:
        inside, fit.present[group] = fit.present[group], 0
        term = link_given_group(fit.model, link_type, size, inside, group, shape_of(fit.chart, group))
        total = combine(total, term, fit.exact)
        if roll(fit.dice) < math.exp(term - total) if fit.exact else term > chosen:
            loser, lost = owned.owner, chosen
            chosen, owned.owner, owned.inside = term, group, inside
        else:
            loser, lost = group, term
        rest = combine(rest, lost, fit.exact)
        if lost > second:
            second, owned.runner_up = lost, loser
    # Divided by the chance of this owner, so that a group's margins sum to what it adds to all links.
    owned.gain, owned.margin = total, (total - rest) * math.exp(total - chosen)
    count_owned(fit, link, 1)


@step
def count_owned(fit: Fit, link: int, sign: int) -> None:
    owned, weight = fit.owned[link], sign * fit.links.weights[link]
    if owned.owner != WORLD:
        fit.insiders[owned.owner, owned.inside] += weight
        fit.outsiders[owned.owner, len(members_of(fit.links, link)) - owned.inside] += weight


@step
def tally(fit: Fit, link: int) -> int:
    """Fill `present` and `touched`, and return how many groups are. The caller zeroes `present` again."""
    count = 0
    for entity in members_of(fit.links, link):
        for group in groups_of(fit.chart, entity):
            if not fit.present[group]:
                fit.touched[count] = group
                count += 1
            fit.present[group] += 1
    return count


@step
def roll(dice: Array) -> float:
    """Uniform on [0, 1)."""
    dice[0] += GOLDEN
    return (mix(dice[0]) >> np.uint64(11)) * 2.0**-53


@kernel
def _log_priors(chart: Chart, priors: Array) -> None:
    for group in range(len(priors)):
        priors[group] = log_prior(chart.people, chart.census, group, chart.sizes[group])
