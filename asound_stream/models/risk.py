"""Whether the members of a ring are alike in a risk score that comes from elsewhere (section 2.4.3).

An entity with no score is left out.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import erfc, fsum, sqrt
from statistics import fmean

import msgspec
import numpy as np

from asound_stream.alerts import Ring


class Homogeneity(msgspec.Struct, frozen=True):
    """A measure is None where the scores do not vary enough to give it."""

    phi_square: float | None  # among rings of two: do those with a positive score pair with each other?
    p_value: float | None  # of that chi-square test
    auc: float | None  # does the mean of its ring-mates tell whether an entity is above the members' mean?


def mean_risk(ring: Ring, risks: Mapping[str, float]) -> float | None:
    known = _known(ring, risks)
    return fmean(known) if known else None


def homogeneity(rings: Sequence[Ring], risks: Mapping[str, float]) -> Homogeneity:
    scored = [(ring, known) for ring in rings if len(known := _known(ring, risks)) > 1]
    pairs = [known for ring, known in scored if len(ring.entities) == 2]
    phi_square = _phi_square(np.array(pairs).reshape(-1, 2) > 0)
    p_value = None if phi_square is None else erfc(sqrt(len(pairs) * phi_square / 2))  # one degree of freedom
    return Homogeneity(phi_square, p_value, _auc([known for _, known in scored]))


def _known(ring: Ring, risks: Mapping[str, float]) -> list[float]:
    return [risks[entity] for entity in ring.entities if entity in risks]


def _phi_square(positive: np.ndarray) -> float | None:
    """A pair has no order, so the mixed ones go half in each of their two cells."""
    if positive.all() or not positive.any():
        return None
    share = positive.mean()
    return float((positive.all(axis=1).mean() - share**2) / (share * (1 - share))) ** 2


def _means_of_others(risks: list[float]) -> list[float]:
    """Exact, or rounding would break ties by the member's own score."""
    total = sum(map(Fraction, risks))
    return [float((total - Fraction(risk)) / (len(risks) - 1)) for risk in risks]


def _auc(rings: list[list[float]]) -> float | None:
    own = np.array([risk for ring in rings for risk in ring])
    above = own > fsum(own) / max(len(own), 1)
    if above.all() or not above.any():
        return None
    mates = np.concatenate([_means_of_others(ring) for ring in rings])
    others = np.sort(mates[~above])
    beaten = others.searchsorted(mates[above], "left") + others.searchsorted(mates[above], "right")
    return float(beaten.mean() / 2 / len(others))
