"""Friedland's two worlds of singletons and pairs."""

import numpy as np

from asound_stream.events import Kind
from asound_stream.events.features import feature_maps
from asound_stream.index.jit import Array
from asound_stream.worlds.world import World, events_of, named, named_sets

AFFILIATIONS, MEAN_FREQUENCY = 1_000, 0.02
FEATURES = 8
ROWS_AT_ONCE = 4_096


def draw_vectors(rng: np.random.Generator, p: Array, n: int, r: int, s: float) -> tuple[Array, Array]:
    """Section 4.2.1: n rows of ones and zeros with frequencies p, and the r pairs of rows among them."""
    blocks = np.diff([*range(0, n, ROWS_AT_ONCE), n])
    vectors = np.concatenate([rng.random((rows, len(p))) < p for rows in blocks])
    pairs = rng.choice(n, (r, 2), replace=False)
    for first, second in pairs:
        np.copyto(vectors[second], vectors[first], where=rng.random(len(p)) < s)
    return vectors, pairs


def draw_points(rng: np.random.Generator, k: int, n: int, q: float, t: float) -> tuple[Array, Array]:
    """Sections 3.2.1 and 3.3: n points in k dimensions, and the pairs among them, qn on average."""
    points = rng.normal(size=(n, k))
    pairs = rng.choice(n, (rng.binomial(n // 2, 2 * q), 2), replace=False)
    midpoints, displacements = points[pairs[:, 0]], rng.normal(0, t, (len(pairs), k))
    points[pairs[:, 0]], points[pairs[:, 1]] = midpoints + displacements, midpoints - displacements
    return points, pairs


def mixed_pairs(size: int, seed: int = 0, *, tied: float = 0.02, similarity: float = 0.7) -> World:
    """About `size` affiliation events in random order. Frequencies are exponential, as in section 4.6.1."""
    rng = np.random.default_rng(seed)
    p = rng.exponential(MEAN_FREQUENCY, AFFILIATIONS)
    n = max(round(size / p.sum()), 2)
    vectors, pairs = draw_vectors(rng, p, n, int(tied * n / 2), similarity)
    item, held = rng.permutation(np.argwhere(vectors)).T.copy()
    events = events_of(Kind.AFFILIATION, named("item-", item), affiliation=named("affiliation-", held))
    return events, named_sets("item-", pairs)


def gaussian(size: int, seed: int = 0, *, tied: float = 0.02, similarity: float = 0.02) -> World:
    """`size` records of features. `similarity` is t."""
    points, pairs = draw_points(np.random.default_rng(seed), FEATURES, size, tied / 2, similarity)
    features = feature_maps([f"x{number}" for number in range(FEATURES)], points)
    events = events_of(Kind.FEATURES, named("point-", np.arange(size)), features=features)
    return events, named_sets("point-", pairs)
