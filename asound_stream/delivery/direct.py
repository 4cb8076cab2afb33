"""Notifications with no server, for `replay --notify`. Nothing is stored, so retries are brief."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

from asound_stream.alerts import Alert
from asound_stream.delivery import destinations
from asound_stream.delivery.notifications import WAIT, compose, delivery_id, news
from asound_stream.delivery.outbox import delay
from asound_stream.delivery.rings import Names, Rings, Update, gather
from asound_stream.delivery.values import Destination, Filters, Notification
from asound_stream.errors import AsoundError

ATTEMPTS = 8
LONGEST_PAUSE = 120  # seconds
SUBSCRIBER = "replay"


class DirectNotifier:
    """Sends from a thread of its own, so that a ring is told of while a pipe is quiet."""

    def __init__(self, destination: Destination, namespace: str) -> None:
        self.shown = destinations.check(destination)
        self.destination, self.namespace = destination, namespace
        self.sent = 0
        self._rings = Rings()
        self._alerts: deque[Alert] = deque()
        self._ended = threading.Event()
        self._done: Future[None] = Future()
        threading.Thread(target=self._run, daemon=True).start()

    def add(self, alerts: Iterable[Alert]) -> None:
        """Raises if an earlier notification could not be delivered."""
        if self._done.done():
            self._done.result()
        self._alerts.extend(alerts)

    def finish(self) -> None:
        self._ended.set()
        self._done.result()

    def _run(self) -> None:
        try:
            while not self._ended.wait(WAIT):
                self._flush()
            self._flush()
            self._done.set_result(None)
        except Exception as error:
            self._done.set_exception(error)

    def _flush(self) -> None:
        while self._alerts:
            updates: dict[Names, Update] = {}
            while self._alerts and gather(updates, self._alerts[0]):
                self._alerts.popleft()
            for change in self._rings.apply(updates, set())[0]:
                if kind := news(change, Filters(), SUBSCRIBER in change.ring.told):
                    change.ring.told[SUBSCRIBER] = None
                    self._deliver(compose(self.namespace, kind, change, Filters()))

    def _deliver(self, notification: Notification) -> None:
        id, attempts = delivery_id(SUBSCRIBER, notification), 1
        while not (outcome := destinations.send(self.destination, id, notification)).delivered:
            if outcome.gone or outcome.pause > LONGEST_PAUSE or attempts == ATTEMPTS:
                raise AsoundError(
                    f"gave up on {self.shown} at attempt {attempts}: {outcome.result}. "
                    f"Notifications delivered before that: {self.sent:,}."
                )
            time.sleep(max(delay(attempts), outcome.pause))
            attempts += 1
        self.sent += 1
