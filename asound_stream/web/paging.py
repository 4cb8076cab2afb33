"""Alerts a page at a time.

Shards commit apart, so no one number says which alerts a reader has seen. A cursor has one for each
shard, such as `120.97`.
"""

import heapq
import re
from collections.abc import Iterator
from itertools import islice

from asound_stream.alerts import Alert, alert_order
from asound_stream.errors import BadInput
from asound_stream.web.view import View

Cursor = str
NEWEST = "newest"


def after(view: View, cursor: Cursor | None, limit: int) -> list[tuple[Alert, Cursor]]:
    """Oldest first, each with the cursor just after it."""
    places = _places(view, cursor)
    pages = [view.alerts(shard, place, limit) for shard, place in enumerate(places)]
    return list(islice(_walk(pages, places, backwards=False), limit))


def before(view: View, cursor: Cursor, limit: int) -> list[tuple[Alert, Cursor]]:
    """Newest first, each with the cursor just before it."""
    places = list(map(min, _places(view, cursor), view.alert_counts()))
    pages = [
        [each for each in view.alerts(shard, max(place - limit, 0), limit) if each[0] <= place][::-1]
        for shard, place in enumerate(places)
    ]
    return list(islice(_walk(pages, places, backwards=True), limit))


def pinned(view: View, cursor: Cursor | None) -> Cursor:
    """In numbers, so that it means the same later."""
    return _cursor(_places(view, cursor))


def _walk(
    pages: list[list[tuple[int, Alert]]], places: list[int], *, backwards: bool
) -> Iterator[tuple[Alert, Cursor]]:
    """A merge keeps each shard's own order, on which its number depends."""
    tagged = ([(alert, shard, number) for number, alert in page] for shard, page in enumerate(pages))
    for alert, shard, number in heapq.merge(
        *tagged, key=lambda each: alert_order(each[0]), reverse=backwards
    ):
        places[shard] = number - 1 if backwards else number
        yield alert, _cursor(places)


def _cursor(places: list[int]) -> Cursor:
    return ".".join(map(str, places))


def _places(view: View, cursor: Cursor | None) -> list[int]:
    counts = view.alert_counts()
    if not cursor:
        return [0] * len(counts)
    if cursor == NEWEST:
        return counts
    if not re.fullmatch(r"\.".join(["[0-9]{1,15}"] * len(counts)), cursor):
        raise BadInput(f"{cursor!r} is not a cursor of these alerts; the newest is {_cursor(counts)!r}")
    return [int(place) for place in cursor.split(".")]
