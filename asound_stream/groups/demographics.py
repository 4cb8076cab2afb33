"""P(chart | demographics): a naive Bayes classifier for each group (the paper's "Demographic Model").

Its parameters are integrated out, so an entity is judged by the counts of all the others, and an
attribute that says nothing about a group costs it little.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, step

MISSING = -1


class Demographics(NamedTuple):
    values: Array  # by entity and attribute: a number for the value, or MISSING
    attributes: Array  # of each value
    holders: Array  # of each value
    known: Array  # for each attribute, how many entities have it
    strengths: Array  # for each attribute, its number of values: the weight of the Dirichlet prior

    @classmethod
    def of(cls, entity_count: int, described: Mapping[int, Mapping[str, str]]) -> "Demographics":
        names = sorted({name for attributes in described.values() for name in attributes})
        values = np.full((entity_count, len(names)), MISSING, np.int32)
        attributes: list[int] = []
        for column, name in enumerate(names):
            having = [entity for entity, given in described.items() if name in given]
            seen = sorted({described[entity][name] for entity in having})
            numbers = {value: number for number, value in enumerate(seen, len(attributes))}
            values[having, column] = [numbers[described[entity][name]] for entity in having]
            attributes += [column] * len(seen)
        columns = np.array(attributes, np.int64)
        holders = np.bincount(values[values != MISSING], minlength=len(columns))
        return cls(values, columns, holders, (values != MISSING).sum(axis=0), np.bincount(columns))

    def census(self, groups: Sequence[Array]) -> "Census":
        holders = np.zeros((len(groups), len(self.holders)), np.int32)
        known = np.zeros((len(groups), len(self.known)), np.int32)
        for group, members in enumerate(groups if len(self.known) else ()):
            values = self.values[members]
            np.add.at(holders[group], values[values != MISSING], 1)
            known[group] = (values != MISSING).sum(axis=0)
        return Census(holders, known)


class Census(NamedTuple):
    """The `holders` and `known` of each group's members."""

    holders: Array
    known: Array


@step
def enter(people: Demographics, census: Census, entity: int, group: int, change: int) -> None:
    for attribute in range(len(people.known)):
        value = people.values[entity, attribute]
        if value != MISSING:
            census.holders[group, value] += change
            census.known[group, attribute] += change


@step
def size_log_odds(others: int, entity_count: int) -> float:
    """The odds of being in a group with so many other members, before any evidence."""
    return math.log((others + 1) / (entity_count - others))


@step
def attribute_log_odds(
    people: Demographics, census: Census, entity: int, group: int, is_member: int
) -> float:
    """The sum over the entity's attributes of ln P(value | member) - ln P(value | outsider)."""
    log_odds = 0.0
    for attribute in range(len(people.known)):
        value = people.values[entity, attribute]
        if value != MISSING:
            prior, strength = _prior_count(people, value), people.strengths[attribute]
            alike = census.holders[group, value] - is_member
            known = census.known[group, attribute] - is_member
            inside = (alike + prior) / (known + strength)
            alike, known = people.holders[value] - 1 - alike, people.known[attribute] - 1 - known
            log_odds += math.log(inside * (known + strength) / (alike + prior))
    return log_odds


@step
def log_prior(people: Demographics, census: Census, group: int, size: int) -> float:
    """ln P(a group's members | demographics), less a constant. One more member adds the two odds above."""
    entity_count = len(people.values)
    total = math.lgamma(size + 1) + math.lgamma(entity_count - size + 1) - math.lgamma(entity_count + 2)
    for value in range(len(people.holders)):
        if census.holders[group, value]:
            total += _split(census.holders[group, value], people.holders[value], _prior_count(people, value))
    for attribute in range(len(people.known)):
        total -= _split(census.known[group, attribute], people.known[attribute], people.strengths[attribute])
    return total


@step
def _prior_count(people: Demographics, value: int) -> float:
    attribute = people.attributes[value]
    return people.strengths[attribute] * people.holders[value] / people.known[attribute]


@step
def _split(inside: int, everyone: int, prior: float) -> float:
    """A term of the Dirichlet-multinomial, for two separate populations against one."""
    apart = math.lgamma(inside + prior) + math.lgamma(everyone - inside + prior)
    return apart - math.lgamma(everyone + prior) - math.lgamma(prior)
