import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from asound_stream.alerts import Ring
from asound_stream.cli import main
from asound_stream.models.risk import Homogeneity, homogeneity


def test_against_scipy():
    rng = np.random.default_rng(0)
    scores = [rng.poisson(rng.choice([0.2, 3]), size) / 10 for size in rng.choice([2, 2, 3, 5], 80)]
    rings = [Ring(at, tuple(f"{at}-{i}" for i in range(len(each))), 1) for at, each in enumerate(scores)]
    risks = dict(zip((name for ring in rings for name in ring.entities), np.concatenate(scores), strict=True))
    found = homogeneity(rings, risks)

    table = np.zeros((2, 2))
    for a, b in (each > 0 for each in scores if len(each) == 2):
        table[int(a), int(b)] += 1
    test = stats.chi2_contingency((table + table.T) / 2, correction=False)
    assert (found.phi_square, found.p_value) == pytest.approx((test.statistic / table.sum(), test.pvalue))

    own = np.concatenate(scores)
    mates = np.array([np.delete(each, at).mean() for each in scores for at in range(len(each))]).round(9)
    above, below = mates[own > own.mean()], mates[own <= own.mean()]
    expected = stats.mannwhitneyu(above, below).statistic / len(above) / len(below)
    assert found.auc == pytest.approx(expected, abs=0.005)


def test_scores_that_do_not_vary_give_no_measures():
    undefined = Homogeneity(None, None, None)
    assert homogeneity([], {}) == homogeneity([Ring(1, ("a", "b"), 1)], {"a": 0, "b": 0}) == undefined


@pytest.fixture
def rings(tmp_path):
    log, risks = tmp_path / "log.csv", tmp_path / "risks.csv"
    rows = [f"{entity},{tribe}{job}" for tribe in ("abc", "de", "fg") for entity in tribe for job in range(3)]
    log.write_text("\n".join(["entity,affiliation", *rows]))

    def run(table):
        risks.write_text(table)
        return CliRunner().invoke(
            main, ["rings", str(log), "--scorer", "jaccard", "--top", "5", "--risk", risks]
        )

    return run


def test_rings_with_risks(rings):
    done = rings("Entity;Risk\na;0\nb;1,5\nc;\nd;6\ne;7\nf;0\ng;0\nh;1,5\n")
    found = {
        row["entity"]: (row["risk"], row["mean_risk"]) for row in map(json.loads, done.stdout.splitlines())
    }
    assert (found["a"], found["c"], found["e"]) == ((0, 0.75), (None, 0.75), (7, 6.5))
    assert "1 of 7 ring members have no risk" in done.stderr
    assert "phi-square 1.000 (p = 0.16) in rings of two; AUC 1.000" in done.stderr


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("entity,score\na,1\n", "has the columns entity and risk"),
        ("entity,risk\na,high\n", "risks.csv line 2"),
        ("entity,risk\na,1\na,2\n", "'a' has two different risks"),
        ("entity,risk\n", "no entity has a risk"),
    ],
)
def test_bad_tables(rings, table, cause):
    done = rings(table)
    assert done.exit_code == 1 and cause in done.stderr
