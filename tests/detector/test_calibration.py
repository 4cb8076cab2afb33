import numpy as np
import pytest
from scipy.stats import gumbel_r

from asound_stream.scoring.calibration import SAMPLE_SIZE, Calibration, calibrate, choose_sample, log_odds


def location_at(degrees):
    return 0.2 - 0.02 * np.log(degrees)


def innocents(seed, size=4000):
    rng = np.random.default_rng(seed)
    degrees = np.exp(rng.uniform(1, 6, size)).astype(int)
    return (
        np.arange(size),
        np.arange(size) + size,
        degrees,
        gumbel_r.rvs(location_at(degrees), 0.03, random_state=rng),
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_recovers_a_gumbel_whose_location_falls_with_degree(seed):
    norms, degrees = calibrate(*innocents(seed)).norms(), np.array([4, 20, 100, 300])
    assert norms.locations[degrees] == pytest.approx(location_at(degrees), abs=0.006)
    assert norms.scales[degrees] == pytest.approx(0.03, abs=0.006)


def test_a_swarm_does_not_become_the_norm():
    honest = innocents(0, 500)
    swarm = np.arange(2000, 5000), np.full(3000, 2000), np.full(3000, 50), np.full(3000, 0.45)
    fit = calibrate(*map(np.concatenate, zip(honest, swarm, strict=True)))
    assert fit.sample == 505
    assert fit.norms().locations[50] == pytest.approx(location_at(50), abs=0.01)


def test_a_small_population_gets_the_default():
    assert calibrate(*innocents(0, 59)) == Calibration()


def test_a_large_populations_sample_keeps_the_busiest_and_ignores_numbering():
    rng = np.random.default_rng(0)
    degrees, digests = rng.zipf(2, 200_000), rng.integers(0, 2**63, 200_000)
    sample, order = choose_sample(degrees, digests), rng.permutation(200_000)
    assert 0.9 * SAMPLE_SIZE < len(sample) <= SAMPLE_SIZE
    assert set(np.argsort(degrees)[-12:]) <= set(sample)
    assert order[choose_sample(degrees[order], digests[order])].tolist() == sample.tolist()


def test_past_five_thousand_entities_a_surprise_counts_for_less_and_a_near_copy_does_not():
    surprising, near_copy = (
        [log_odds(100, x, z, n) for n in (500, 5_000, 50_000)] for x, z in ((0.2, 9), (1, 2))
    )
    assert surprising == pytest.approx(np.log(0.02) + np.array([8, 8, 8 - np.log(10)]))
    assert near_copy == pytest.approx([np.log(0.02) + 8.6] * 3)
