"""Checks one event at a time, given as a mapping."""

from collections.abc import Iterable, Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np
import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.attributes import parse_attributes
from asound_stream.events.cells import is_missing, nulls
from asound_stream.events.features import parse_features
from asound_stream.events.ids import parse_id
from asound_stream.events.layout import USUAL, Layout
from asound_stream.events.limits import LARGEST_LINK
from asound_stream.events.schema import EVENTS, Kind
from asound_stream.events.spans import parse_span
from asound_stream.events.times import parse_time
from asound_stream.settings import Settings

Row = tuple[Any, ...]  # the columns of EVENTS; nulls at the end may be left off

# Arrow converts a plain int sooner.
AFFILIATION, LINK, STINT, FEATURES = map(int, (Kind.AFFILIATION, Kind.LINK, Kind.STINT, Kind.FEATURES))
MARKS = ("affiliation", "link", "forget", "checkpoint", "attributes", "features")  # they tell the kind
RARE_MARKS = frozenset(MARKS) - {"affiliation"}

NO_ENTITY = "the entity is missing or blank"
NO_TIME = "the time is missing, and a window, a retention, --since or --until needs it"
DATED_LINK = "a link has a time, not a start or an end; in a file, name its column with --time"

STRUCTS = [pa.struct(list(EVENTS)[:width]) for width in range(len(EVENTS) + 1)]  # by the width of a row
NULL_ROW = [pa.nulls(1, kind) for kind in EVENTS.types]


def from_record(record: Mapping[str, Any], settings: Settings) -> pa.Table:
    """`rows_of` as a table, which takes many times as long to build as the event does to check."""
    return table_of(rows_of(record, settings.needs_time))


def table_of(rows: list[Row]) -> pa.Table:
    widths = set(map(len, rows))
    width = max(widths, default=1)
    if len(widths) > 1:
        rows = [row + (None,) * (width - len(row)) for row in rows]
    columns = pa.array(rows, STRUCTS[width]).flatten()
    absent = NULL_ROW[width:] if len(rows) == 1 else [nulls(len(rows), kind) for kind in EVENTS.types[width:]]
    return pa.Table.from_arrays(columns + absent, schema=EVENTS)


def table_from_columns(first: list[pa.Array], **named: pa.Array) -> pa.Table:
    """Events from their first columns and any later ones by name. The rest are null."""
    given = dict(zip(EVENTS.names, first, strict=False)) | named
    size = len(first[0])
    columns = [given[field.name] if field.name in given else nulls(size, field.type) for field in EVENTS]
    return pa.Table.from_arrays(columns, schema=EVENTS)


def rows_of(record: Any, needs_time: bool, layout: Layout = USUAL) -> list[Row]:
    """One event as plain values: no row if it is blank, several for a link. Raises BadInput."""
    time_format = layout.time_format
    if type(record) is not dict and not isinstance(record, Mapping):
        raise BadInput(f"an event is an object with named fields; got {brief(record)}")
    mark = "affiliation" if "affiliation" in record and RARE_MARKS.isdisjoint(record) else _mark_of(record)
    if mark == "checkpoint":
        if record[mark] is not True and record[mark] is not np.True_:
            raise BadInput(f"checkpoint must be true; got {brief(record[mark])}")
        return [(Kind.CHECKPOINT, None, None, parse_time(record.get("time"), time_format), None)]
    if mark == "forget":
        return [(Kind.FORGET, _entity(record[mark]), None, parse_time(record.get("time"), time_format), None)]
    if mark == "attributes":
        entity, time = _entity(record.get("entity")), parse_time(record.get("time"), time_format)
        return [(Kind.ATTRIBUTES, entity, None, time, None, parse_attributes(record[mark]))]

    entities = _members(record) if mark == "link" else [_entity(record.get("entity"))]
    if mark == "features":
        if _is_blank(record[mark]) or not (features := parse_features(record[mark], layout)):
            return []
        return [(FEATURES, entities[0], None, _time(record, needs_time, layout), None, None, None, features)]
    affiliation = parse_id(record[mark], mark)
    if affiliation is None:
        return []
    if "start" in record or "end" in record:
        has_dates = not (_is_blank(record.get("start")) and _is_blank(record.get("end")))
        if has_dates and mark == "link":
            raise BadInput(DATED_LINK)
        if has_dates or (mark == "affiliation" and _is_blank(record.get("time"))):
            start, end = parse_span(record.get("start"), record.get("end"), time_format)
            return [(STINT, entities[0], affiliation, start, None, None, end)]
    time = _time(record, needs_time, layout)
    if mark == "affiliation":
        return [(AFFILIATION, entities[0], affiliation, time)]
    link_type = parse_id(record.get("type"), "type")
    return [(LINK, entity, affiliation, time, link_type) for entity in entities]


def _mark_of(record: Mapping[str, Any]) -> str:
    """Rows taken from a table have every field, so only those with a value count."""
    present = [mark for mark in MARKS if mark in record]
    filled = [mark for mark in present if not _is_blank(record[mark])]
    if len(filled) > 1:
        raise BadInput(f"an event is of one kind, but this has both {filled[0]} and {filled[1]}")
    if not present:
        raise BadInput(
            "an event needs an affiliation, link, features, attributes, forget or checkpoint field; "
            f"got {brief(list(record))}; for a file, name them with --entity and one of --affiliation, "
            "--link or --features"
        )
    return (filled or present)[0]


def _time(record: Mapping[str, Any], needs_time: bool, layout: Layout) -> int | None:
    time = parse_time(record.get("time"), layout.time_format)
    if time is None and needs_time:
        raise BadInput(NO_TIME)
    return time


def _is_blank(value: Any) -> bool:
    return value is False or is_missing(value) or (isinstance(value, str) and not value.strip())


def _entity(value: Any) -> str:
    entity = parse_id(value, "entity")
    if entity is None:
        raise BadInput(NO_ENTITY)
    return entity


def _members(link: Mapping[str, Any]) -> list[str]:
    members: Any = link.get("entities")
    if is_missing(members):
        return [_entity(link.get("entity"))]
    if isinstance(members, str | bytes | Mapping) or not isinstance(members, Iterable):
        raise BadInput(f"entities must be a list; got {brief(members)}")
    # A set has no order of its own, and alerts depend on the order of rows.
    listed = sorted(members, key=str) if isinstance(members, set | frozenset) else list(members)
    if not 0 < len(listed) <= LARGEST_LINK:
        raise BadInput(f"a link has from 1 to {LARGEST_LINK:,} entities; got {len(listed):,}")
    return list(dict.fromkeys(map(_entity, listed)))
