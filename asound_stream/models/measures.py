"""The twelve measures of Table 4.3, on entities seen as vectors of ones and zeros.

Each sums a weight for every affiliation that both entities hold (1|1), one holds (1/0) or neither holds
(0|0), and some then normalise the sum by each entity's sum against itself.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from asound_stream.index.jit import Array, step

SUM, MEAN, JACCARD, COSINE, PEARSON = range(5)


class Measure(NamedTuple):
    form: int
    # From frequencies p, n entities and similarity s: the weights of 1|1, 1/0 and 0|0.
    weights: Callable[[Array, int, float], tuple[Any, Any, Any]]


@step
def mixed_pairs(p: Any, n: int, s: float) -> tuple[Any, Any, Any]:
    """Table 4.2."""
    return np.log((s + (1 - s) * p) / p), np.log(1 - s), np.log((1 - p + p * s) / (1 - p))


MEASURES = {
    "mixed-pairs": Measure(SUM, mixed_pairs),
    "weighted-correlation": Measure(MEAN, lambda p, n, s: ((1 - p) / p, -1, p / (1 - p))),
    "shared-weight-11": Measure(SUM, lambda p, n, s: (-np.log(p), 0, 0)),
    "shared-weight-1100": Measure(SUM, lambda p, n, s: (-np.log(p), 0, -np.log(1 - p))),
    "cosine-idf": Measure(COSINE, lambda p, n, s: (np.log(p) ** 2, 0, 0)),
    "cosine": Measure(COSINE, lambda p, n, s: (1, 0, 0)),
    "jaccard": Measure(JACCARD, lambda p, n, s: (1, 0, 0)),
    "pearson": Measure(PEARSON, lambda p, n, s: (1, 0, 0)),
    "adamic-adar": Measure(SUM, lambda p, n, s: (1 / np.log(np.maximum(n * p, 2)), 0, 0)),
    "newman": Measure(SUM, lambda p, n, s: (1 / (np.maximum(n * p, 2) - 1), 0, 0)),
    "shared-size": Measure(SUM, lambda p, n, s: (1, 0, 0)),
    "hamming": Measure(SUM, lambda p, n, s: (0, -1, 0)),
}


def weigh(measure: str, p: Array, n: int, s: float, *, flip: bool = False) -> Array:
    """Rows of 1|1, 1/0 and 0|0 weights, a column for each frequency.

    What nobody or everybody holds weighs nothing (4.6.1). With `flip`, holding what most entities hold
    counts as a zero, and lacking it as a one (4.6.2).
    """
    kept, flipped = (p > 0) & (p < 1), flip & (p > 0.5)
    weights = MEASURES[measure].weights(np.where(kept, np.where(flipped, 1 - p, p), 0.5), n, s)
    rows = np.array([each * kept for each in weights], float)
    return np.where(flipped, rows[::-1], rows)


@step
def normalise(form: int, ab: float, aa: float, bb: float, k: float) -> tuple[float, float]:
    """The score is `scale * ab + shift`, for the pair's sum, each entity's own, and k affiliations."""
    divisor, shift = 1.0, 0.0
    if form == MEAN:
        divisor = k
    elif form == JACCARD:
        divisor = aa + bb - ab
    elif form == COSINE:
        divisor = math.sqrt(max(aa * bb, 0.0))
    elif form == PEARSON and k:
        divisor, shift = math.sqrt(max(aa * (k - aa) * bb * (k - bb), 0.0)) / k, -aa * bb / k
    return (1 / divisor, shift / divisor) if divisor > 1e-12 else (0.0, 0.0)
