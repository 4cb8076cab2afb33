"""Deliveries that are due, their retries, and the log of those that are over.

A delivery is recorded after its attempt, so a crash in between repeats it, under the same id.
"""

import random
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from asound_stream.delivery import destinations
from asound_stream.delivery.records import Records
from asound_stream.delivery.values import Delivery, Notification, Outcome, now

FIRST_DELAY = 1.0  # seconds
LONGEST_DELAY = 3600
PATIENCE = timedelta(days=3)
LEASE = 30  # seconds after which an attempt that was never recorded is made again
LOGGED = 1000  # finished deliveries that are kept for each subscription


def delay(attempts: int) -> float:
    """Seconds until the next attempt. Jitter keeps retries from arriving together."""
    return min(FIRST_DELAY * 1.5 ** min(attempts - 1, 100), LONGEST_DELAY) * random.uniform(0.8, 1.2)


def attempted(delivery: Delivery, outcome: Outcome, moment: datetime) -> Delivery:
    delivery = replace(delivery, attempts=delivery.attempts + 1, last_attempt=moment, result=outcome.result)
    if outcome.delivered or outcome.gone or moment > delivery.queued + PATIENCE:
        return replace(delivery, state="delivered" if outcome.delivered else "failed", next_attempt=None)
    wait = max(delay(delivery.attempts), outcome.pause)
    return replace(delivery, next_attempt=moment + timedelta(seconds=wait))


class Outbox:
    """Each subscription has a queue of its own, so none waits for another."""

    def __init__(self, records: Records) -> None:
        self.records, self.client = records, records.client

    def add(self, transaction: Any, delivery: Delivery, notification: Notification) -> None:
        self.records.notifications.put(transaction, delivery.id, notification)
        self.put(transaction, delivery)

    def put(self, transaction: Any, delivery: Delivery) -> None:
        self.records.deliveries.put(transaction, delivery.id, delivery)
        self.index(transaction, delivery)

    def index(self, transaction: Any, delivery: Delivery) -> None:
        due, log = self._due(delivery.subscription), self._log(delivery.subscription)
        transaction.zrem(log if delivery.next_attempt else due, delivery.id)
        moment = delivery.next_attempt or delivery.last_attempt or delivery.queued
        transaction.zadd(due if delivery.next_attempt else log, {delivery.id: moment.timestamp()})

    def latest(self, subscription: str, limit: int) -> list[Delivery]:
        queues = self._due(subscription), self._log(subscription)
        return self.records.deliveries.many(
            [id for key in queues for id in self.client.zrevrange(key, 0, limit)]
        )

    def clear(self, transaction: Any, subscription: str) -> None:
        for key in (self._due(subscription), self._log(subscription)):
            self._drop(transaction, key, self.client.zrange(key, 0, -1))

    def backlog(self) -> tuple[list[str], int]:
        """The subscriptions that have something due, and how many deliveries are pending in all."""
        with self.records.database.errors():
            ids = [id.decode() for id in self.client.hkeys(self.records.subscriptions.key)]
            counts = self.client.pipeline(transaction=False)
            for id in ids:
                counts.zcount(self._due(id), "-inf", now().timestamp()).zcard(self._due(id))
            found = counts.execute()
        return [id for id, due in zip(ids, found[::2], strict=True) if due], sum(found[1::2])

    def send_next(self, subscription: str) -> Delivery | None:
        """Attempt the delivery that is longest due, if there is one, and return how it stands."""
        records = self.records
        with records.database.errors():
            is_held = self.client.exists(self._pause(subscription)) or not records.are_current()
            if is_held or not (delivery := self._next(subscription)):
                return None
            owner = records.subscriptions.get(subscription)
            destination = records.destinations.get(subscription)
            notification = records.notifications.get(delivery.id)
        if not (owner and destination and notification):
            return None
        if owner.disabled:
            outcome = Outcome(False, "not sent: the receiver has answered 410 Gone", gone=True)
        else:
            outcome = destinations.send(destination, delivery.id, notification)
        delivery = attempted(delivery, outcome, now())
        self._record(delivery, outcome)
        return delivery

    def trim(self) -> None:
        def trim(transaction: Any) -> None:
            for id in self.client.hkeys(self.records.subscriptions.key):
                log = self._log(id.decode())
                self._drop(transaction, log, self.client.zrange(log, 0, -LOGGED - 1))

        self.records.atomically(trim)

    def _next(self, subscription: str) -> Delivery | None:
        due = self._due(subscription)
        while ids := self.client.zrangebyscore(due, "-inf", now().timestamp(), start=0, num=1):
            if (delivery := self.records.deliveries.get(ids[0].decode())) is None:
                self.client.zrem(due, ids[0])
            elif delivery.after and (first := self.client.zscore(due, delivery.after)) is not None:
                self.client.zadd(due, {delivery.id: first + 0.001}, xx=True)  # a ring's news stays in order
            else:
                # Written first, so that a Redis which refuses writes cannot have it sent over and over.
                self.client.zadd(due, {delivery.id: now().timestamp() + LEASE}, xx=True)
                return delivery
        return None

    def _record(self, delivery: Delivery, outcome: Outcome) -> None:
        subscriptions = self.records.subscriptions

        def record(transaction: Any) -> None:
            if (owner := subscriptions.get(delivery.subscription)) is None:
                return  # it was deleted meanwhile
            self.put(transaction, delivery)
            if outcome.pause > 0:
                transaction.set(self._pause(owner.id), 1, px=int(outcome.pause * 1000) + 1)
            if outcome.gone and not owner.disabled:
                subscriptions.put(transaction, owner.id, replace(owner, disabled=True))

        self.records.atomically(record, subscriptions)

    def _drop(self, transaction: Any, key: str, ids: list[bytes]) -> None:
        for id in ids:
            transaction.zrem(key, id)
            self.records.deliveries.delete(transaction, id.decode())
            self.records.notifications.delete(transaction, id.decode())

    def _due(self, subscription: str) -> str:
        return self.records.key("due", subscription)

    def _log(self, subscription: str) -> str:
        return self.records.key("log", subscription)

    def _pause(self, subscription: str) -> str:
        return self.records.key("pause", subscription)
