"""Tells the operator when the stream changes character. It has no say in alerts."""

import logging

import pyarrow as pa
from river.drift import ADWIN

from asound_agents import metrics
from asound_stream.events import EVENTS
from asound_stream.store.reader import Step

log = logging.getLogger(__name__)

BLOCK = 1000  # events
COLUMNS = ("entity", "affiliation")


class DriftWatch:
    """Watches the variety of entities and of affiliations: the share of a block's ids that are distinct.

    A producer stuck on one id, a placeholder such as "unknown", or ids that turn unique all move it.
    """

    def __init__(self) -> None:
        self.detectors = {column: ADWIN(clock=1) for column in COLUMNS}
        self.pending = EVENTS.empty_table()

    def watch(self, step: Step) -> Step:
        """Returns the step, so that it can sit in a pipeline."""
        if not isinstance(step, pa.Table):
            return step
        events = pa.concat_tables([self.pending, step])
        whole = len(events) - len(events) % BLOCK
        for start in range(0, whole, BLOCK):
            for column in COLUMNS:
                self._update(column, len(events[column].slice(start, BLOCK).unique()) / BLOCK)
        self.pending = events.slice(whole).combine_chunks()
        return step

    def _update(self, column: str, variety: float) -> None:
        detector = self.detectors[column]
        before = detector.estimation
        detector.update(variety)
        metrics.VARIETY.labels(column).set(variety)
        if detector.drift_detected:
            metrics.DRIFTS.labels(column).inc()
            log.warning(f"{column} variety has drifted", extra={"was": round(before, 3), "now": variety})
