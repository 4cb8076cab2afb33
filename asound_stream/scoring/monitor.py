"""Decides when pairs start and stop firing. It knows entities by number only."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import adopt_crowds
from asound_stream.index.editing import apply_all
from asound_stream.index.jit import Array
from asound_stream.scoring.best_matches import calibration_of
from asound_stream.scoring.calibration import RESOLVE_MARGIN, Calibration
from asound_stream.scoring.family import Family
from asound_stream.scoring.firing import Eligible, Firing
from asound_stream.scoring.foresight import Foresight, Lookout
from asound_stream.scoring.play import Rules, play
from asound_stream.scoring.scratch import Scratch
from asound_stream.scoring.sweep import risen_among, risen_anywhere
from asound_stream.scoring.verdicts import STRONGEST, Findings, Judge, pairs_in, unknown_owns
from asound_stream.scoring.watch import Watch

PAIRS_AT_ONCE = 4096


class Sweep(NamedTuple):
    fired: Findings
    resolved: Findings


class Monitor:
    def __init__(
        self, family: Family, firing: Firing, calibration: Calibration, shard: tuple[int, int]
    ) -> None:
        self.family, self.population, self.firing, self.shard = family, family.population, firing, shard
        self.alerts = family.settings.alerts
        self.calibration, self.norms = calibration, calibration.norms()
        self.bar = math.log(family.settings.threshold / (1 - family.settings.threshold))
        self._foresight = Foresight(0)  # for the last rows that were played
        self._findings = Findings.blank(PAIRS_AT_ONCE)
        self._lookout = Lookout(family)

    def judge(self) -> Judge:
        return Judge(self.family.alerter(), self.population.index, self.norms)

    def play(self, rows: Array, closing: bool = False) -> tuple[list[Findings], int]:
        """Apply rows in order. Returns the pairs that fired, and how many events were repeats.

        `closing` says that a checkpoint comes next, so that one search can serve both.
        """
        self.population.make_room(rows)
        self.family.expect(rows)
        if not self.alerts:
            return [], apply_all(self.population.index, rows)
        fired: list[Findings] = []
        repeats = 0
        while len(rows):
            self._foresight = span, watch, crowds, _ = self._lookout.foresee(rows, self._rules(), closing)
            repeats += self._play(rows[:span], watch, fired)
            if crowds is not None:
                adopt_crowds(self.population.index, crowds)
            rows = rows[span:]
        return fired, repeats

    def checkpoint(self, sequence: int, time: int) -> Sweep:
        """Recalibrate, and find the pairs that have drifted over or under the threshold."""
        self.family.relearn()
        if not self.alerts:
            return Sweep(Findings.blank(0), Findings.blank(0))
        index, model = self.population.index, self.family.alerter()
        owns, (_, watch, _, foreseen), self._foresight = unknown_owns(index), self._foresight, Foresight(0)
        self.calibration = foreseen or calibration_of(model, self.population, owns)
        self.norms = self.calibration.norms()
        judge = Judge(model, index, self.norms, owns)
        if foreseen:
            risen = risen_among(judge, self.bar, self.firing.without(watch.pairs()))
        else:
            risen = risen_anywhere(judge, self.bar, self._rules().eligible, self.family.least_shared)
        fired = judge(risen, STRONGEST)
        standing = judge(pairs_in(self.firing.verdicts)).verdicts
        fallen = standing["log_odds"] < self.bar - RESOLVE_MARGIN
        resolved = judge(pairs_in(standing[fallen]), STRONGEST)
        for verdicts in (fired.verdicts, standing, resolved.verdicts):
            verdicts["sequence"], verdicts["time"] = sequence, time
        self.firing = Firing(np.concatenate([standing[~fallen], fired.verdicts]))
        self._lookout.look_further()
        return Sweep(fired, resolved)

    def release(self, entity: int, sequence: int, time: int) -> Findings:
        """Resolve the pairs of an entity that has been erased."""
        self._foresight = Foresight(0)
        theirs = (pairs_in(self.firing.verdicts) == entity).any(axis=1)
        if not theirs.any():
            return Findings.blank(0)
        resolved = self.judge()(pairs_in(self.firing.verdicts[theirs]), STRONGEST)
        resolved.verdicts["sequence"], resolved.verdicts["time"] = sequence, time
        self.firing = Firing(self.firing.verdicts[~theirs])
        return resolved

    def _play(self, rows: Array, watch: Watch, fired: list[Findings]) -> int:
        index, model, repeats = self.population.index, self.family.alerter(), 0
        while True:
            done, repeated, found = play(
                model, index, rows, self._rules(), watch, self._findings, Scratch.of(index)
            )
            if found:
                fired.append(self._findings.first(found))
                self.firing.extend(fired[-1].verdicts)
            rows, repeats = rows[done:], repeats + repeated
            if not len(rows):
                return repeats
            needed = int(index.sizes[rows["affiliation"][0]]) + PAIRS_AT_ONCE
            if needed > len(self._findings.verdicts):
                self._findings = Findings.blank(2 * needed)

    def _rules(self) -> Rules:
        firing = self.firing.slots(spare=len(self._findings.verdicts))
        return Rules(self.norms, Eligible(firing, self.population.entities.digests, *self.shard), self.bar)
