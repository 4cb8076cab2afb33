"""What a change to a ring means for one subscriber."""

from collections.abc import Callable, Container, Iterable
from heapq import nlargest
from itertools import accumulate, islice
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from asound_stream.alerts import FORGOTTEN, digest
from asound_stream.delivery.rings import Change, Names, Tie, entities_of
from asound_stream.delivery.values import Filters, Kind, Notification, RingPair, now

WAIT = 5  # seconds over which alerts are gathered into one notification for each ring
LISTED = 100
LISTED_PAIRS = 10
LIST_BYTES = 100_000  # names can be long, and a notification must fit in a Kafka message

T = TypeVar("T")


def accepts(filters: Filters, ties: list[Tie]) -> bool:
    entities = entities_of(ties)
    return (
        len(entities) >= filters.min_ring_size
        and any(tie.posterior >= filters.min_posterior for tie in ties)
        and not (filters.entities and entities.isdisjoint(filters.entities))
    )


def news(change: Change, filters: Filters, told: bool) -> Kind | None:
    """A ring is firing, to a subscriber, when it first passes their filters."""
    if not change.after:
        return "resolved" if told else None
    grew = not entities_of(change.after) <= entities_of(change.before)
    if told:
        return "grown" if grew and accepts(filters, change.after) else None
    is_fresh = grew or not accepts(filters, change.before)
    return "firing" if is_fresh and accepts(filters, change.after) else None


def compose(
    namespace: str, kind: Kind, change: Change, filters: Filters, confirmed: Container[Names] = ()
) -> Notification:
    ties = change.after or change.before
    watched = set(filters.entities)
    entities = sorted(entities_of(ties), key=lambda name: (name not in watched, name))
    earlier = entities_of(change.before if kind == "grown" else ties)
    return Notification(
        kind,
        namespace,
        change.ring.id,
        change.sequence,
        now(),
        size=len(entities),
        pair_count=len(ties),
        entities=fitting(entities),
        added=fitting(name for name in entities if name not in earlier),
        pairs=fitting(
            RingPair(tie.a, tie.b, tie.posterior, tie.shared, tie.alert, (tie.a, tie.b) in confirmed)
            for tie in nlargest(LISTED_PAIRS, ties, key=lambda tie: (tie.posterior, tie.alert))
        ),
        merged=fitting(change.merged),
    )


def fitting(items: Iterable[T]) -> tuple[T, ...]:
    first = list(islice(items, LISTED))
    sizes = accumulate(len(msgspec.json.encode(item)) for item in first)
    return tuple(item for item, size in zip(first, sizes, strict=True) if size <= LIST_BYTES)


def delivery_id(subscription: str, notification: Notification) -> str:
    """From the content, so that news which is composed again after a loss keeps its id."""
    return "msg_" + digest(subscription, replace(notification, time=None))


def redacted(notification: Notification, is_forgotten: Callable[[str], bool]) -> Notification:
    def shown(name: str) -> str:
        return FORGOTTEN if is_forgotten(name) else name

    return replace(
        notification,
        entities=tuple(map(shown, notification.entities)),
        added=tuple(map(shown, notification.added)),
        pairs=tuple(replace(pair, a=shown(pair.a), b=shown(pair.b)) for pair in notification.pairs),
    )
