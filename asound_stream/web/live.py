"""A live system, as Redis holds it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from asound_stream.alerts import Alert
from asound_stream.delivery import Subscriptions
from asound_stream.detector import Detector
from asound_stream.errors import AsoundError
from asound_stream.groups.finder import GroupFinder
from asound_stream.store.database import Database
from asound_stream.store.follower import Follower
from asound_stream.store.groups import GroupStore
from asound_stream.web.view import Health, View


class Live(View):
    """Alerts are read from Redis each time, so that one that has expired or been redacted is not shown."""

    def __init__(self, database: Database, *, trusts_destinations: bool = False) -> None:
        self._database, self._follower = database, Follower(database)
        self.trusts_destinations = trusts_destinations
        self._groups: GroupStore | None = None
        self._groups_lock = threading.Lock()
        self._follower.catch_up()
        source = f"{database.namespace} at {database.address}"
        self._health = Health(source, "live", database.status())

    def catch_up(self) -> None:
        """While Redis is away, queries go to the last copy and `health` says so."""
        try:
            counts = self._database.status()
            self._follower.catch_up()
            self._health = Health(self._health.source, "live", counts)
        except AsoundError as error:
            self._health = Health(self._health.source, "unavailable", self._health.counts, str(error))

    @contextmanager
    def detector(self) -> Iterator[Detector]:
        with self._follower.lock:
            yield self._follower.detector

    @contextmanager
    def finder(self) -> Iterator[GroupFinder]:
        with self._groups_lock:
            if not (self._groups and self._groups.is_current()):
                self._groups = GroupStore(self._database, self._database.layout().settings)
            yield self._groups.finder

    def health(self) -> Health:
        return self._health

    def alert_counts(self) -> list[int]:
        return [head.alerts if head else 0 for head in self._database.heads()]

    def alerts(self, shard: int, after: int, count: int) -> list[tuple[int, Alert]]:
        return [(each.number, each.alert) for each in self._database.alerts_after(shard, after)[:count]]

    def subscriptions(self) -> Subscriptions:
        return Subscriptions(self._database)
