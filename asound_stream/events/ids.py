"""Ids are text, whatever type they arrive in."""

from datetime import date
from decimal import Decimal
from numbers import Integral
from reprlib import repr as brief
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events.cells import Faults, convert_each, has_no_spaces, is_missing, is_text
from asound_stream.events.limits import LONGEST_ID


def parse_id(value: Any, field: str) -> str | None:
    """The id as text, or None if it is blank."""
    if isinstance(value, str):
        if len(value) > LONGEST_ID:
            raise BadInput(f"{field} is longer than the limit of {LONGEST_ID:,} characters")
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise BadInput(f"{field} {brief(value)} is not valid Unicode") from None
        return value if value.strip() else None
    if isinstance(value, int | Integral | Decimal | UUID | date) and not isinstance(value, bool):
        return None if is_missing(value) else parse_id(str(value), field)
    if isinstance(value, bytes):
        return parse_id(value.decode(errors="surrogateescape"), field)
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating):
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        if value.is_integer() and abs(np.spacing(value)) <= 1:
            return str(int(value))
        raise BadInput(f"{field} {value} is a floating-point number, which may have lost digits; give text")
    raise BadInput(f"{field} must be text or a whole number; got {brief(value)}")


def parse_ids(column: pa.Array, field: str, faults: Faults) -> pa.Array:
    """`parse_id` for a column. A bad value becomes null, and is entered in `faults`."""
    if pa.types.is_integer(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.large_string())
    if is_text(column.type):
        text = column.cast(pa.large_string())
        sizes = pc.binary_length(text)
        shortest, longest = pc.min_max(sizes).as_py().values()
        if (longest or 0) <= LONGEST_ID:
            if shortest and has_no_spaces(text):
                return text
            blank = pc.or_(pc.equal(sizes, 0), pc.utf8_is_space(text))
            return pc.if_else(blank, None, text) if blank.true_count else text
    values = (
        column.to_numpy(zero_copy_only=False) if pa.types.is_floating(column.type) else column.to_pylist()
    )
    return convert_each(values, lambda value: parse_id(value, field), pa.large_string(), faults)
