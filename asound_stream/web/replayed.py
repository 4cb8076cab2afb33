"""A log that is served while it is read."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import pyarrow as pa

from asound_stream.alerts import Alert
from asound_stream.detector import Detector
from asound_stream.errors import BadSetting
from asound_stream.groups.finder import GroupFinder
from asound_stream.settings import Settings
from asound_stream.state import Progress
from asound_stream.web.view import Health, View


class Replayed(View):
    """Takes events as a detector does, and passes them to a detector and a group finder."""

    def __init__(self, source: str, settings: Settings) -> None:
        self.source, self.complete, self.rejected = source, False, 0
        self._detector, self._detector_lock = Detector(settings), threading.Lock()
        self._finder, self._finder_lock = GroupFinder(settings, follow=False), threading.Lock()
        self._alerts: list[Alert] = []

    @property
    def settings(self) -> Settings:
        return self._detector.settings

    @property
    def progress(self) -> Progress:
        return self._detector.progress

    @property
    def until_checkpoint(self) -> int:
        return self._detector.until_checkpoint

    def learn_events(self, events: pa.Table) -> list[Alert]:
        return self._tell_both(lambda learner: learner.learn_events(events))

    def checkpoint(self) -> list[Alert]:
        return self._tell_both(lambda learner: learner.checkpoint())

    def finish(self, events: pa.Table) -> list[Alert]:
        return self.learn_events(events) + self.checkpoint()

    def retune(self, settings: Settings) -> list[Alert]:
        return self._tell_both(lambda learner: learner.retune(settings))

    def _tell_both(self, step: Callable[[Any], list[Alert]]) -> list[Alert]:
        with self.detector() as detector:
            alerts = step(detector)
            self._alerts += alerts
        with self.finder() as finder:
            step(finder)
        return alerts

    @contextmanager
    def detector(self) -> Iterator[Detector]:
        with self._detector_lock:
            yield self._detector

    @contextmanager
    def finder(self) -> Iterator[GroupFinder]:
        with self._finder_lock:
            yield self._finder

    def health(self) -> Health:
        with self.detector() as detector:
            counts = {name: getattr(self.progress, name) for name in ("applied", "repeated", "ignored")} | {
                "rejected": self.rejected,
                "firing": len(detector.firing),
                "alerts": len(self._alerts),
                "sequence": self.progress.sequence,
                "stints": detector.stint_count,
                "entities": detector.entity_count,
            }
        return Health(self.source, "complete" if self.complete else "reading", counts)

    def alert_counts(self) -> list[int]:
        return [len(self._alerts)]

    def alerts(self, shard: int, after: int, count: int) -> list[tuple[int, Alert]]:
        return list(enumerate(self._alerts[after : after + count], after + 1))

    def subscriptions(self) -> NoReturn:
        raise BadSetting("subscriptions and marks belong to a live system; serve one with --redis")
