"""Subscriptions, their deliveries, and analysts' marks."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
from litestar import Router, delete, get, post, put
from litestar.params import FromPath, FromQuery, JSONBody

from asound_stream.delivery import (
    Created,
    Delivery,
    Filters,
    Mark,
    NotFound,
    Notification,
    Outcome,
    Subscription,
    Verdict,
)
from asound_stream.settings import parse_duration
from asound_stream.web.api.parameters import Count, Name, Viewed

Id = FromPath[str]


class NewSubscription(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    name: str = ""
    secret: str | None = None
    filters: Filters | None = None


class Silence(msgspec.Struct, forbid_unknown_fields=True):
    duration: str


class NewMark(msgspec.Struct, forbid_unknown_fields=True):
    verdict: Verdict
    note: str = ""


@get("/subscriptions", sync_to_thread=True, summary="Subscriptions")
def subscriptions(view: Viewed) -> Sequence[Subscription]:
    return view.subscriptions().list()


@post("/subscriptions", sync_to_thread=True, summary="Subscribe")
def subscribe(view: Viewed, data: JSONBody[NewSubscription]) -> Created:
    """The answer holds a webhook's signing secret, which is never shown again."""
    return view.subscriptions().create(
        data.url, data.filters, name=data.name, secret=data.secret, trusted=view.trusts_destinations
    )


@delete("/subscriptions/{id:str}", sync_to_thread=True, summary="Unsubscribe")
def unsubscribe(view: Viewed, id: Id) -> None:
    view.subscriptions().delete(id)


@post("/subscriptions/{id:str}/test", sync_to_thread=True, status_code=200, summary="Send a test")
def send_test(view: Viewed, id: Id) -> Outcome:
    return view.subscriptions().test(id)


@put("/subscriptions/{id:str}/silence", sync_to_thread=True, summary="Silence a subscription")
def silence(view: Viewed, id: Id, data: JSONBody[Silence]) -> Subscription:
    """For a duration such as `2h`. `0s` ends a silence."""
    return view.subscriptions().silence(id, timedelta(microseconds=parse_duration("duration", data.duration)))


@get("/deliveries", sync_to_thread=True, summary="The delivery log, newest first")
def deliveries(
    view: Viewed, subscription: FromQuery[str | None] = None, limit: Count = 100
) -> Sequence[Delivery]:
    return view.subscriptions().deliveries(subscription, limit)


@get("/deliveries/{id:str}/notification", sync_to_thread=True, summary="What a delivery says")
def notification(view: Viewed, id: Id) -> Notification:
    return view.subscriptions().notification(id)


@post("/deliveries/{id:str}/redeliver", sync_to_thread=True, status_code=202, summary="Send again")
def redeliver(view: Viewed, id: Id) -> Delivery:
    return view.subscriptions().redeliver(id)


@get("/marks", sync_to_thread=True, summary="Marked pairs")
def marks(view: Viewed) -> Sequence[Mark]:
    return view.subscriptions().marks()


@get("/mark", sync_to_thread=True, summary="A pair's mark")
def mark_of(view: Viewed, a: Name, b: Name) -> Mark:
    if (found := view.subscriptions().mark_of(a, b)) is None:
        raise NotFound(f"the pair {a!r} and {b!r} has no mark")
    return found


@put("/mark", sync_to_thread=True, summary="Mark a pair as known or confirmed")
def mark(view: Viewed, a: Name, b: Name, data: JSONBody[NewMark]) -> Mark:
    """A known pair stops notifying, and its alerts stay."""
    return view.subscriptions().mark(a, b, data.verdict, data.note)


@delete("/mark", sync_to_thread=True, summary="Take a pair's mark away")
def unmark(view: Viewed, a: Name, b: Name) -> None:
    view.subscriptions().unmark(a, b)


router = Router(
    "/",
    route_handlers=[
        *(subscriptions, subscribe, unsubscribe, send_test, silence),
        *(deliveries, notification, redeliver, marks, mark_of, mark, unmark),
    ],
    tags=["Subscriptions"],
)
