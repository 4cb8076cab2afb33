"""Alerts: in pages, by ring, and as a stream."""

from collections.abc import AsyncIterator
from typing import Annotated

import anyio
import msgspec
from anyio.to_thread import run_sync
from litestar import Router, get
from litestar.params import HeaderParameter, QueryParameter
from litestar.response import ServerSentEvent, ServerSentEventMessage

from asound_stream.alerts import Alert, Ring
from asound_stream.errors import AsoundError, BadInput
from asound_stream.web import paging
from asound_stream.web.api.parameters import Count, Viewed

POLL, KEEP_ALIVE = 0.25, 15  # seconds
Cursor = Annotated[str | None, QueryParameter(description="A cursor from an earlier answer, or `newest`.")]


class AlertPage(msgspec.Struct):
    alerts: list[Alert]
    cursor: str


class Story(msgspec.Struct):
    """The alerts of one ring, or of a pair that is no longer in one."""

    ring: Ring | None
    alerts: list[Alert]


class Feed(msgspec.Struct):
    stories: list[Story]
    cursor: str | None  # None after the oldest


@get("/alerts", sync_to_thread=True, summary="A page of alerts")
def alerts(view: Viewed, after: Cursor = None, before: Cursor = None, limit: Count = 100) -> AlertPage:
    """Oldest first, or with `before` newest first. Pass `cursor` back the same way until a page is empty."""
    if after and before:
        raise BadInput("give after or before, not both")
    start = paging.pinned(view, before or after)
    page = (paging.before if before else paging.after)(view, start, limit)
    return AlertPage([alert for alert, _ in page], page[-1][1] if page else start)


@get("/alerts/stream", summary="Alerts as server-sent events", media_type="text/event-stream")
async def stream(
    view: Viewed,
    after: Cursor = None,
    resume: Annotated[str | None, HeaderParameter(name="Last-Event-ID")] = None,
) -> ServerSentEvent:
    """Each event's id is a cursor. With none given, the stream begins at the oldest alert."""

    async def events(cursor: str) -> AsyncIterator[ServerSentEventMessage]:
        quiet = 0.0
        yield ServerSentEventMessage(None, id=cursor)  # so that a client resumes from here, even unalerted
        while True:
            try:
                page = await run_sync(paging.after, view, cursor, 1_000)
            except AsoundError:
                return  # the client reconnects, and is then told the cause
            for alert, cursor in page:
                yield ServerSentEventMessage(msgspec.json.encode(alert).decode(), event="alert", id=cursor)
            if not page:
                await anyio.sleep(POLL)
                if not (quiet := (quiet + POLL) % KEEP_ALIVE):
                    yield ServerSentEventMessage(None, comment="")

    return ServerSentEvent(events(await run_sync(paging.pinned, view, resume or after)))


@get("/feed", sync_to_thread=True, summary="The newest alerts, by ring")
def feed(view: Viewed, before: Cursor = None, limit: Count = 200) -> Feed:
    page = paging.before(view, before or paging.NEWEST, limit)
    with view.detector() as detector:
        rings = detector.rings() if page else []
    ring_of = {entity: ring for ring in rings for entity in ring.entities}
    stories: dict[object, Story] = {}
    for alert, _ in page:
        ring = ring_of.get(alert.a) if ring_of.get(alert.a) is ring_of.get(alert.b) else None
        stories.setdefault(ring.ring if ring else (alert.a, alert.b), Story(ring, [])).alerts.append(alert)
    has_older = len(page) == limit and paging.before(view, page[-1][1], 1)
    return Feed(list(stories.values()), page[-1][1] if has_older else None)


router = Router("/", route_handlers=[alerts, stream, feed], tags=["Alerts"])
