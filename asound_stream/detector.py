"""The detector: events in, alerts out. It does no I/O and reads no clock."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import pyarrow as pa
from msgspec.structs import replace

from asound_stream import reports
from asound_stream.alerts import Alert, Pair, Ring, alert_order
from asound_stream.entities import Entity, search
from asound_stream.errors import BadInput, BadSetting
from asound_stream.events import Kind, from_frame, rows_of, screen, table_of
from asound_stream.events.commands import split_at_commands
from asound_stream.explanation import Explanation
from asound_stream.index.editing import erase
from asound_stream.index.intake import last_time, rows_from, sighting
from asound_stream.index.jit import Array
from asound_stream.index.population import Population
from asound_stream.index.pruning import clock, unwanted
from asound_stream.index.stints import NO_TIME, SIGHTED
from asound_stream.models import family_of
from asound_stream.models.forecast import STRENGTHS, Forecast, forecast
from asound_stream.queries import Queries
from asound_stream.scoring.firing import Firing
from asound_stream.scoring.monitor import Monitor
from asound_stream.scoring.verdicts import Findings, pairs_in
from asound_stream.settings import Settings
from asound_stream.state import Changes, Progress, Recorder, checkpoint_gap, unpack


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
        self.progress = Progress(scorer=self.settings.known_scorer)
        self._shard = shard
        self._queries: Queries | None = None
        self._recorder = Recorder() if record else None
        self._load((), ())

    @classmethod
    def restore(
        cls, settings: Settings, progress: Progress, stints: Iterable[bytes], pairs: Iterable[Pair],
        *, shard: tuple[int, int] = (0, 1), record: bool = False,
    ) -> "Detector":  # fmt: skip
        """Carry on from what a store kept of `take_changes`."""
        detector = cls(settings, shard=shard)
        detector.progress = replace(progress)
        detector._load(unpack(stints), pairs)
        detector._recorder = Recorder(detector._population.rows_loaded, progress.sequence) if record else None
        return detector

    def follow(
        self, settings: Settings, progress: Progress, stints: Iterable[bytes], pairs: Iterable[Pair]
    ) -> None:
        """For a restored copy: take the stints that the store has appended since, and all firing pairs."""
        self.settings, self.progress = settings, replace(progress)
        self._population.load(unpack(stints))
        self._adopt(self._population, pairs)
        # Another shard's pairs may name entities that have yet to arrive here, or have gone.
        verdicts, degrees = self.firing.verdicts, self._population.index.degrees
        self._monitor.firing = Firing(verdicts[degrees[pairs_in(verdicts)].all(axis=1)])

    def learn_one(self, event: Mapping[str, Any]) -> list[Alert]:
        rows, progress = rows_of(event, self.settings.needs_time), self.progress
        progress.blank += not rows
        if not (rows and rows[0][0] == Kind.AFFILIATION and self._takes_every_sighting):
            return self.learn_events(table_of(rows))
        _, entity, affiliation, time = rows[0]
        row = sighting(self._population, entity, affiliation, time, progress.sequence + 1)
        return sorted(self._play(row, 1, time, closing=False), key=alert_order)

    def learn_many(self, frame: Any) -> list[Alert]:
        """Learn from a pandas, Polars or Arrow table, or a list of events. One bad row stops them all."""
        batch = from_frame(frame, self.settings)
        self.progress.blank += batch.blank
        return self.learn_events(batch.events)

    def learn_events(self, events: pa.Table) -> list[Alert]:
        """Learn from checked events. Batches of `until_checkpoint` rows are the quickest."""
        return sorted(self._learn(events, closing=False), key=alert_order)

    def finish(self, events: pa.Table) -> list[Alert]:
        """`learn_events` and then `checkpoint`, which are quicker together."""
        return sorted(self._learn(events, closing=True) + self.checkpoint(), key=alert_order)

    def checkpoint(self) -> list[Alert]:
        """Recalibrate, apply retention, and fire or resolve the pairs that drifted untouched."""
        progress = self.progress
        if progress.sequence == progress.checkpointed:
            return []
        if self.settings.retention is not None or self._holds_erased_names:
            self._prune()
        fired, resolved = self._monitor.checkpoint(progress.sequence, progress.time)
        progress.calibration, progress.learned = self._monitor.calibration, self._monitor.family.learned
        progress.checkpointed, self._queries = progress.sequence, None
        progress.due = progress.sequence + checkpoint_gap(self.stint_count, self.settings)
        if self._recorder:
            self._recorder.rescored = True
        return sorted(self._alerts(fired, "firing") + self._alerts(resolved, "resolved"), key=alert_order)

    def retune(self, settings: Settings) -> list[Alert]:
        """Change any setting but the scorer, window and namespace. Stints that are now ignored go.

        Before the first event any setting may change, and no sequence number is taken.
        """
        if not self.progress.sequence:
            self.settings, self.progress.scorer = settings, settings.known_scorer
            self._load((), ())
            return []
        changes = {
            "scorer": settings.scorer not in (None, self.progress.scorer),
            "window": settings.window != self.settings.window,
            "namespace": settings.namespace != self.settings.namespace,
        }
        for name in filter(changes.get, changes):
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
        return self._now().pairs(top, of)

    def explain(self, a: str, b: str) -> Explanation:
        return self._now().explain(a, b)

    def rings(self, *, of: str | None = None, top: int | None = None) -> list[Ring]:
        """The connected components of the firing pairs, or of the `top` pairs, largest first."""
        return self._now().rings(of, top)

    def ring_pairs(self, *, of: str | None = None, top: int | None = None) -> list[Pair]:
        """The pairs that connect those rings, strongest first."""
        return self._now().ring_pairs(of, top)

    def entity(self, name: str, *, latest: int | None = None) -> Entity:
        """An entity with its stints, or with only the `latest` of them."""
        return self._now().entity(name, latest)

    def search(self, text: str, top: int = 20) -> list[Entity]:
        """Entities whose names hold the text, in any case, without their stints."""
        return search(self._population, text, top)

    def forecast(self, strengths: Iterable[float] = STRENGTHS) -> list[Forecast]:
        """How detectable ties of each strength would be among these affiliations."""
        return forecast(self._monitor, strengths)

    def firing_pairs(self) -> list[Pair]:
        """Each as it stood at the last checkpoint, or when it fired if that was later."""
        return reports.firing_pairs_from(self._monitor.family, self.firing.verdicts)

    def take_changes(self) -> Changes:
        assert self._recorder, "the detector was made without record=True"
        return self._recorder.take(self._monitor.family, self.firing.verdicts, self.progress)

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

    @property
    def _takes_every_sighting(self) -> bool:
        is_choosy = self.settings.ignore_entity or self.settings.ignore_affiliation
        return self.progress.scorer is not None and self._population.index.layout == SIGHTED and not is_choosy

    def _load(self, stints: Iterable[pa.RecordBatch], firing: Iterable[Pair]) -> None:
        layout = family_of(self.progress.scorer or "lockstep").layout
        self._adopt(Population(layout, self.settings.window, stints), firing)
        self._holds_erased_names = False

    def _adopt(self, population: Population, firing: Iterable[Pair]) -> None:
        scorer, verdicts = self.progress.scorer or "lockstep", reports.verdicts_from(population, firing)
        family = family_of(scorer)(scorer, self.settings, population, self.progress.learned)
        self._population = population
        self._monitor = Monitor(family, Firing(verdicts), self.progress.calibration, self._shard)
        self._queries = None

    def _now(self) -> Queries:
        if self._queries is None or self._queries.sequence != self.progress.sequence:
            self._queries = Queries(self._monitor, self.progress.sequence)
        return self._queries

    def _learn(self, events: pa.Table, *, closing: bool) -> list[Alert]:
        screening = screen(events, self.progress.scorer)
        for row in screening.unusable[:1]:
            raise BadInput(f"row {row}: {screening.reason(row)}")
        if screening.scorer != self.progress.scorer:
            self.progress.scorer = screening.scorer
            self._load((), ())
        alerts: list[Alert] = []
        for run, command in split_at_commands(events):
            while len(run):
                due = self.until_checkpoint
                is_closing = len(run) >= due or closing or command is not None
                alerts += self._learn_stints(run[:due], closing=is_closing)
                run = run[due:]
            if command is not None:
                self.progress.applied += 1
                alerts += self.checkpoint() if command.forgets is None else self._forget(command.forgets)
        return alerts

    def _learn_stints(self, events: pa.Table, closing: bool) -> list[Alert]:
        progress = self.progress
        rows, ignored = rows_from(self._population, events, progress.sequence + 1, self.settings)
        progress.ignored += ignored
        return self._play(rows, len(events), last_time(events), closing)

    def _play(self, rows: Array, count: int, time: int | None, closing: bool) -> list[Alert]:
        """The rows of `count` events, up to `time`, and then the checkpoint if it is due."""
        progress = self.progress
        progress.time = progress.time if time is None else time
        fired, repeats = self._monitor.play(rows, closing and self.settings.retention is None)
        progress.sequence += count
        progress.applied += count - repeats
        progress.repeated += repeats
        if self._recorder:
            self._recorder.rows.append(rows)
        alerts = [alert for findings in fired for alert in self._alerts(findings, "firing")]
        return alerts if self.until_checkpoint else alerts + self.checkpoint()

    def _forget(self, name: str) -> list[Alert]:
        self.progress.sequence += 1
        alerts, entity = [], self._population.find(name)
        if self._recorder:
            self._recorder.forgotten.append((name, self.progress.sequence))
            self._recorder.whole |= entity is not None
        if entity is not None:
            erase(self._population.index, entity)
            self._holds_erased_names = True
            alerts = self._alerts(
                self._monitor.release(entity, self.progress.sequence, self.progress.time), "resolved"
            )
        return alerts + ([] if self.until_checkpoint else self.checkpoint())

    def _prune(self) -> None:
        """Rebuild the population without what has expired or is ignored, which frees the names too."""
        rows = self._population.index.rows()
        self.progress.clock = NO_TIME if self.settings.retention is None else clock(self._population, rows)
        gone = unwanted(self._population, rows, self.settings, self.progress.clock)
        if gone.any() or self._holds_erased_names:
            self._load(self._population.named(rows[~gone]), self.firing_pairs())
        if gone.any() and self._recorder:
            self._recorder.whole = True

    def _alerts(self, findings: Findings, state: Literal["firing", "resolved"]) -> list[Alert]:
        if not len(findings.verdicts):
            return []
        alerts = list(reports.alerts_from(self._population, findings, state, self.settings.namespace))
        if self._recorder:
            self._recorder.note(alerts)
        return alerts
