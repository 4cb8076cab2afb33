"""What subscriptions are made of. Only `Created` and `Destination` hold secrets."""

from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec

from asound_stream.errors import BadInput

Kind = Literal["firing", "grown", "resolved"]
Verdict = Literal["known", "confirmed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_WATCHLIST = 500_000  # bytes, so that a subscription fits in a Kafka message


class NotFound(BadInput):
    """No subscription, delivery or mark is the one asked for."""


class Filters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which rings a subscriber hears of. All must hold."""

    min_posterior: float = 0.0  # of the ring's strongest pair
    entities: tuple[str, ...] = ()  # the ring has one of them; none means any ring
    kinds: tuple[Kind, ...] = KINDS
    min_ring_size: int = 2

    def __post_init__(self) -> None:
        if not 0 <= self.min_posterior < 1:
            raise BadInput(f"the minimum posterior is at least 0 and below 1; got {self.min_posterior}")
        if self.min_ring_size < 2:
            raise BadInput(f"the minimum ring size is 2 or more; got {self.min_ring_size}")
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise BadInput(f"the kinds are one or more of {', '.join(KINDS)}; got {list(self.kinds)}")
        if len(msgspec.json.encode(self.entities)) > LONGEST_WATCHLIST:
            raise BadInput(f"a watchlist holds up to {LONGEST_WATCHLIST:,} bytes; use several subscriptions")


class Destination(msgspec.Struct, frozen=True):
    url: str  # a secret too: it often holds a token
    secret: str | None
    trusted: bool

    def __repr__(self) -> str:
        return "Destination(...)"


class Subscription(msgspec.Struct, frozen=True):
    id: str
    name: str
    destination: str  # as much of the URL as is safe to show
    trusted: bool  # it may reach private addresses
    filters: Filters
    created: datetime
    since: int = 0  # alerts up to this sequence came before it
    silenced_until: datetime | None = None
    disabled: bool = False  # the receiver answered 410 Gone; a test send that arrives enables it again


class Created(msgspec.Struct, frozen=True):
    subscription: Subscription
    secret: str | None  # a webhook's signing secret, which is never shown again


class Mark(msgspec.Struct, frozen=True):
    a: str
    b: str
    verdict: Verdict
    note: str
    marked: datetime


class RingPair(msgspec.Struct, frozen=True):
    a: str
    b: str
    posterior: float
    shared: int
    alert: str
    confirmed: bool = False


class Notification(msgspec.Struct, frozen=True):
    """News of one ring. Its lists are cut short; `size` and `pair_count` are not."""

    kind: Literal["firing", "grown", "resolved", "test"]
    namespace: str
    ring: str
    sequence: int
    time: datetime
    size: int = 0
    pair_count: int = 0
    entities: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    pairs: tuple[RingPair, ...] = ()  # the strongest first
    merged: tuple[str, ...] = ()  # the ids of rings that are now part of this one


class Delivery(msgspec.Struct, frozen=True):
    """One notification on its way to one subscription. Every attempt carries its id."""

    id: str
    subscription: str
    kind: str
    ring: str
    state: Literal["pending", "delivered", "failed", "silenced"]
    queued: datetime
    attempts: int = 0
    last_attempt: datetime | None = None
    next_attempt: datetime | None = None
    result: str = ""  # of the last attempt
    after: str | None = None  # the delivery about the same ring that must go first


class Outcome(msgspec.Struct, frozen=True):
    """Of one attempt."""

    delivered: bool
    result: str
    pause: float = 0  # seconds for which the receiver wants nothing more
    gone: bool = False  # it wants nothing ever again


def now() -> datetime:
    return datetime.now(UTC)
