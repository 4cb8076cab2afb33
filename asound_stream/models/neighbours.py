"""A k-d tree over records of features, searched for the records that score highest with one of them."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, degree_of
from asound_stream.scoring.model import ROUNDING, rounded

LEAF = 16
SMALLEST_GROUP = 64  # records with a rarer pattern of missing features share one tree
UNUSED = -1  # the sequence of a record that only pads a leaf


class Formula(NamedTuple):
    """A pair's score: over the features that both have, the sum of

    constant + rarity * min(m, limit)^2 - distance * d^2, for their midpoint m and half difference d.
    Where `stray` gives a constant and a distance that score a feature higher, those count instead.
    """

    constants: Array
    distances: Array
    rarity: float
    limit: float
    stray: tuple[float, float] = (-math.inf, 0.0)
    lacking: float = 0.0  # what a search adds for each feature that the other record lacks


class Records(NamedTuple):
    """Records in standard units, NaN where missing. Some have been replaced, and some are yet to apply."""

    points: Array
    entities: Array
    sequences: Array

    def take(self, places: Array) -> "Records":
        return Records(self.points[places], self.entities[places], self.sequences[places])

    def followed_by(self, more: "Records") -> "Records":
        return Records(*(np.concatenate(halves) for halves in zip(self, more, strict=True)))


class Tree(NamedTuple):
    """Node 1 is the root, and node n has children 2n and 2n + 1. The second half of the nodes are leaves."""

    records: Records
    lows: Array
    highs: Array
    gaps: Array  # whether any record under the node lacks the feature
    recent: Records  # not yet in a leaf

    @classmethod
    def of(cls, records: Records, stretch: Array) -> "Tree":
        """`stretch` says how much a difference in each feature matters."""
        missing = np.isnan(records.points)
        _, patterns, sizes = np.unique(
            np.packbits(missing, axis=1), axis=0, return_inverse=True, return_counts=True
        )
        patterns = np.where(sizes[patterns] < SMALLEST_GROUP, -1, patterns)
        # A group fills a power of two of leaves, so with the largest first each has a subtree to itself.
        groups = [
            _arrange(np.flatnonzero(patterns == each), records.points, stretch)
            for each in np.unique(patterns)
        ]
        order = np.concatenate([*sorted(groups, key=len, reverse=True), np.empty(0, np.int64)])
        leaves = 1 << max(len(order) // LEAF - 1, 0).bit_length()
        order = np.pad(order, (0, leaves * LEAF - len(order)), constant_values=UNUSED)
        blank = Records(np.full((1, len(stretch)), np.nan), np.zeros(1, np.int64), np.full(1, UNUSED))
        arranged = records.followed_by(blank).take(order)

        def boxes(values: Array, combine: np.ufunc) -> Array:
            levels = [combine.reduce(values.reshape(leaves, LEAF, len(stretch)), axis=1)]
            while len(levels[0]) > 1:
                levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
            return np.concatenate([levels[0], *levels])

        gaps = np.isnan(arranged.points) & (order != UNUSED)[:, None]
        bounds = boxes(arranged.points, np.fmin), boxes(arranged.points, np.fmax), boxes(gaps, np.logical_or)
        return cls(arranged, *bounds, records.take(order[:0]))

    def with_more(self, more: Records, stretch: Array) -> "Tree":
        recent = self.recent.followed_by(more)
        if len(recent.entities) <= 4 * math.sqrt(len(self.records.entities)):
            return self._replace(recent=recent)
        return Tree.of(self.records.take(self.records.sequences != UNUSED).followed_by(recent), stretch)


def _arrange(places: Array, points: Array, stretch: Array) -> Array:
    """Halve again and again at the median of the widest feature, then pad each leaf."""
    leaves = 1 << ((len(places) - 1) // LEAF).bit_length()
    size = -(-len(places) // leaves)
    scaled = np.nan_to_num(points[places] * stretch)
    order = np.arange(leaves * size)[None, :]  # past the end are repeats, which are dropped below
    while len(order) < leaves and len(stretch):
        some = scaled[order[:, :: max(order.shape[1] // 16, 1)] % len(places)]
        keys = scaled[order % len(places), some.var(axis=1).argmax(axis=1)[:, None]]
        halves = np.take_along_axis(order, keys.argpartition(order.shape[1] // 2, axis=1), axis=1)
        order = halves.reshape(2 * len(order), -1)
    arranged = np.where(order < len(places), places[order % len(places)], UNUSED).reshape(leaves, size)
    return np.pad(arranged, ((0, 0), (0, LEAF - size)), constant_values=UNUSED).ravel()


@step
def term(formula: Formula, feature: int, x: float, y: float) -> float:
    return _term(formula, feature, abs(x + y) / 2, (x - y) / 2)


@step
def _term(formula: Formula, feature: int, m: float, d: float) -> float:
    nearness = max(
        formula.constants[feature] - formula.distances[feature] * d**2,
        formula.stray[0] - formula.stray[1] * d**2,
    )
    return rounded(nearness + formula.rarity * min(m, formula.limit) ** 2)


@step
def search(
    tree: Tree, formula: Formula, index: Index, entity: int, point: Array, floor: float,
    found: Array, scores: Array, stack: Array,
) -> int:  # fmt: skip
    """List the other entities that score `floor` or more with `point`: the best, if `found` is too short.

    Returns how many. Once `found` is full, which of the equal lowest are in it is arbitrary.
    """
    count, floor = _offer(
        tree.recent, 0, len(tree.recent.entities), formula, index, entity, point, floor, found, scores, 0
    )
    leaves, stack[0], depth = len(tree.lows) // 2, 1, 1
    while depth:
        depth -= 1
        node = wide(stack[depth])
        if count == len(found) and _ceiling(tree, formula, node, point) < floor:
            continue
        if node >= leaves:
            first = (node - leaves) * LEAF
            count, floor = _offer(
                tree.records, first, first + LEAF, formula, index, entity, point, floor, found, scores, count
            )
            continue
        left, right = _ceiling(tree, formula, 2 * node, point), _ceiling(tree, formula, 2 * node + 1, point)
        for child, ceiling in (
            (2 * node + (left >= right), min(left, right)),
            (2 * node + (left < right), max(left, right)),
        ):
            stack[depth] = child
            depth += ceiling >= floor
    return count


@step
def _ceiling(tree: Tree, formula: Formula, node: int, point: Array) -> float:
    """Safe because it takes the best midpoint and the best difference that the node's box allows."""
    total, is_empty = 0.0, True
    for feature in range(len(point)):
        x, low, high = point[feature], tree.lows[node, feature], tree.highs[node, feature]
        is_empty &= math.isnan(low)
        if math.isnan(x) or math.isnan(low):
            total += 0.0 if math.isnan(x) else formula.lacking
            continue
        gap = max(low - x, x - high, 0.0) if formula.distances[feature] >= 0 else max(x - low, high - x)
        best = _term(formula, feature, max(abs(x + low), abs(x + high)) / 2, gap / 2)
        total += max(best, formula.lacking) if tree.gaps[node, feature] else best
    return -math.inf if is_empty else total


@step
def _offer(
    records: Records, first: int, stop: int, formula: Formula, index: Index, entity: int, point: Array,
    floor: float, found: Array, scores: Array, count: int,
) -> tuple[int, float]:  # fmt: skip
    for place in range(first, stop):
        other = records.entities[place]
        if records.sequences[place] == UNUSED or other == entity:
            continue
        score, shared = 0.0, 0
        for feature in range(len(point)):
            x, y = point[feature], records.points[place, feature]
            if not (math.isnan(x) or math.isnan(y)):
                score, shared = score + term(formula, feature, x, y), shared + 1
            elif not math.isnan(x):
                score += formula.lacking
        if score < floor or not shared or not _is_current(index, other, records.sequences[place]):
            continue
        slot = count if count < len(found) else _lowest_place(scores)
        found[slot], scores[slot], count = other, score, min(count + 1, len(found))
        if count == len(found):
            floor = lowest_of(scores) + ROUNDING / 2
    return count, floor


@step
def _is_current(index: Index, entity: int, sequence: int) -> bool:
    return degree_of(index, entity) > 0 and items_of(index.histories, entity)[0].last_sequence == sequence


@step
def lowest_of(scores: Array) -> float:
    return scores[_lowest_place(scores)]


@step
def _lowest_place(scores: Array) -> int:
    lowest = 0
    for i in range(len(scores)):
        lowest = i if scores[i] < scores[lowest] else lowest
    return lowest
