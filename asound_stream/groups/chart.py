"""The paper's chart: who is in which group. Kernels change it in place."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asound_stream.groups.demographics import Census, Demographics, enter
from asound_stream.index.jit import Array, step, view

MOST_MEMBERSHIPS = 32  # of one entity
SMALLEST_GROUP = 2

Shape = tuple[int, float, float]  # a group's size, and the log of the mean activity inside and outside it


class Chart(NamedTuple):
    memberships: Array  # a row for each entity, which starts with its groups
    counts: Array  # how many groups each entity is in
    sizes: Array  # of the groups
    activities: Array  # how readily each entity is drawn into a link; their mean is 1
    volumes: Array  # the sum of each group's activities
    tilts: Array  # by group, the last two numbers of its Shape
    people: Demographics
    census: Census

    @classmethod
    def of(cls, groups: Sequence[Array], people: Demographics, activities: Array) -> "Chart":
        memberships = np.zeros((len(people.values), min(len(groups), MOST_MEMBERSHIPS)), np.int16)
        counts, admitted = np.zeros(len(people.values), np.uint8), []
        for group, members in enumerate(groups):
            admitted.append(members := members[counts[members] < MOST_MEMBERSHIPS])
            memberships[members, counts[members]] = group
            counts[members] += 1
        sizes = np.array([len(members) for members in admitted], np.int64)
        volumes = np.array([activities[members].sum() for members in admitted], np.float64)
        tilts = np.array([shape(*each, len(counts))[1:] for each in zip(sizes, volumes, strict=True)])
        return cls(
            memberships,
            counts,
            sizes,
            activities,
            volumes,
            tilts.reshape(-1, 2),
            people,
            people.census(admitted),
        )

    def shares(self) -> Array:
        """How often each group is chosen: all alike, as in the paper, unless entities differ in activity."""
        weights = self.volumes + 1 if np.ptp(self.activities) else np.ones(len(self.sizes))
        return weights / weights.sum()

    def pairs(self) -> tuple[Array, Array]:
        """The entity and the group of each membership."""
        entities = np.flatnonzero(self.counts)
        rows, slots = np.nonzero(np.arange(self.memberships.shape[1]) < self.counts[entities, None])
        return entities[rows], self.memberships[entities[rows], slots]

    def groups(self) -> list[Array]:
        """Each group's members, in order."""
        entities, groups = self.pairs()
        return np.split(entities[np.argsort(groups, kind="stable")], np.cumsum(self.sizes))[:-1]

    def likeness(self) -> Array:
        """For each two groups, the members they share over their mean size."""
        held = np.arange(self.memberships.shape[1]) < self.counts[:, None]
        shared = [
            np.bincount(self.memberships[members][held[members]], minlength=len(self.sizes))
            for members in self.groups()
        ]
        return 2 * np.array(shared) / np.add.outer(self.sizes, self.sizes).clip(1)


@view
def groups_of(chart: Chart, entity: int) -> Array:
    return chart.memberships[entity, : chart.counts[entity]]


@step
def shape(size: int, volume: float, entity_count: int) -> Shape:
    inner = math.log(volume / size) if size else 0.0
    outer = math.log((entity_count - volume) / (entity_count - size)) if size < entity_count else 0.0
    return size, inner, outer


@step
def shape_of(chart: Chart, group: int) -> Shape:
    return chart.sizes[group], chart.tilts[group, 0], chart.tilts[group, 1]


@step
def is_in(chart: Chart, entity: int, group: int) -> int:
    found = 0
    for each in groups_of(chart, entity):
        found += each == group
    return found


@step
def can_flip(chart: Chart, entity: int, group: int) -> bool:
    if is_in(chart, entity, group):
        return chart.sizes[group] > SMALLEST_GROUP
    return chart.counts[entity] < MOST_MEMBERSHIPS


@step
def flip(chart: Chart, entity: int, group: int) -> None:
    change, row, count = 1, chart.memberships[entity], np.int64(chart.counts[entity])
    for slot in range(count):
        if row[slot] == group:
            change, row[slot] = -1, row[count - 1]
    if change > 0:
        row[count] = group
    chart.counts[entity] = count + change
    chart.sizes[group] += change
    chart.volumes[group] += change * chart.activities[entity]
    _, chart.tilts[group, 0], chart.tilts[group, 1] = shape(
        chart.sizes[group], chart.volumes[group], len(chart.counts)
    )
    enter(chart.people, chart.census, entity, group, change)
