"""The Python side of a scorer, which keeps its `Model` up to date and puts its figures into words."""

from typing import NamedTuple

import msgspec

from asound_stream.index.jit import Array, Record
from asound_stream.index.population import Population
from asound_stream.index.stints import SIGHTED
from asound_stream.scoring.model import Model
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.rehearsal import Rehearsal
from asound_stream.settings import Settings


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
    looks_ahead = False  # only a model that learns nothing at a checkpoint can
    weighs_crowds = False  # whether its outlook needs the first and last crowds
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

    def outlook(self, rehearsal: Rehearsal) -> Outlook:
        """Bounds that hold throughout the rehearsal. Asked if `looks_ahead`."""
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
