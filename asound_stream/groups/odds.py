"""The log odds of an entity's memberships, each given the rest of the chart."""

import math

from asound_stream.groups.chart import is_in, shape, shape_of
from asound_stream.groups.demographics import attribute_log_odds, size_log_odds
from asound_stream.groups.links import links_of, members_of
from asound_stream.groups.model import combine, dilution, link_given_group
from asound_stream.groups.ownership import Fit, tally
from asound_stream.index.jit import Array, Record, kernel, step


@kernel
def membership_log_odds(fit: Fit, entity: int, group: int) -> tuple[float, float, float, float]:
    """Four parts: from the group's size, the entity's attributes, its links, and the links that lack it."""
    odds = fit.odds[0]
    odds.group = group
    weigh(fit, entity, fit.odds[:1])
    return odds.by_size, odds.by_attributes, odds.by_links, odds.by_absence


@kernel
def weigh(fit: Fit, entity: int, candidates: Array) -> None:
    """Fill in the ODDS of some groups, in one pass over the entity's links."""
    model = fit.model
    for odds in candidates:
        _begin(fit, entity, odds)
    for link in links_of(fit.links, entity):
        link_type, size = fit.links.types[link], len(members_of(fit.links, link))
        weight, owner, touched = (
            fit.links.weights[link],
            fit.owned[link].owner,
            fit.touched[: tally(fit, link)],
        )
        total = _find_rivals(fit, link_type, size, touched)
        for odds in candidates:
            group, flipped = odds.group, (odds.size, odds.inner, odds.outer)
            inside = fit.present[group]
            term = link_given_group(model, link_type, size, inside + odds.change, group, flipped)
            if_flipped = combine(fit.rivals[group] if inside else total, term, fit.exact)
            odds.by_links += odds.change * weight * (if_flipped - total)
            if group == owner:  # counted as lacking the entity, which it does not
                odds.by_absence -= weight * _diluted(fit, odds, inside, 0)
                odds.by_absence -= weight * _diluted(fit, odds, 0, size - inside)
        for group in touched:
            fit.present[group] = 0


@step
def _begin(fit: Fit, entity: int, odds: Record) -> None:
    """All that does not depend on the entity's links."""
    chart, group, everyone = fit.chart, odds.group, len(fit.chart.counts)
    is_member = is_in(chart, entity, group)
    odds.change = 1 - 2 * is_member
    odds.size, odds.inner, odds.outer = shape(
        chart.sizes[group] + odds.change,
        chart.volumes[group] + odds.change * chart.activities[entity],
        everyone,
    )
    odds.by_size = size_log_odds(chart.sizes[group] - is_member, everyone)
    odds.by_attributes = attribute_log_odds(chart.people, chart.census, entity, group, is_member)
    odds.by_links = odds.by_absence = 0.0
    for count in range(1, fit.insiders.shape[1]):
        if fit.insiders[group, count] + fit.outsiders[group, count]:
            odds.by_absence += fit.insiders[group, count] * _diluted(fit, odds, count, 0)
            odds.by_absence += fit.outsiders[group, count] * _diluted(fit, odds, 0, count)


@step
def _diluted(fit: Fit, odds: Record, inside: int, outside: int) -> float:
    now, flipped = shape_of(fit.chart, odds.group), (odds.size, odds.inner, odds.outer)
    apart, joined = (now, flipped) if odds.change > 0 else (flipped, now)
    return dilution(fit.model, inside, outside, apart, joined)


@step
def _find_rivals(fit: Fit, link_type: int, size: int, touched: Array) -> float:
    """Returns ln P(link), and puts in `rivals` what it would be without each of the groups."""
    before, after = fit.model.world[link_type, size], -math.inf
    for group in touched:
        term = link_given_group(
            fit.model, link_type, size, fit.present[group], group, shape_of(fit.chart, group)
        )
        fit.terms[group], fit.rivals[group], before = term, before, combine(before, term, fit.exact)
    for place in range(len(touched) - 1, 0, -1):
        after = combine(after, fit.terms[touched[place]], fit.exact)
        fit.rivals[touched[place - 1]] = combine(fit.rivals[touched[place - 1]], after, fit.exact)
    return before
