"""What columns of ids, times and numbers have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput

Faults = dict[int, str]  # for each bad row, the first thing found wrong with it

NO_VALUE = frozenset({"", "null", "none", "na", "n/a", "#n/a", "<na>", "nan", "nat", r"\n", "-"})


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NaT or NA."""
    return (
        value is None
        or type(value).__name__ in ("NaTType", "NAType")
        or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
    )


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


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
