"""Upper bounds on a pair's ratio from two numbers: how many stints they may share, and those stints' heft.

A stint's heft is its weight at the lowest copy rate, for the scanning entity's own degree. Its weight at
any other rate is ln(1 + k (exp(heft) - 1)), where k is that rate's odds over the lowest rate's.
"""

import math

from asound_stream.index.jit import step
from asound_stream.scoring.lockstep import CHOICE_OF_RATE, COPY_RATES, GRAIN

LOWEST_ODDS = COPY_RATES[0] / (1 - COPY_RATES[0])
# For each rate: k, ln k, and what an unshared stint costs.
RATES = tuple(
    (rate / (1 - rate) / LOWEST_ODDS, math.log(rate / (1 - rate) / LOWEST_ODDS), math.log(1 - rate))
    for rate in COPY_RATES
)
ROUNDING = 1 / GRAIN  # more than rounding can add to one weight


@step
def heft_of(stints: int, degree: int, crowd: int) -> float:
    return math.log(1 + LOWEST_ODDS * stints / (float(degree) * crowd)) + ROUNDING


@step
def quick_ceiling(count: float, heft: float, fewest: int) -> float:
    """Safe because ln(1 + k y) <= ln k + ln(1 + y), and neither degree is below the number shared.

    At the higher rates one more shared stint only raises this, so `count` may be too high.
    """
    ceiling = heft + fewest * RATES[0][2]
    for _, log_k, mismatch in RATES[1:]:
        ceiling = max(ceiling, heft + count * log_k + max(count, fewest) * mismatch)
    return ceiling - CHOICE_OF_RATE


@step
def ceiling(count: float, heft: float, fewest: int, dilution: float) -> float:
    """Safe by Jensen's inequality: for k >= 1 a weight is concave in heft, so equal hefts give the most.

    `dilution`, at most 1, is the scanning entity's degree over the larger of the two.
    """
    excess = math.exp(heft / max(count, 1.0)) - 1
    best = -math.inf
    for k, _, mismatch in RATES:
        best = max(
            best, count * (math.log(1 + max(k * dilution, 1.0) * excess) + ROUNDING) + fewest * mismatch
        )
    return min(best - CHOICE_OF_RATE, quick_ceiling(count, heft, fewest))
