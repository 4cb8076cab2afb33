"""How detectable ties would be among some affiliations (section 4.3)."""

from collections.abc import Iterable
from statistics import NormalDist

import msgspec
import numpy as np

from asound_stream.errors import BadInput, BadSetting
from asound_stream.index.counting import count_crowds
from asound_stream.index.jit import Array
from asound_stream.models.measures import weigh
from asound_stream.scorers import SCORERS
from asound_stream.scoring.calibration import least_ratio
from asound_stream.scoring.monitor import Monitor
from asound_stream.scoring.outlook import active
from asound_stream.scoring.verdicts import Judge, unknown_owns

STRENGTHS = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)


class Forecast(msgspec.Struct, frozen=True):
    strength: float  # MixedPairs' s: the share of one entity's affiliations that the other copies
    auc: float
    entropy: float  # bits
    never_alert: float | None  # a share of the entities; None if the settings only rank


def forecast(monitor: Monitor, strengths: Iterable[float]) -> list[Forecast]:
    index, scorer, strengths = monitor.population.index, monitor.family.scorer, list(strengths)
    if SCORERS[scorer].input != "affiliations":
        raise BadSetting(f"a forecast is for affiliations and links, not {SCORERS[scorer].input}")
    if not all(0 < s < 1 for s in strengths):
        raise BadSetting(f"a strength is between 0 and 1; got {', '.join(map(str, strengths))}")
    if index.entity_count < 2:
        raise BadInput(f"a forecast takes two or more entities; got {index.entity_count}")
    count_crowds(index)
    # Each stint stands for a 1/crowd share of an affiliation, which also serves under a window.
    crowds, stints = np.unique(index.histories.flattened()[0]["crowd"], return_counts=True)
    p, counts = np.minimum(crowds / index.entity_count, 1), stints / crowds
    never = _never_alert(monitor) if monitor.alerts else None
    return [Forecast(s, predicted_auc(p, s, counts), entropy(p, counts), never) for s in strengths]


def _never_alert(monitor: Monitor) -> float:
    """The share of entities for which even an exact copy would fall short of the threshold (4.3.1)."""
    index = monitor.population.index
    entities, owns = active(index), unknown_owns(index)
    selves = Judge(monitor.family.alerter(), index, monitor.norms, owns)(np.column_stack([entities] * 2))
    # Both bound a copy's ratio: `owns` has the copy in the crowds, and a verdict has the scorer's rules.
    best = np.minimum(owns[entities], selves.verdicts["ratio"])
    return float(np.mean(best < least_ratio(monitor.bar, len(entities))))


def predicted_auc(p: Array, s: float, counts: Array | float = 1.0) -> float:
    """Equation 4.2, for MixedPairs on its own data, with `counts` affiliations of each frequency."""
    scores = weigh("mixed-pairs", p, 0, s)
    chance = np.array([p**2, 2 * p * (1 - p), (1 - p) ** 2])  # of 1|1, 1/0 and 0|0
    gap = spread = 0.0
    for sign, likelihoods in ((1, chance * np.exp(scores)), (-1, chance)):
        means = (likelihoods * scores).sum(axis=0)
        gap += sign * (counts * means).sum()
        spread += (counts * likelihoods * (scores - means) ** 2).sum()
    return NormalDist().cdf(gap / spread**0.5) if spread else 0.5


def entropy(p: Array, counts: Array | float = 1.0) -> float:
    """H(phi), in bits."""
    chances = np.array([p, 1 - p])
    return float((counts * chances * np.log2(1 / np.where(chances > 0, chances, 1))).sum())
