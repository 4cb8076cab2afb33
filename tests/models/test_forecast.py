import json
import math
from itertools import product
from statistics import NormalDist

import numpy as np
import pytest
from click.testing import CliRunner

from asound_stream import BadInput, BadSetting, Detector
from asound_stream.cli import main
from asound_stream.models.forecast import predicted_auc
from asound_stream.worlds.pairs import draw_vectors

HELD = {"a": "wxy", "b": "wx", "c": "wz", "d": "wz", "e": "wx"}
LOG = [{"entity": entity, "affiliation": each} for entity, held in HELD.items() for each in held]


def table_4_2(p, s, first, second):
    """The likelihoods of two vectors as a pair and as strangers."""
    chance = [np.where(each, p, 1 - p) for each in (first, second)]
    return (chance[0] * (s * (first == second) + (1 - s) * chance[1])).prod(-1), (chance[0] * chance[1]).prod(
        -1
    )


def test_against_every_possible_pair_of_vectors(tmp_path):
    p, s = np.array([0.6, 0.2, 0.4]), 0.3  # everybody holds w
    vectors = np.array(list(product([0, 1], repeat=3)))
    tied, strangers = table_4_2(p, s, vectors[:, None], vectors)
    scores = np.log(tied / strangers)
    means = [(each * scores).sum() for each in (tied, strangers)]
    variance = ((tied + strangers) * scores**2).sum() - means[0] ** 2 - means[1] ** 2
    chances = strangers.sum(axis=1)

    (log := tmp_path / "log").write_text("\n".join(map(json.dumps, LOG)))
    done = CliRunner().invoke(main, ["forecast", str(log), "--strength", "0.3"])
    assert json.loads(done.stdout) == pytest.approx(
        {
            "strength": s,
            "auc": NormalDist().cdf((means[0] - means[1]) / math.sqrt(variance)),
            "entropy": -chances @ np.log2(chances),
            "never_alert": 1,
        }
    )


def test_the_prediction_holds_on_generated_pairs():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.05, 0.5, 100)
    vectors, pairs = draw_vectors(rng, p, 8000, 4000, 0.2)
    first, second = vectors[pairs.T]
    tied, strangers = (np.divide(*table_4_2(p, 0.2, first, other)) for other in (second, second[::-1]))
    assert predicted_auc(p, 0.2) == pytest.approx((tied[:, None] > strangers).mean(), abs=0.015)


@pytest.mark.parametrize("scorer", ["lockstep", "mixed-pairs"])
def test_those_that_never_alert_do_not_with_a_copy_and_the_rest_do(scorer):
    degrees = [1] * 60 + [30] * 40
    log = [
        {"entity": f"{entity}{copy}", "affiliation": f"{entity}-{each}" if degree > 1 else entity % 2}
        for entity, degree in enumerate(degrees)
        for each in range(degree)
        for copy in "ab"
    ]
    detector = Detector(scorer=scorer)
    detector.learn_many(log), detector.checkpoint()
    assert detector.forecast()[0].never_alert == 1 - len(detector.firing_pairs()) / len(degrees) == 0.6


def test_what_cannot_be_forecast():
    with pytest.raises(BadSetting, match="not features"):
        Detector(scorer="gaussian").forecast()
    with pytest.raises(BadSetting, match="between 0 and 1"):
        Detector().forecast([1])
    with pytest.raises(BadInput, match="two or more entities"):
        Detector().forecast()
