"""What commands and the API can do with subscriptions, marks and deliveries."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, get_args

from msgspec.structs import replace

from asound_stream.delivery import destinations, webhooks
from asound_stream.delivery.outbox import Outbox
from asound_stream.delivery.records import Records, pair_id
from asound_stream.delivery.values import (
    Created,
    Delivery,
    Destination,
    Filters,
    Mark,
    NotFound,
    Notification,
    Outcome,
    Subscription,
    Verdict,
    now,
)
from asound_stream.errors import BadInput
from asound_stream.events.limits import LONGEST_ID
from asound_stream.store.database import Database

LONGEST_TEXT = 2000  # characters in a name or a note
LONGEST_SILENCE = timedelta(days=365)


class Subscriptions:
    """A namespace's subscriptions. They need a live system: Redis holds them, and a worker sends.

    Methods block, and may be called from any thread. They raise `NotFound`, `BadInput` or `Unavailable`.
    Only `create` ever returns a secret.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._records = Records(database)
        self._outbox = Outbox(self._records)

    def create(
        self,
        url: str,
        filters: Filters | None = None,
        *,
        name: str = "",
        secret: str | None = None,
        trusted: bool = False,
    ) -> Created:
        """Subscribe to what happens from now on. A webhook that is given no secret gets a new one.

        Only a `trusted` destination may reach private addresses, or use every Apprise service.
        """
        refuse_long("name", name)
        secret = secret or (webhooks.new_secret() if destinations.is_webhook(url) else None)
        destination = Destination(url, secret, trusted)
        shown, id = destinations.check(destination), "sub_" + secrets.token_hex(6)
        subscription = Subscription(id, name, shown, trusted, filters or Filters(), now(), self._settled())

        def create(transaction: Any) -> None:
            self._records.destinations.put(transaction, id, destination)
            self._records.subscriptions.put(transaction, id, subscription)

        self._records.atomically(create)
        return Created(subscription, secret)

    def list(self) -> Sequence[Subscription]:
        with self._reading() as records:
            return sorted(map(current, records.subscriptions.all().values()), key=lambda each: each.created)

    def get(self, id: str) -> Subscription:
        with self._reading() as records:
            if (subscription := records.subscriptions.get(id)) is None:
                raise NotFound(f"the namespace {self._database.namespace!r} has no such subscription")
        return current(subscription)

    def delete(self, id: str) -> None:
        """Its pending deliveries and its log go too."""

        def delete(transaction: Any) -> None:
            self.get(id)
            self._records.subscriptions.delete(transaction, id)
            self._records.destinations.delete(transaction, id)
            self._outbox.clear(transaction, id)

        self._records.atomically(delete, self._records.subscriptions, self._records.cursor)

    def test(self, id: str) -> Outcome:
        """Send a test notification from this process, once, and wait for the answer."""
        subscription = self.get(id)
        with self._reading() as records:
            if (destination := records.destinations.get(id)) is None:
                raise NotFound("the subscription has just been deleted")
        notification = Notification("test", self._database.namespace, "test", 0, now())
        outcome = destinations.send(destination, "msg_" + secrets.token_hex(16), notification)
        if outcome.delivered and subscription.disabled:
            self._change(id, disabled=False)
        return outcome

    def silence(self, id: str, duration: timedelta) -> Subscription:
        """Log new notifications as silenced, and send none, for that long. Zero ends a silence."""
        if not timedelta(0) <= duration <= LONGEST_SILENCE:
            raise BadInput(f"a silence lasts from 0 to {LONGEST_SILENCE.days} days")
        return self._change(id, silenced_until=now() + duration if duration else None)

    def mark(self, a: str, b: str, verdict: Verdict, note: str = "") -> Mark:
        """A known pair stops notifying, and its alerts stay. A confirmed one says so in notifications."""
        if verdict not in get_args(Verdict):
            raise BadInput(f"a pair is marked as known or confirmed; got {verdict!r}")
        if a == b or not (a and b):
            raise BadInput(f"a pair is two entities; got {a!r} and {b!r}")
        refuse_long("entity", max(a, b, key=len), LONGEST_ID)
        refuse_long("note", note)
        mark = Mark(min(a, b), max(a, b), verdict, note, now())
        self._records.atomically(lambda change: self._records.marks.put(change, pair_id((a, b)), mark))
        return mark

    def unmark(self, a: str, b: str) -> None:
        if self.mark_of(a, b) is None:
            raise NotFound(f"the pair {a!r} and {b!r} has no mark")
        self._records.atomically(lambda change: self._records.marks.delete(change, pair_id((a, b))))

    def mark_of(self, a: str, b: str) -> Mark | None:
        with self._reading() as records:
            return records.marks.get(pair_id((a, b)))

    def marks(self) -> Sequence[Mark]:
        with self._reading() as records:
            return sorted(records.marks.all().values(), key=lambda mark: (mark.a, mark.b))

    def deliveries(self, subscription: str | None = None, limit: int = 100) -> Sequence[Delivery]:
        """The latest, pending or not, of one subscription or of all. The newest comes first."""
        owners = self.list() if subscription is None else [self.get(subscription)]
        with self._reading():
            found = [each for owner in owners for each in self._outbox.latest(owner.id, limit)]
        return sorted(found, key=lambda each: (each.queued, each.id), reverse=True)[:limit]

    def notification(self, delivery: str) -> Notification:
        """What a delivery says."""
        with self._reading() as records:
            if (notification := records.notifications.get(delivery)) is None:
                raise NotFound("the log has no such delivery")
        return notification

    def redeliver(self, delivery: str) -> Delivery:
        """Have the notifier send it again, under the same id."""

        def requeue(transaction: Any) -> Delivery:
            if (found := self._records.deliveries.get(delivery)) is None:
                raise NotFound("the log has no such delivery")
            if self.get(found.subscription).disabled:
                raise BadInput("its receiver answered 410 Gone; a test send that arrives enables it again")
            found = replace(found, state="pending", queued=now(), next_attempt=now(), attempts=0)
            self._outbox.put(transaction, found)
            return found

        return self._records.atomically(requeue, self._records.subscriptions)

    def _change(self, id: str, **fields: Any) -> Subscription:
        def change(transaction: Any) -> Subscription:
            self._records.subscriptions.put(transaction, id, changed := replace(self.get(id), **fields))
            return changed

        return self._records.atomically(change, self._records.subscriptions)

    def _settled(self) -> int:
        """The sequence up to which no alert is still to come. A checkpoint's take the last event's."""
        progresses = [head.progress for head in self._database.heads_if_any()]
        return min((max(each.sequence - 1, each.checkpointed) for each in progresses), default=0)

    @contextmanager
    def _reading(self) -> Iterator[Records]:
        with self._database.errors():
            self._records.check_format()
            yield self._records


def current(subscription: Subscription) -> Subscription:
    """Without a silence that has expired."""
    until = subscription.silenced_until
    return replace(subscription, silenced_until=None) if until and until <= now() else subscription


def refuse_long(what: str, text: str, longest: int = LONGEST_TEXT) -> None:
    if len(text) > longest:
        raise BadInput(f"the {what} has {len(text):,} characters, and the most is {longest:,}")
