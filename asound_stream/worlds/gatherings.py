"""Links by the model of Kubica et al. (2002), among many more people than a Tubeworld holds."""

import numpy as np

from asound_stream.events import Kind
from asound_stream.worlds.tubes import NOISE
from asound_stream.worlds.world import World, events_of, named, named_sets

GROUPS, SMALLEST, LARGEST = 30, 10, 40
REGULARS = 2_000  # groups draw on so few people that they overlap


def meetings(size: int, seed: int = 0) -> World:
    """`size` links of up to five members. Most people are in no group, and appear only by chance."""
    rng = np.random.default_rng(seed)
    people, sizes = REGULARS + size // 10, rng.integers(SMALLEST, LARGEST + 1, GROUPS)
    rosters = np.array([rng.choice(REGULARS, LARGEST, replace=False) for _ in sizes])

    link = np.arange(size).repeat(rng.integers(2, 6, size))
    group = rng.integers(GROUPS, size=size)[link]
    innocent = (rng.random(size) < NOISE)[link] | (rng.random(len(link)) < NOISE)
    member = rosters[group, rng.integers(sizes[group])]
    person = np.where(innocent, rng.integers(people, size=len(link)), member)

    link, person = np.divmod(np.unique(link * people + person), people)
    events = events_of(Kind.LINK, named("person-", person), affiliation=named("link-", link))
    return events, named_sets(
        "person-", (roster[:count] for roster, count in zip(rosters, sizes, strict=True))
    )
