"""Tubeworld, from Kubica et al. (2002). People are points in a square, and a group is a band across it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asound_stream.events import Kind
from asound_stream.events.attributes import parse_attributes
from asound_stream.index.jit import Array
from asound_stream.worlds.world import World, events_of, named, named_sets

PEOPLE, GROUPS, BLOCKS = 100, 4, 4
NOISE = 0.2  # the paper's own rates are not legible in our copy


class Tubes(NamedTuple):
    groups: list[Array]
    attributes: list[dict[str, str]]  # by person: the block of the square
    sizes: Array  # by link
    members: Array  # those of one link after another


def draw_tubes(rng: np.random.Generator, links: int, pi: float, pr: float) -> Tubes:
    """pi is the chance of an innocent link, and pr that of an innocent member."""
    places, groups = rng.random((PEOPLE, 2)), list[Array]()
    while len(groups) < GROUPS:
        along, across = rng.permutation(places.T)
        start, end = rng.random(2)
        inside = np.flatnonzero(abs(across - start - (end - start) * along) < rng.uniform(0.05, 0.2))
        groups += [inside] if len(inside) >= 2 else []
    attributes = [{"x": str(x), "y": str(y)} for x, y in (places * BLOCKS).astype(int)]
    sizes, members = rng.integers(2, 6, links).clip(max=max(map(len, groups))), []
    for size in sizes:
        if rng.random() < pi:
            members += [*rng.choice(np.arange(PEOPLE), size, replace=False)]
            continue
        group = groups[rng.choice([each for each in range(GROUPS) if len(groups[each]) >= size])]
        strangers = rng.binomial(size, pr)
        members += [*rng.choice(group, size - strangers, replace=False)]
        members += [*rng.choice(np.delete(np.arange(PEOPLE), group), strangers, replace=False)]
    return Tubes(groups, attributes, sizes, np.array(members))


def tubeworld(size: int, seed: int = 0) -> World:
    """Each person's attributes, and then `size` links. The groups may overlap."""
    tubes = draw_tubes(np.random.default_rng(seed), size, NOISE, NOISE)
    attributes = pa.array(map(parse_attributes, tubes.attributes), pa.large_string())
    link = named("link-", np.arange(size).repeat(tubes.sizes))
    people = events_of(Kind.ATTRIBUTES, named("person-", np.arange(PEOPLE)), attributes=attributes)
    links = events_of(Kind.LINK, named("person-", tubes.members), affiliation=link)
    return pa.concat_tables([people, links]), named_sets("person-", tubes.groups)
