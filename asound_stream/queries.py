"""Questions about a detector as it stands. Answering them changes nothing."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from asound_stream import entities, reports
from asound_stream.alerts import Pair, Ring
from asound_stream.errors import BadInput, BadSetting, UnknownEntity
from asound_stream.explanation import Explanation, explain
from asound_stream.index.jit import Array
from asound_stream.scoring import ranking
from asound_stream.scoring.calibration import components
from asound_stream.scoring.monitor import Monitor
from asound_stream.scoring.verdicts import Judge, pairs_in


class Queries:
    """Good until the next event or checkpoint."""

    def __init__(self, monitor: Monitor, sequence: int) -> None:
        self.monitor, self.sequence = monitor, sequence
        self.family, self.population = monitor.family, monitor.population
        self._score = "log_odds" if self.family.scores_log_odds else "ratio"
        self._best: dict[int, Array] = {}  # the last search of the whole population, by its `top`

    def pairs(self, top: int | None, of: str | None) -> Iterator[Pair]:
        return self._as_pairs(self._ranked(top, of))

    def explain(self, a: str, b: str) -> Explanation:
        numbers = {str(name): self._number(name) for name in (a, b)}
        if len(numbers) < 2:
            raise BadInput(f"a pair is two entities; got {a!r} twice")
        return explain(self.monitor, self._ranker, numbers, self.sequence)

    def rings(self, of: str | None, top: int | None) -> list[Ring]:
        rings = (
            self._firing_rings if top is None else reports.rings_from(self.population, self._connecting(top))
        )
        if of is None:
            return list(rings)
        self._number(of)
        return [ring for ring in rings if str(of) in ring.entities]

    def ring_pairs(self, of: str | None, top: int | None) -> list[Pair]:
        verdicts = self._connecting(top)
        if of is not None:
            theirs = (pairs_in(verdicts) == self._number(of)).any(axis=1)
            labels = components(verdicts["a"], verdicts["b"])
            verdicts = verdicts[np.isin(labels, labels[theirs])]
        return (
            reports.firing_pairs_from(self.family, verdicts) if top is None else [*self._as_pairs(verdicts)]
        )

    def entity(self, name: str, latest: int | None) -> entities.Entity:
        return entities.describe(self.population, self._number(name), latest)

    def _connecting(self, top: int | None) -> Array:
        if top is None and not self.monitor.alerts:
            raise BadSetting(
                "these settings only rank pairs, so none fires; say how many of the top ones to connect"
            )
        return self.monitor.firing.verdicts if top is None else self._ranked(top, None)

    def _as_pairs(self, verdicts: Array) -> Iterator[Pair]:
        scores, shared = verdicts[self._score], verdicts["shared"]
        if self.monitor.alerts and not self.family.scores_log_odds:
            verdicts = self.monitor.judge()(pairs_in(verdicts)).verdicts
        verdicts["shared"], verdicts["sequence"] = shared, self.sequence
        return reports.pairs_from(self.population, verdicts, scores, alerting=self.monitor.alerts)

    @cached_property
    def _firing_rings(self) -> list[Ring]:
        return reports.rings_from(self.population, self._connecting(None))

    @cached_property
    def _ranker(self) -> Judge:
        return Judge(self.family.ranker(), self.population.index, self.monitor.norms)

    def _ranked(self, top: int | None, of: str | None) -> Array:
        if top is not None and top < 1:
            raise BadInput(f"top is 1 or more; got {top}")
        judge, index, least = self._ranker, self.population.index, self.family.least_shared
        if of is not None and top is not None and self.family.scores_log_odds:
            verdicts = ranking.top_pairs_of(judge, self._number(of), top, least)
        elif of is not None:
            verdicts = judge(ranking.pairs_of(index, self._number(of), strangers=top is None)).verdicts
            verdicts = verdicts if top is None else verdicts[verdicts["shared"] >= least]
        elif top is None:
            verdicts = judge(ranking.every_pair(index)).verdicts
        else:
            if top not in self._best:
                self._best = {top: ranking.top_pairs(judge, self._score, top, least)}
            verdicts = self._best[top]
        return reports.ranked(self.population, verdicts, self._score)[:top]

    def _number(self, name: str) -> int:
        number = self.population.find(str(name))
        if number is None:
            raise UnknownEntity(
                f"no entity is named {name!r} among the {self.population.index.entity_count:,} here"
            )
        return number
