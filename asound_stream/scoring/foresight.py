"""Looking ahead: which pairs could fire during a large batch. It saves time, and changes no result."""

from typing import NamedTuple

from asound_stream.index.jit import Array
from asound_stream.index.stints import Index
from asound_stream.scoring.best_matches import calibration_of
from asound_stream.scoring.calibration import Calibration
from asound_stream.scoring.family import Family
from asound_stream.scoring.play import Rules
from asound_stream.scoring.rehearsal import rehearse
from asound_stream.scoring.search import Goal
from asound_stream.scoring.verdicts import unknown_owns
from asound_stream.scoring.watch import UNWATCHED, Watch, watch_for


class Foresight(NamedTuple):
    """What a rehearsal showed of the next `span` rows and, if it calibrated, of the checkpoint after them."""

    span: int
    watch: Watch = UNWATCHED
    crowds: Array | None = None
    calibration: Calibration | None = None


class Lookout:
    def __init__(self, family: Family) -> None:
        self.family = family
        self._reach = 1.0  # how far to look, as a share of the index; dense data wants less

    def foresee(self, rows: Array, rules: Rules, closing: bool) -> Foresight:
        """For as many of the rows as the bounds allow. `closing` says that a checkpoint follows them all."""
        index = self.family.population.index
        while self.family.looks_ahead:
            span = min(len(rows), int(self._reach * index.stint_count))
            if not worth_looking_ahead(index, span):
                break
            if foresight := self._rehearse(rows[:span], rules, closing and span == len(rows)):
                return foresight
            self._reach = span / index.stint_count / 2
        return Foresight(len(rows))

    def look_further(self) -> None:
        self._reach = min(1.0, 1.5 * self._reach)

    def _rehearse(self, rows: Array, rules: Rules, closing: bool) -> Foresight | None:
        family, population = self.family, self.family.population
        with rehearse(population.index, rows, counting=family.weighs_crowds) as rehearsal:
            if rehearsal is None:
                return None
            model, norms, calibration = family.alerter(), rules.norms, None
            if closing:
                calibration = calibration_of(model, population, unknown_owns(population.index))
                norms = norms.lowest_with(calibration.norms())
            outlook = family.outlook(rehearsal)
            watch = watch_for(
                model, outlook, Goal.of(rules.bar, norms, outlook.entities), rules.eligible, rows
            )
        return watch and Foresight(len(rows), watch, rehearsal.last_crowds, calibration)


def worth_looking_ahead(index: Index, rows: int) -> bool:
    """Looking ahead searches the whole index once; without it, each event has a search of its own."""
    return rows >= max(32, index.stint_count // 64)
