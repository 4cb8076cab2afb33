"""What a scorer must provide: a `Model` for kernels to call, and a `Family` that keeps it up to date."""

from functools import wraps
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
from numba import types
from numba.extending import overload_method

from asound_stream.index.jit import STEP_OPTIONS, Array, Record, step
from asound_stream.index.population import Population
from asound_stream.index.stints import SIGHTED, Index
from asound_stream.scoring.scratch import Scratch
from asound_stream.settings import Settings

GRAIN = 2.0**26
ROUNDING = 1 / GRAIN  # more than `rounded` can add


@step
def rounded(weight: float) -> float:
    """A multiple of 1 / GRAIN. Sums of those are exact, and so do not depend on the order of the terms."""
    return np.rint(weight * GRAIN) / GRAIN


class Lead(NamedTuple):
    """What a scan from `a` learned of `b`. The degrees are the least that they can be."""

    a: int
    b: int
    degree_a: int
    degree_b: int
    shared: float  # at least as many stints as they share
    heft: float  # the sum of the model's `stint_heft` over those stints


class Model(Protocol):
    """A named tuple of parameters whose methods kernels call. Each kernel is compiled for each model."""

    def fit_pair(self, index: Index, verdict: Record, scratch: Scratch) -> None:
        """Give the verdict its `ratio` and `shared`, and weigh that many of `scratch.matches`."""

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        """About the highest ratio that the entity could reach; at least 0."""

    def scan_partners(
        self, index: Index, entity: int, degree: int, fewest: int, floor: float, scratch: Scratch
    ) -> int:
        """List and tally the entity's partners, as `scan.prefix_scan` does."""

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        """A bound, never negative, on what sharing the stint adds."""

    def quick_ceiling(self, index: Index, shared: float, heft: float, fewest: int) -> float:
        """A bound on the ratio with any partner, if both degrees are at least `fewest`."""

    def pair_ceiling(self, index: Index, lead: Lead, scratch: Scratch) -> float:
        """A closer bound on the ratio of one pair."""


def _expose(name: str) -> None:
    """Let kernels call a method of a named tuple, which Numba does not do by itself."""

    @wraps(getattr(Model, name))  # for its signature
    def choose(model: Any, *arguments: Any) -> Any:
        return getattr(model.instance_class, name, None)

    overload_method(types.BaseNamedTuple, name, jit_options=STEP_OPTIONS, strict=False)(choose)


for _name in ("fit_pair", "own_ratio", "scan_partners", "stint_heft", "quick_ceiling", "pair_ceiling"):
    _expose(_name)


class Feature(msgspec.Struct, frozen=True):
    mean: float
    deviation: float
    t: float
    bunching: float = (
        1.0  # how many times as often as under a normal curve two values lie within a tie's reach
    )


class Learned(msgspec.Struct, frozen=True):
    """The parameters that a scorer estimated at the last checkpoint."""

    similarity: float | None = None  # MixedPairs' s
    absences: float = 0.0  # the sum of its 0|0 terms over all affiliations
    tied: float = 1.0  # the share of entities that seem to have a tie
    features: dict[str, Feature] = {}


class Term(NamedTuple):
    """A part of a pair's ratio that no one shared stint accounts for."""

    part: str
    adds: float
    why: str


class Family:
    """The Python side of one or more scorers."""

    layout = SIGHTED
    looks_ahead = False
    scores_log_odds = False  # if not, the score is the ranker's ratio
    least_shared = 1  # pairs that share fewer stints are not ranked

    def __init__(self, scorer: str, settings: Settings, population: Population, learned: Learned) -> None:
        self.scorer, self.settings, self.population, self.learned = scorer, settings, population, learned

    def alerter(self) -> Model:
        """The model whose ratio is calibrated. Only scorers that alert have one."""
        raise NotImplementedError

    def ranker(self) -> Model:
        """The model behind the score, as of now."""
        return self.alerter()

    def expect(self, rows: Array) -> None:
        """Hear of rows before they are applied."""

    def relearn(self) -> None:
        """Estimate `learned` again, at a checkpoint."""

    def bracket(self, after: Index, sequence: int, stints: int) -> Array:
        """For looking ahead from `sequence`, when there were `stints`: give `after` the crowds that an
        `Outlook` needs, and return the least that each entity's own ratio can be."""
        raise NotImplementedError

    def transitions(self, entities: Array) -> Array | None:
        """Estimates, worth publishing, of how usual these entities' moves are."""
        return None

    def describe(self, verdict: Record, item: Record) -> str:
        """How common a shared stint is, in words."""
        when = "" if self.population.index.window < 0 else " at the time"
        return (
            f"nobody else was there{when}" if item["crowd"] == 2 else f"in a crowd of {item['crowd']:,}{when}"
        )

    def terms(self, model: Model, verdict: Record, items: Array, names: tuple[str, str]) -> list[Term]:
        """What the ratio holds besides the weights of `items`."""
        return []

    def shortfall(self, verdict: Record, items: Array) -> str | None:
        """A rule that keeps this pair from alerting, whatever its weights."""
        return None
