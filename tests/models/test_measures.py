"""Table 4.3's measures against their definitions on dense vectors."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import distance

from asound_stream import Detector

S = 0.3


def mixed_pairs(x, y, p):
    """The generative process of section 4.2.1: y copies each bit of x, or draws it afresh."""
    drawn = np.where(y, p, 1 - p)
    return np.log((S * (x == y) + (1 - S) * drawn) / drawn).sum()


DEFINITIONS = {
    "mixed-pairs": mixed_pairs,
    "weighted-correlation": lambda x, y, p: np.mean((x - p) * (y - p) / (p * (1 - p))),
    "shared-weight-11": lambda x, y, p: -np.log(p[x & y]).sum(),
    "shared-weight-1100": lambda x, y, p: -np.log(np.where(x, p, 1 - p)[x == y]).sum(),
    "cosine-idf": lambda x, y, p: 1 - distance.cosine(x * np.log(p), y * np.log(p)),
    "cosine": lambda x, y, p: 1 - distance.cosine(1.0 * x, 1.0 * y),
    "jaccard": lambda x, y, p: 1 - distance.jaccard(x, y),
    "pearson": lambda x, y, p: np.corrcoef(x, y)[0, 1],
    "adamic-adar": lambda x, y, p: (1 / np.log(len(BITS) * p[x & y])).sum(),
    "newman": lambda x, y, p: (1 / (len(BITS) * p[x & y] - 1)).sum(),
    "shared-size": lambda x, y, p: (x & y).sum(),
    "hamming": lambda x, y, p: -(x != y).sum(),
}
rng = np.random.default_rng(0)
BITS = rng.random((25, 80)) < np.r_[0, 1, rng.random(78)]


def detector_for(bits, **settings):
    detector = Detector(**settings)
    detector.learn_many([{"entity": f"e{e:04}", "affiliation": f"a{a}"} for e, a in np.argwhere(bits)])
    return detector


def assert_scores(detector, definition, bits):
    p = bits.mean(axis=0)
    expected = {
        (f"e{a:04}", f"e{b:04}"): definition(bits[a], bits[b], p)
        for a, b in combinations(range(len(bits)), 2)
    }
    assert {(pair.a, pair.b): pair.score for pair in detector.pairs(None)} == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("scorer", DEFINITIONS)
def test_scores_are_the_definitions_without_what_all_or_none_hold(scorer, flip):
    kept = BITS[:, BITS.any(axis=0) & ~BITS.all(axis=0)]
    detector = detector_for(BITS, scorer=scorer, flip=flip, similarity=S if scorer == "mixed-pairs" else None)
    assert_scores(detector, DEFINITIONS[scorer], kept ^ (flip & (kept.mean(axis=0) > 0.5)))


@pytest.mark.parametrize(("subset", "columns"), [("rarest", slice(0, 5)), ("commonest", slice(15, 20))])
def test_a_subset_is_a_quarter_of_the_affiliations(subset, columns):
    bits = np.random.default_rng(1).permuted(np.arange(25)[:, None] < np.arange(2, 22), axis=0)
    detector = detector_for(bits, scorer="weighted-correlation", subset=subset)
    assert_scores(detector, DEFINITIONS["weighted-correlation"], bits[:, columns])


def test_with_a_window_only_overlapping_stints_are_shared():
    detector = Detector(scorer="shared-size", window=10)
    times = {"ann": (0, 100, 200), "bo": (5, 150, 210), "cy": (500, 600, 700)}
    detector.learn_many(
        [{"entity": name, "affiliation": "x", "time": time} for name in times for time in times[name]]
    )
    assert [(pair.a, pair.b, pair.score) for pair in detector.pairs()] == [("ann", "bo", 2)]


def drawn_from_the_model(seed, pairs, s):
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.01, 0.15, 400)
    bits = rng.random((600, 400)) < p
    bits[:pairs] = np.where(rng.random((pairs, 400)) < s, bits[pairs : 2 * pairs], bits[:pairs])
    return bits


@pytest.mark.parametrize("s", [0.4, 0.8])
def test_em_learns_the_similarity_and_the_ties_fire(s):
    detector = detector_for(drawn_from_the_model(2, 20, s), scorer="mixed-pairs")
    detector.checkpoint()
    assert detector.progress.learned.similarity == pytest.approx(s, abs=0.051)
    firing = {(pair.a, pair.b) for pair in detector.firing_pairs()}
    assert firing <= {(f"e{k:04}", f"e{k + 20:04}") for k in range(20)}
    assert len(firing) >= (20 if s > 0.5 else 5)


@pytest.mark.parametrize("seed", range(3))
def test_mixed_pairs_is_silent_without_ties(seed):
    detector = Detector(scorer="mixed-pairs")
    cells = np.random.default_rng(seed).permutation(np.argwhere(drawn_from_the_model(seed, 0, 0)))
    assert (
        detector.learn_many([{"entity": int(e), "affiliation": int(a)} for e, a in cells])
        + detector.checkpoint()
        == []
    )
