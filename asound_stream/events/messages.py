"""Events as JSON, one to a line."""

import codecs
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, repeat
from typing import Any

import msgspec
import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.layout import USUAL
from asound_stream.events.limits import LARGEST_MESSAGE, LINE_TOO_LONG, LONGEST_LINE, MOST_LINES
from asound_stream.events.records import (
    AFFILIATION,
    FEATURES,
    LINK,
    RARE_MARKS,
    STINT,
    Row,
    rows_of,
    table_of,
)
from asound_stream.events.schema import EVENTS, Kind
from asound_stream.events.screening import Gate
from asound_stream.events.tables import check_table
from asound_stream.events.times import EPOCH, MICROSECOND, MOST_SECONDS
from asound_stream.settings import SECOND, Settings

BLANK = "the affiliation is blank, or no feature has a value"
NEWLINE = ord("\n")  # bytes find a number much sooner than other bytes
FEWEST_FOR_COLUMNS = 200  # lines; fewer are checked sooner one by one
ROLES = frozenset({"entity", "affiliation", "time", "start", "end"})
ARROW_TYPES = {str: pa.large_string(), int: pa.int64(), float: pa.float64()}

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def decode_line(line: bytes) -> Any:
    if len(line) > LONGEST_LINE:
        raise BadInput(LINE_TOO_LONG)
    try:
        return _decode(line)
    except msgspec.DecodeError as error:
        if line.startswith(codecs.BOM_UTF8):
            return decode_line(line.lstrip(codecs.BOM_UTF8))
        raise BadInput(f"not one JSON object: {error}") from None
    except UnicodeDecodeError:
        raise BadInput("the text is not UTF-8") from None
    except RecursionError:
        raise BadInput("the JSON is nested too deeply") from None


def from_messages(messages: Sequence[bytes | None], settings: Settings, scorer: str | None = None) -> Batch:
    """Check Kafka values. Each holds one JSON object, or several on separate lines.

    `scorer` is the one that earlier events chose, if the settings name none.
    """
    gate = Gate(settings.known_scorer or scorer, settings.needs_time)
    with suppress(BadInput):
        lines = list(map(_lines_of, messages))
        if events := plain_events(list(chain.from_iterable(lines)), gate):
            return Batch(events, [], sizes=list(map(len, lines)))
    return _line_by_line(messages, gate)


def plain_events(lines: Sequence[bytes], gate: Gate) -> pa.Table | None:
    """The quick way, a column at a time. None unless all the lines are sound stints of one form."""
    if len(lines) < FEWEST_FOR_COLUMNS or max(map(len, lines)) > LONGEST_LINE:
        return None
    try:
        records = list(map(_decode, lines))
        fields = set().union(*records)
        roles = (fields & ROLES) | {"entity", "affiliation"} | ({"start"} if "end" in fields else set())
        if not RARE_MARKS.isdisjoint(fields):
            return None
        cells = {role: _column(list(map(dict.get, records, repeat(role)))) for role in roles}
        trial = Gate(gate.scorer, gate.needs_time)
        events = check_table(cells, trial, USUAL, lambda _: ("", b"")).events
    except (msgspec.DecodeError, BadInput, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None
    if len(events) < len(lines):
        return None
    gate.scorer = trial.scorer
    return events


def _column(values: list[Any]) -> pa.Array:
    """Raises unless the values are of one plain type, since Arrow would convert the others."""
    (kind,) = set(map(type, values)) - {type(None)} or {str}
    return pa.array(values, ARROW_TYPES[kind])


def _line_by_line(messages: Sequence[bytes | None], gate: Gate) -> Batch:
    rows: list[Row] = []
    rejects, blanks, sizes = [], [], []

    def reject(index: int, number: int, reason: object, raw: bytes) -> Reject:
        return Reject(f"message {index} line {number}", str(reason), raw, len(rows), index, number)

    for index, message in enumerate(messages):
        before = len(rows)
        try:
            lines = _lines_of(message)
        except BadInput as error:
            rejects.append(reject(index, 1, error, message or b""))
            lines = []
        for number, line in enumerate(lines, 1):
            try:
                if found := rows_of(decode_line(line), gate.needs_time):
                    gate.admit(found[0][0])
                    rows += found
                else:
                    blanks.append(reject(index, number, BLANK, line))
            except BadInput as error:
                if line.strip():
                    rejects.append(reject(index, number, error, line))
        sizes.append(len(rows) - before)
    return Batch(table_of(rows), rejects, len(blanks), blanks, sizes)


def _lines_of(message: bytes | None) -> list[bytes]:
    if message is None:
        raise BadInput('the message is a tombstone; to erase an entity, send {"forget": "its id"}')
    if len(message) > LARGEST_MESSAGE:
        raise BadInput(f"the message is larger than the limit of {LARGEST_MESSAGE >> 20} MiB")
    if not message or message.isspace():
        raise BadInput("the message is empty")
    if NEWLINE not in message:
        return [message]
    lines = message.rstrip().split(b"\n", MOST_LINES)
    if len(lines) > MOST_LINES:
        raise BadInput(f"the message has more than the limit of {MOST_LINES:,} lines")
    if len(lines) > 1:
        try:
            decode_line(message)
        except BadInput:
            return lines
    return [message]  # one object, which may be indented over several lines


def to_json_lines(events: pa.Table) -> list[bytes]:
    """One line for each row, with no line break. They read back as exactly the same rows."""
    lines = []
    columns = (events[name].to_pylist() for name in EVENTS.names)
    for kind, entity, affiliation, time, link_type, attributes, end, features in zip(*columns, strict=True):
        if kind == AFFILIATION:
            record = {"entity": entity, "affiliation": affiliation}
        elif kind == LINK:
            record = {"link": affiliation, "entities": [entity]}
            if link_type is not None:
                record["type"] = link_type
        elif kind == STINT:
            record = {"entity": entity, "affiliation": affiliation, "start": _moment(time)}
            if end is not None:
                record["end"] = _moment(end)
        elif kind == FEATURES:
            record = {"entity": entity, "features": dict(features)}
        elif kind == Kind.ATTRIBUTES:
            record = {"entity": entity, "attributes": msgspec.Raw(attributes)}
        else:
            record = {"forget": entity} if kind == Kind.FORGET else {"checkpoint": True}
        if time is not None and kind != STINT:
            seconds, fraction = divmod(time, SECOND)
            is_plain = not fraction and abs(seconds) < MOST_SECONDS
            record["time"] = seconds if is_plain else _moment(time)
        lines.append(_encode(record))
    return lines


def _moment(time: int) -> datetime:
    return EPOCH + time * MICROSECOND
