"""What columns of ids, times and numbers have in common."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput

Faults = dict[int, str]  # for each bad row, the first thing found wrong with it

NO_VALUE = frozenset({"", "null", "none", "na", "n/a", "#n/a", "<na>", "nan", "nat", r"\n", "-"})
SHARED_NULLS = 1 << 17  # rows; more than a block of a file holds


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NaT or NA."""
    return (
        value is None
        or type(value).__name__ in ("NaTType", "NAType")
        or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
    )


def nulls(size: int, kind: pa.DataType) -> pa.Array:
    """Most columns of most events are null, and would take as much memory as the rest unless shared."""
    return _shared_nulls(kind).slice(0, size) if size <= SHARED_NULLS else pa.nulls(size, kind)


@cache
def _shared_nulls(kind: pa.DataType) -> pa.Array:
    return pa.nulls(SHARED_NULLS, kind)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_made_of(text: pa.LargeStringArray, first: str, last: str) -> bool:
    """Whether every character is in this range of ASCII. It takes a fraction of the time of any kernel."""
    _, offsets, data = text.buffers()
    if not len(text) or not data:
        return True
    start, end = np.frombuffer(offsets, np.int64)[[text.offset, text.offset + len(text)]]
    codes = np.frombuffer(data, np.uint8)[start:end]
    return bool(codes.min(initial=255) >= ord(first) and codes.max(initial=0) <= ord(last))


def has_no_spaces(text: pa.LargeStringArray) -> bool:
    """True only for printable ASCII."""
    return is_made_of(text, "!", "~")


def without_words(column: pa.Array, words: Iterable[str]) -> pa.Array:
    """Null for text that is one of the words, in any case."""
    if not is_text(column.type):
        return column
    return pc.if_else(pc.is_in(pc.ascii_lower(column), pa.array(words, column.type)), None, column)


def convert_each(
    values: Iterable[Any], convert: Callable[[Any], Any], to: pa.DataType, faults: Faults
) -> pa.Array:
    """The slow path, for a column that Arrow cannot convert whole."""
    converted = []
    for row, value in enumerate(values):
        try:
            converted.append(convert(value))
        except BadInput as error:
            converted.append(None)
            faults.setdefault(row, str(error))
    return pa.array(converted, to)


def blame(bad: pa.Array, reason: str, faults: Faults) -> None:
    if bad.true_count:
        for row in pc.indices_nonzero(bad).to_pylist():
            faults.setdefault(row, reason)
