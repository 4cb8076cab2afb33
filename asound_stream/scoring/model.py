"""What kernels ask of a scorer: a pair's ratio, and bounds on it."""

from functools import wraps
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import types
from numba.extending import overload_method

from asound_stream.index.jit import STEP_OPTIONS, Record, step
from asound_stream.index.stints import Index
from asound_stream.scoring.scratch import Scratch

GRAIN = 2.0**26
ROUNDING = 1 / GRAIN  # more than `rounded` can add
ANY = -1e300  # below every ratio, and above a model's -inf for a pair that it does not rank
ANYONE = -1  # as a partner
LAST = 2**62  # after every sequence number


@step
def rounded(weight: float) -> float:
    """A multiple of 1 / GRAIN. Sums of those are exact, and so do not depend on the order of the terms."""
    return np.rint(weight * GRAIN) / GRAIN


class Probe(NamedTuple):
    """What a scan looks for: partners whose ratio with the entity may reach the floor."""

    entity: int
    degree: int  # the least that the entity's can be
    fewest: int  # the least that either degree can be
    floor: float
    until: int = LAST  # stints that began with a later event are left out


class Model(Protocol):
    """A named tuple of parameters whose methods kernels call. Each kernel is compiled for each model."""

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        """Give the verdict its `ratio` and `shared`, and weigh that many of `scratch.matches`.

        Under the floor, any ratio that is also under it will do.
        """

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        """About the highest ratio that the entity could reach; at least 0."""

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        """Fill `scratch.leads`, as `scan.prefix_scan` does."""

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        """A bound, never negative, on what sharing the stint adds."""

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        """A bound on the ratio with any partner, if both degrees are at least `fewest`."""

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        """A closer bound on the ratio with one partner, or with ANYONE, whose degree is at least `degree`."""


def _expose(name: str) -> None:
    """Let kernels call a method of a named tuple, which Numba does not do by itself."""

    @wraps(getattr(Model, name))  # for its signature
    def choose(model: Any, *arguments: Any) -> Any:
        return getattr(model.instance_class, name, None)

    overload_method(types.BaseNamedTuple, name, jit_options=STEP_OPTIONS, strict=False)(choose)


for _name in ("fit_pair", "own_ratio", "scan_partners", "stint_heft", "quick_ceiling", "pair_ceiling"):
    _expose(_name)
