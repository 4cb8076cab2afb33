"""The notifier's state in Redis: hashes of JSON records, whose changes queue up to be copied to Kafka."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import msgspec

from asound_stream.alerts import digest
from asound_stream.delivery.rings import Ring, Tie
from asound_stream.delivery.values import Delivery, Destination, Mark, Notification, Subscription
from asound_stream.errors import AsoundError
from asound_stream.store.database import Database

FORMAT = 1  # of the records, in Redis and on the topic
T = TypeVar("T")
Place = tuple[int, int]  # in a Redis stream
START: Place = (0, 0)


class Cursor(msgspec.Struct):
    """How far each shard's alerts have been grouped."""

    layout: str  # a digest; under another layout the same alerts have other numbers
    alerts: list[int]
    forgets: list[int]  # the sequence of the last `forget` that was carried out
    sequence: int = 0  # the highest so far
    old: int = 0  # news up to this sequence was told under an earlier layout


class Table(Generic[T]):
    def __init__(self, records: "Records", name: str, type: type[T]) -> None:
        self.records, self.name, self.key = records, name, records.key(name)
        self.decode = msgspec.json.Decoder(type).decode
        records.tables.append(self)

    def get(self, id: str) -> T | None:
        stored = self.records.client.hget(self.key, id)
        return None if stored is None else self.decode(stored)

    def many(self, ids: list[Any]) -> list[T]:
        return [self.decode(each) for each in self.records.client.hmget(self.key, ids) if each] if ids else []

    def all(self) -> dict[str, T]:
        stored = self.records.client.hscan_iter(self.key, count=10_000)
        return {id.decode(): self.decode(each) for id, each in stored}

    def put(self, transaction: Any, id: str, record: T) -> None:
        transaction.hset(self.key, id, value := msgspec.json.encode(record))
        self.queue(transaction, id, value)

    def delete(self, transaction: Any, id: str) -> None:
        transaction.hdel(self.key, id)
        self.queue(transaction, id, b"")

    def queue(self, transaction: Any, id: str, value: bytes) -> None:
        transaction.xadd(self.records.unsaved, {"key": f"{FORMAT}/{self.name}/{id}", "value": value})


class Records:
    def __init__(self, database: Database) -> None:
        self.database, self.client = database, database.client
        self.unsaved = self.key("unsaved")
        self.format = self.key("format")  # set by a restore, so it is missing when Redis has lost its data
        self.saved = START  # how far the topic has the changes; only the notifier knows
        self.tables: list[Table] = []
        self.subscriptions = Table(self, "subscriptions", Subscription)
        self.destinations = Table(self, "destinations", Destination)
        self.marks = Table(self, "marks", Mark)
        self.ties = Table(self, "ties", Tie)
        self.rings = Table(self, "rings", Ring)
        self.cursor = Table(self, "cursor", Cursor)
        self.deliveries = Table(self, "deliveries", Delivery)
        # Apart from its delivery, so that recording an attempt cannot write a forgotten name back.
        self.notifications = Table(self, "notifications", Notification)

    def key(self, *parts: str) -> str:
        return ":".join((self.database.namespace, "notify", *parts))

    def atomically(self, change: Callable[[Any], T], *watched: Table) -> T:
        """Run `change` on a transaction, and again if a watched table changes meanwhile."""

        def attempt(transaction: Any) -> T:
            self.check_format()
            transaction.multi()
            return change(transaction)

        with self.database.errors():
            keys = self.format, *(table.key for table in watched)
            return self.client.transaction(attempt, *keys, value_from_callable=True)

    def check_format(self) -> None:
        refuse_newer(self.client.get(self.format) or FORMAT, "in Redis")

    def are_current(self) -> bool:
        """Whether Redis has all that the topic has."""
        with self.database.errors():
            saved = self.client.get(self.key("saved"))
            # A notifier that stopped between copying a page and noting it leaves the page in the queue.
            return saved is not None and (place_of(saved) >= self.saved or self.is_queued(self.saved))

    def is_queued(self, place: Place) -> bool:
        return bool(self.client.xrange(self.unsaved, spelled(place), spelled(place)))


def place_of(id: bytes) -> Place:
    milliseconds, number = id.split(b"-")
    return int(milliseconds), int(number)


def spelled(place: Place) -> str:
    return "{}-{}".format(*place)


def refuse_newer(format: int | str | bytes, place: str) -> None:
    if int(format) > FORMAT:
        raise AsoundError(
            f"the subscriptions {place} have format {int(format)}, and this version reads up to {FORMAT}. "
            "Upgrade asound-stream."
        )


def pair_id(pair: Iterable[str]) -> str:
    """A key on the topic outlives its value, so it must not spell out names."""
    return digest(*sorted(pair))
