"""The detector: events in, alerts out. It does no I/O and reads no clock."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from asound_stream import reports
from asound_stream.alerts import Alert, Pair, Ring, alert_order
from asound_stream.errors import BadInput, BadSetting
from asound_stream.events import Kind, from_frame, from_record
from asound_stream.explanation import Explanation, explain
from asound_stream.index.names import from_arrow, to_arrow
from asound_stream.index.population import Population, times_of
from asound_stream.index.pruning import clock, ignored, unwanted
from asound_stream.index.stints import NO_TIME, erase
from asound_stream.scoring import ranking
from asound_stream.scoring.firing import Firing
from asound_stream.scoring.monitor import Monitor
from asound_stream.scoring.verdicts import Findings
from asound_stream.settings import Settings
from asound_stream.state import FIRST_CHECKPOINT, Changes, Progress, Recorder, unpack


class Detector:
    """Alerts on pairs of entities that are more alike than chance explains.

    Alerts depend on the ordered events and the settings, and on nothing else: not on how the events are
    cut into calls, on restarts or on threads. Queries change nothing. Use it from one thread at a time.

    Keywords are settings, such as `window="60s"`. Shard `(k, S)` raises the alerts for one part in S of
    the pairs, and `record` keeps what `take_changes` returns.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        shard: tuple[int, int] = (0, 1),
        record: bool = False,
        **given: Any,
    ) -> None:
        if settings is not None and given:
            raise BadSetting("give either a Settings or keywords, not both")
        self.settings = settings or Settings.parse(**given)
        self.progress = Progress()
        self._shard = shard
        self._recorder = Recorder() if record else None
        self._adopt(Population(self.settings.window), ())

    @classmethod
    def restore(
        cls, settings: Settings, progress: Progress, stints: Iterable[bytes], pairs: Iterable[Pair],
        *, shard: tuple[int, int] = (0, 1), record: bool = False,
    ) -> "Detector":  # fmt: skip
        """Carry on from what a store kept of `take_changes`."""
        detector, population = cls(settings, shard=shard), Population(settings.window, unpack(stints))
        detector.progress = progress
        detector._recorder = Recorder(population.rows_loaded, progress.sequence) if record else None
        detector._adopt(population, pairs)
        return detector

    def learn_one(self, event: Mapping[str, Any]) -> list[Alert]:
        return self.learn_events(from_record(event, self.settings))

    def learn_many(self, frame: Any) -> list[Alert]:
        """Learn from a pandas, Polars or Arrow table, or a list of events. A bad row means none is learned."""
        return self.learn_events(from_frame(frame, self.settings))

    def learn_events(self, events: pa.Table) -> list[Alert]:
        """Learn from checked events. Batches of `until_checkpoint` rows are the quickest."""
        alerts: list[Alert] = []
        for batch in events.combine_chunks().to_batches():
            kinds, done = from_arrow(batch["kind"], np.uint8), 0
            for command in [*np.flatnonzero(kinds > Kind.LINK).tolist(), len(batch)]:
                while done < command:
                    count = min(command - done, self.until_checkpoint)
                    alerts += self._learn_stints(batch.slice(done, count))
                    alerts += [] if self.until_checkpoint else self.checkpoint()
                    done += count
                if command < len(batch):
                    self.progress.applied += 1
                    if kinds[command] == Kind.FORGET:
                        alerts += self._forget(batch["entity"][command].as_py())
                    elif kinds[command] == Kind.ATTRIBUTES:  # only groups use them
                        self.progress.sequence += 1
                        alerts += [] if self.until_checkpoint else self.checkpoint()
                    else:
                        alerts += self.checkpoint()
                    done += 1
        return sorted(alerts, key=alert_order)

    def checkpoint(self) -> list[Alert]:
        """Recalibrate, apply retention, and fire or resolve the pairs that drifted untouched."""
        progress = self.progress
        if progress.sequence == progress.checkpointed:
            return []
        if self.settings.retention is not None:
            self._prune()
        fired, resolved = self._monitor.checkpoint(progress.sequence, progress.time)
        progress.calibration, progress.checkpointed = self._monitor.calibration, progress.sequence
        progress.due = progress.sequence + max(FIRST_CHECKPOINT, self.stint_count // 4)
        if self._recorder:
            self._recorder.rescored = True
        return sorted(self._alerts(fired, "firing") + self._alerts(resolved, "resolved"), key=alert_order)

    def retune(self, settings: Settings) -> list[Alert]:
        """Change the threshold, the ignore lists or the retention. Stints that are now ignored go.

        Before the first event any setting may change, and no sequence number is taken.
        """
        if not self.progress.sequence:
            self.settings = settings
            self._adopt(Population(settings.window), ())
            return []
        for name in ("scorer", "window", "namespace"):
            if getattr(settings, name) != getattr(self.settings, name):
                raise BadSetting(f"the {name} cannot change in place; replay the events under the new one")
        self.settings = settings
        self.progress.sequence += 1  # so that its alerts have ids of their own
        self._adopt(self._population, self.firing_pairs())
        self._prune()
        return self.checkpoint()

    def pairs(self, top: int | None = 20, *, of: str | None = None) -> list[Pair]:
        """The `top` pairs that share something, highest score first; with `top=None`, every pair."""
        return list(self.iter_pairs(top, of=of))

    def iter_pairs(self, top: int | None = 20, *, of: str | None = None) -> Iterator[Pair]:
        if top is not None and top < 1:
            raise BadInput(f"top is 1 or more; got {top}")
        index, judge = self._population.index, self._monitor.judge()
        if of is not None:
            verdicts = judge(ranking.pairs_of(index, self._number(of), strangers=top is None)).verdicts
        elif top is None:
            verdicts = judge(ranking.every_pair(index)).verdicts
        else:
            verdicts = ranking.top_pairs(index, self._monitor.norms, top)
        verdicts["sequence"] = self.progress.sequence
        return reports.pairs_from(self._population, verdicts, top)

    def explain(self, a: str, b: str) -> Explanation:
        numbers = {str(name): self._number(name) for name in (a, b)}
        if len(numbers) < 2:
            raise BadInput(f"a pair is two entities; got {a!r} twice")
        return explain(self._monitor, numbers, self.progress.sequence)

    def rings(self, *, of: str | None = None) -> list[Ring]:
        """The connected components of the firing pairs, largest first."""
        rings = reports.rings_from(self._population, self.firing.verdicts)
        if of is None:
            return rings
        self._number(of)
        return [ring for ring in rings if str(of) in ring.entities]

    def firing_pairs(self) -> list[Pair]:
        """Each as it stood at the last checkpoint, or when it fired if that was later."""
        return list(reports.pairs_from(self._population, self.firing.verdicts))

    def take_changes(self) -> Changes:
        assert self._recorder, "the detector was made without record=True"
        return self._recorder.take(self._population, self.firing.verdicts, self.progress)

    @property
    def firing(self) -> Firing:
        return self._monitor.firing

    @property
    def stint_count(self) -> int:
        return self._population.index.stint_count

    @property
    def entity_count(self) -> int:
        return self._population.index.entity_count

    @property
    def until_checkpoint(self) -> int:
        return max(self.progress.due - self.progress.sequence, 0)

    def _adopt(self, population: Population, firing: Iterable[Pair]) -> None:
        self._population = population
        verdicts = reports.verdicts_from(population, firing)
        self._monitor = Monitor(
            population, Firing(verdicts), self.progress.calibration, self.settings.threshold, self._shard
        )

    def _learn_stints(self, events: pa.RecordBatch) -> list[Alert]:
        progress, count = self.progress, len(events)
        sequences, times = np.arange(count) + progress.sequence + 1, times_of(events)
        progress.time = int(next(iter(times[times != NO_TIME][-1:]), progress.time))
        if (skipped := ignored(events, self.settings)).any():
            events, sequences = events.take(to_arrow(np.flatnonzero(~skipped))), sequences[~skipped]
        rows = self._population.rows(events, sequences)
        fired, repeats = self._monitor.play(rows)
        progress.sequence += count
        progress.applied += count - repeats
        progress.repeated += repeats
        progress.ignored += count - len(rows)
        if self._recorder:
            self._recorder.rows.append(rows)
        return [alert for findings in fired for alert in self._alerts(findings, "firing")]

    def _forget(self, name: str) -> list[Alert]:
        self.progress.sequence += 1
        alerts, entity = [], self._population.find(name)
        if self._recorder:
            self._recorder.forgotten.append((name, self.progress.sequence))
            self._recorder.whole |= entity is not None
        if entity is not None:
            erase(self._population.index, entity)
            alerts = self._alerts(
                self._monitor.release(entity, self.progress.sequence, self.progress.time), "resolved"
            )
        return alerts + ([] if self.until_checkpoint else self.checkpoint())

    def _prune(self) -> None:
        """Rebuild the population without what has expired or is ignored, which frees the names too."""
        rows = self._population.index.rows()
        self.progress.clock = NO_TIME if self.settings.retention is None else clock(self._population, rows)
        gone = unwanted(self._population, rows, self.settings, self.progress.clock)
        if gone.any():
            self._adopt(
                Population(self.settings.window, self._population.named(rows[~gone])), self.firing_pairs()
            )
            if self._recorder:
                self._recorder.whole = True

    def _alerts(self, findings: Findings, state: Literal["firing", "resolved"]) -> list[Alert]:
        if not len(findings.verdicts):
            return []
        alerts = list(reports.alerts_from(self._population, findings, state, self.settings.namespace))
        if self._recorder:
            self._recorder.note(alerts)
        return alerts

    def _number(self, name: str) -> int:
        number = self._population.find(str(name))
        if number is None:
            raise BadInput(f"no entity is named {name!r} among the {self.entity_count:,} here")
        return number
