"""A k-d tree over records of features, searched for the records that score highest with one of them."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.machine import prefetch
from asound_stream.index.stints import Index, degree_of
from asound_stream.scoring.model import ROUNDING, rounded

LEAF = 16
LINE = 8  # numbers that the cache fetches at once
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
    radii: Array  # the length of the longest record under the node
    recent: Records  # not yet in a leaf
    stretch: Array  # how much a difference in each feature was taken to matter

    @classmethod
    def of(cls, records: Records, stretch: Array) -> "Tree":
        missing = np.isnan(records.points)
        gappy, patterns = missing.any(axis=1), np.zeros(len(missing), np.int64)
        patterns[gappy] = (
            1 + np.unique(np.packbits(missing[gappy], axis=1), axis=0, return_inverse=True)[1].ravel()
        )
        sizes = np.bincount(patterns)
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
            levels = [combine.reduce(values.reshape(leaves, LEAF, *values.shape[1:]), axis=1)]
            while len(levels[0]) > 1:
                levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
            return np.concatenate([levels[0], *levels])

        gaps = np.isnan(arranged.points) & (order != UNUSED)[:, None]
        bounds = boxes(arranged.points, np.fmin), boxes(arranged.points, np.fmax), boxes(gaps, np.logical_or)
        lengths = np.sqrt(np.square(records.points).sum(axis=1, where=~missing))
        radii = boxes(np.append(lengths, 0.0)[order], np.maximum)
        return cls(arranged, *bounds, radii, records.take(order[:0]), stretch)

    def with_more(self, more: Records) -> "Tree":
        tree = self._replace(recent=self.recent.followed_by(more))
        is_short = len(tree.recent.entities) <= 4 * math.sqrt(len(self.records.entities))
        return tree if is_short else tree._rebuilt(self.stretch)

    def stretched(self, stretch: Array) -> "Tree":
        """Any tree gives the same answers, and one with about the right proportions is as quick."""
        ratios = stretch / self.stretch
        return self if ratios.max(initial=0) <= 2 * ratios.min(initial=np.inf) else self._rebuilt(stretch)

    def _rebuilt(self, stretch: Array) -> "Tree":
        return Tree.of(self.records.take(self.records.sequences != UNUSED).followed_by(self.recent), stretch)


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
    m, d = abs(x + y) / 2, (x - y) / 2
    usual = _term(formula, formula.constants[feature], formula.distances[feature], m, d)
    if formula.stray[0] > -math.inf:
        return max(usual, _term(formula, formula.stray[0], formula.stray[1], m, d))
    return usual


@step
def _term(formula: Formula, constant: float, distance: float, m: float, d: float) -> float:
    return rounded(constant - distance * d**2 + formula.rarity * min(m, formula.limit) ** 2)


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
    is_outward = True  # whether the score is by rarity alone
    for distance in formula.distances:
        is_outward &= distance == 0
    # The stack holds nodes, each followed by its ceiling.
    leaves, depth = len(tree.lows) // 2, 2
    stack[0], stack[1] = 1, _ceiling(tree, formula, 1, point, is_outward)
    while depth:
        depth -= 2
        node = wide(stack[depth])
        if stack[depth + 1] < floor:
            continue
        if node >= leaves:
            first = (node - leaves) * LEAF
            count, floor = _offer(
                tree.records, first, first + LEAF, formula, index, entity, point, floor, found, scores, count
            )
            continue
        left = _ceiling(tree, formula, 2 * node, point, is_outward)
        right = _ceiling(tree, formula, 2 * node + 1, point, is_outward)
        for child, ceiling in (
            (2 * node + (left >= right), min(left, right)),
            (2 * node + (left < right), max(left, right)),
        ):
            if ceiling >= floor:
                _send_for(tree, child)
                stack[depth], stack[depth + 1], depth = child, ceiling, depth + 2
    return count


@step
def _send_for(tree: Tree, node: int) -> None:
    """What a visit to the node will read."""
    first, width = (node - len(tree.lows) // 2) * LEAF, tree.lows.shape[1]
    if first < 0:
        for at in range(2 * node * width, (2 * node + 2) * width, LINE):
            prefetch(tree.lows, at)
            prefetch(tree.highs, at)
    else:
        prefetch(tree.records.sequences, first)
        for at in range(first * width, (first + LEAF) * width, LINE):
            prefetch(tree.records.points, at)


@step
def _ceiling(tree: Tree, formula: Formula, node: int, point: Array, is_outward: bool) -> float:
    """Safe because it takes each feature at its best in the node's box."""
    total, is_empty = 0.0, True
    for feature in range(len(point)):
        x, low, high = point[feature], tree.lows[node, feature], tree.highs[node, feature]
        is_empty &= math.isnan(low)
        if math.isnan(x) or math.isnan(low):
            total += 0.0 if math.isnan(x) else formula.lacking
            continue
        best = _peak(formula, formula.constants[feature], formula.distances[feature], x, low, high)
        if formula.stray[0] > -math.inf:
            best = max(best, _peak(formula, formula.stray[0], formula.stray[1], x, low, high))
        total += max(best, formula.lacking) if tree.gaps[node, feature] else best
    if is_empty:
        return -math.inf
    return min(total, _outward_ceiling(tree, formula, node, point)) if is_outward else total


@step
def _peak(formula: Formula, constant: float, distance: float, x: float, low: float, high: float) -> float:
    """The most that a feature can add, for x and a value from `low` to `high`.

    Where distance outweighs rarity the term is concave, so the best value is the nearest to its summit.
    Elsewhere it is safe to take the best midpoint and the best difference apart.
    """
    if distance > formula.rarity:
        summit = abs(x) * ((distance + formula.rarity) / (distance - formula.rarity))
        summit = math.copysign(min(summit, max(2 * formula.limit - abs(x), abs(x))), x)
        y = min(max(summit, low), high)
        return _term(formula, constant, distance, abs(x + y) / 2, (x - y) / 2)
    gap = max(low - x, x - high, 0.0) if distance >= 0 else max(x - low, high - x)
    return _term(formula, constant, distance, max(abs(x + low), abs(x + high)) / 2, gap / 2)


@step
def _outward_ceiling(tree: Tree, formula: Formula, node: int, point: Array) -> float:
    """No record lies in the far corner of a box. Safe because |x + y|^2 = |x|^2 + 2 x.y + |y|^2, where the
    radius bounds |y|, and both it and the box bound x.y."""
    constants = square = product = 0.0
    for feature in range(len(point)):
        x, low, high = point[feature], tree.lows[node, feature], tree.highs[node, feature]
        if not (math.isnan(x) or math.isnan(low)):
            least = 0.0 if tree.gaps[node, feature] else -math.inf
            constants += max(formula.constants[feature], formula.stray[0], least) + ROUNDING
            square, product = square + x * x, product + max(x * low, x * high, least)
    radius = tree.radii[node]
    return (
        constants + formula.rarity * (square + 2 * min(product, math.sqrt(square) * radius) + radius**2) / 4
    )


@step
def _offer(
    records: Records, first: int, stop: int, formula: Formula, index: Index, entity: int, point: Array,
    floor: float, found: Array, scores: Array, count: int,
) -> tuple[int, float]:  # fmt: skip
    for place in range(first, stop):
        if records.sequences[place] == UNUSED:
            continue
        score, shared = 0.0, 0
        for feature in range(len(point)):
            x, y = point[feature], records.points[place, feature]
            if not (math.isnan(x) or math.isnan(y)):
                score, shared = score + term(formula, feature, x, y), shared + 1
            elif not math.isnan(x):
                score += formula.lacking
        if score < floor or not shared:
            continue
        other = records.entities[place]
        if other == entity or not _is_current(index, other, records.sequences[place]):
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
