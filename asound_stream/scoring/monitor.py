"""Decides when pairs start and stop firing. It knows entities by number only."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.editing import apply_all
from asound_stream.index.jit import Array
from asound_stream.scoring.calibration import RESOLVE_MARGIN, Calibration, calibrate, choose_sample
from asound_stream.scoring.firing import Eligible, Firing
from asound_stream.scoring.model import Family
from asound_stream.scoring.outlook import Outlook, active
from asound_stream.scoring.play import Rules, play
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import Goal, best_matches, candidates
from asound_stream.scoring.verdicts import STRONGEST, Findings, Judge, pairs_in
from asound_stream.scoring.watch import NOBODY, Watch, look_ahead, worth_looking_ahead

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
        self._scratch = Scratch.of(self.population.index)
        self._findings = Findings.blank(PAIRS_AT_ONCE)
        self._reach = 1.0  # how far to look ahead, as a share of the index; dense data wants less

    def judge(self) -> Judge:
        return Judge(self.family.alerter(), self.population.index, self.norms)

    def play(self, rows: Array) -> tuple[list[Findings], int]:
        """Apply rows in order. Returns the pairs that fired, and how many events were repeats."""
        self.population.make_room(rows)
        self.family.expect(rows)
        index = self.population.index
        if not self.alerts:
            return [], apply_all(index, rows)
        if not self._scratch.fits(index):
            self._scratch = Scratch.of(index)
        model, fired, repeats, watched, watch = self.family.alerter(), [], 0, 0, NOBODY
        while len(rows):
            if not watched:
                watched, watch = self._look_ahead(rows)
            rules = Rules(self.norms, self._eligible(len(self._findings.verdicts)), self.bar)
            done, repeated, found = play(
                model, index, rows[:watched], rules, watch, self._findings, self._scratch
            )
            if found:
                fired.append(self._findings.first(found))
                self.firing.extend(fired[-1].verdicts)
            if done < watched:
                crowd = int(index.members.heads["length"][rows["affiliation"][done]])
                self._findings = Findings.blank(max(len(self._findings.verdicts), 2 * crowd + PAIRS_AT_ONCE))
            rows, watched, repeats = rows[done:], watched - done, repeats + repeated
        return fired, repeats

    def checkpoint(self, sequence: int, time: int) -> Sweep:
        """Recalibrate, and find the pairs that have drifted over or under the threshold."""
        self.family.relearn()
        if not self.alerts:
            return Sweep(Findings.blank(0), Findings.blank(0))
        index, model, eligible = self.population.index, self.family.alerter(), self._eligible(0)
        outlook, digests = Outlook.now(index), self.population.entities.digests
        sample = choose_sample(index.degrees, digests)
        partners, closeness = best_matches(model, outlook, digests, sample)
        self.calibration = calibrate(sample, partners, index.degrees[sample], closeness)
        self.norms = self.calibration.norms()
        judge, goal = (
            Judge(model, index, self.norms, outlook.owns),
            Goal.of(self.bar, outlook.under(self.norms)),
        )

        def sweep(entities: Array, scratch: Scratch) -> Array:
            risen = [np.empty((0, 2), np.int32)]
            while len(entities):
                pairs, entities = candidates(model, outlook, eligible, entities, goal, PAIRS_AT_ONCE, scratch)
                risen.append(pairs[judge(pairs, 0, scratch).verdicts["log_odds"] >= self.bar])
            return np.concatenate(risen)

        fired = judge(np.concatenate(spread(index, active(index), sweep)), STRONGEST)
        standing = judge(pairs_in(self.firing.verdicts)).verdicts
        fallen = standing["log_odds"] < self.bar - RESOLVE_MARGIN
        resolved = judge(pairs_in(standing[fallen]), STRONGEST)
        for verdicts in (fired.verdicts, standing, resolved.verdicts):
            verdicts["sequence"], verdicts["time"] = sequence, time
        self.firing = Firing(np.concatenate([standing[~fallen], fired.verdicts]))
        self._reach = min(1.0, 1.5 * self._reach)
        return Sweep(fired, resolved)

    def release(self, entity: int, sequence: int, time: int) -> Findings:
        """Resolve the pairs of an entity that has been erased."""
        theirs = (pairs_in(self.firing.verdicts) == entity).any(axis=1)
        if not theirs.any():
            return Findings.blank(0)
        resolved = self.judge()(pairs_in(self.firing.verdicts[theirs]), STRONGEST)
        resolved.verdicts["sequence"], resolved.verdicts["time"] = sequence, time
        self.firing = Firing(self.firing.verdicts[~theirs])
        return resolved

    def _eligible(self, spare: int) -> Eligible:
        return Eligible(self.firing.slots(spare), self.population.entities.digests, *self.shard)

    def _look_ahead(self, rows: Array) -> tuple[int, Watch]:
        """A watch list, and how many of the rows it holds for."""
        index = self.population.index
        while self.family.looks_ahead:
            span = min(len(rows), int(self._reach * index.stint_count))
            if not worth_looking_ahead(index, span):
                break
            if watch := look_ahead(self.family, rows[:span], self.norms, self._eligible(0), self.bar):
                return span, watch
            self._reach = span / index.stint_count / 2
        return len(rows), NOBODY
