"""What columns of ids and of times have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput

Faults = dict[int, str]  # for each bad row, the first thing found wrong with it


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NaT or NA."""
    return (
        value is None
        or type(value).__name__ in ("NaTType", "NAType")
        or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
    )


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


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
