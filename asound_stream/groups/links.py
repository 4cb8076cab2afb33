"""The paper's link data, as arrays that kernels can read from either side."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, kernel, view
from asound_stream.index.names import mix


class Links(NamedTuple):
    starts: Array  # where each link begins in `members`
    members: Array
    types: Array
    weights: Array
    first_links: Array  # where each entity begins in `appearances`
    appearances: Array  # each entity's links, in the order of the links

    @classmethod
    def of(cls, sizes: Array, members: Array, types: Array, weights: Array, entity_count: int) -> "Links":
        members = members.astype(np.int32, copy=False)
        first_links = offsets(np.bincount(members, minlength=entity_count))
        links = cls(
            offsets(sizes), members, types.astype(np.int32), weights.astype(np.float64),
            first_links, np.empty_like(members),
        )  # fmt: skip
        _list_appearances(links, first_links[:-1].copy())
        return links

    @property
    def entity_count(self) -> int:
        return len(self.first_links) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    def degrees(self, weights: Array) -> Array:
        """For each entity, the sum of these weights over its links."""
        return np.bincount(self.members, np.repeat(weights, self.sizes), self.entity_count)

    def take(self, chosen: Array, weights: Array | None = None) -> "Links":
        members = self.members[spans(self.starts, chosen)]
        weights = self.weights[chosen] if weights is None else weights
        return Links.of(self.sizes[chosen], members, self.types[chosen], weights, self.entity_count)

    def merged(self) -> "Merged":
        """Links of one type with the same members as one, which weighs in proportion to 1 + ln count.

        The model draws links independently, but people repeat themselves. At full weight, two friends
        who talk all day would pass for a group, and the class around them would not.
        """
        digests = np.empty(len(self.types), np.uint64)
        _digest(self, digests)
        _, from_end, counts = np.unique(digests[::-1], return_index=True, return_counts=True)
        order = np.argsort(-from_end)
        lasts, weights = len(digests) - 1 - from_end[order], 1 + np.log(counts[order])
        # Scaled to sum to Kish's effective sample size, since a heavy link is still one observation.
        return Merged(
            self.take(lasts, weights * weights.sum() / max((weights**2).sum(), 1)), lasts, counts[order]
        )


class Merged(NamedTuple):
    links: Links
    lasts: Array  # the last link that each stands for; they keep that order
    counts: Array  # how many each stands for


def offsets(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def spans(starts: Array, chosen: Array) -> Array:
    """Every position in the chosen lists, one list after another."""
    sizes = starts[chosen + 1] - starts[chosen]
    return np.repeat(starts[chosen] - offsets(sizes)[:-1], sizes) + np.arange(sizes.sum())


@view
def members_of(links: Links, link: int) -> Array:
    return links.members[links.starts[link] : links.starts[link + 1]]


@view
def links_of(links: Links, entity: int) -> Array:
    return links.appearances[links.first_links[entity] : links.first_links[entity + 1]]


@kernel
def _list_appearances(links: Links, cursors: Array) -> None:
    for link in range(len(links.types)):
        for entity in members_of(links, link):
            links.appearances[cursors[entity]] = link
            cursors[entity] += 1


@kernel
def _digest(links: Links, digests: Array) -> None:
    for link in range(len(digests)):
        digests[link] = mix(~np.uint64(links.types[link]))
        for entity in members_of(links, link):
            digests[link] += mix(np.uint64(entity + 1))
