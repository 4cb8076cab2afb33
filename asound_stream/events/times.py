"""Times become microseconds since 1970 UTC. `parse_time` is the rule, and `parse_times` its fast form."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events.cells import (
    Faults,
    blame,
    convert_each,
    is_made_of,
    is_missing,
    is_text,
    nulls,
    without_words,
)
from asound_stream.events.dates import parse_written
from asound_stream.events.layout import TimeFormat
from asound_stream.settings import SECOND, UNITS

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min - NAIVE_EPOCH) // MICROSECOND
LATEST = (datetime.max - NAIVE_EPOCH) // MICROSECOND
SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 1899-12-30

# An epoch's unit follows from its size: from, up to, and then microseconds as a fraction of the number.
# Each range ends in the year 2286, and all but the first begin in 1973. A size between them is refused.
MOST_SECONDS = 10**10
EPOCH_UNITS = (
    (0, MOST_SECONDS, SECOND, 1),
    (10**11, 10**13, 1_000, 1),
    (10**14, 10**16, 1, 1),
    (10**17, 10**19, 1, 1_000),
)
MILLISECONDS = ((0, 10**13, 1_000, 1),)

NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
ROUNDED = re.compile(r"\d(\.\d{1,5})?E\+\d\d")  # what a spreadsheet leaves of a long number
GROUPED = re.compile(r"\d{1,3}([,.'\u2019\s])\d{3}(\1\d{3})+(?!\1)([.,]\d+)?|\d{4,},\d+")
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d(?:$|[:Z+-]))|\d{8}T")
PLAIN_NUMBER = r"^-?\d{1,15}(\.\d+)?$"  # which a float holds
LONGEST_TIME = 64


def parse_time(value: Any, time_format: TimeFormat | None = None, field: str = "time") -> int | None:
    """Microseconds, or None if the value is blank. A time without a zone is in UTC."""
    if type(value) is int and 0 <= value < MOST_SECONDS and not time_format:  # by far the commonest
        return value * SECOND
    try:
        if isinstance(value, str):
            time = _from_text(value.strip(), time_format)
        elif type(value) in (int, float) and value == value:
            time = _from_number(value, time_format)
        else:
            time = _from_object(value, time_format)
        if time is None or EARLIEST <= time <= LATEST:
            return time
    except BadInput:
        raise
    except (ValueError, OverflowError):
        pass
    expected = f"a valid {time_format} time" if time_format else "an epoch or a date"
    raise BadInput(f"{field} {brief(value)} is not {expected}; 2026-03-01T12:00:00Z is one")


def _from_text(text: str, time_format: TimeFormat | None) -> int | None:
    if not text:
        return None
    if len(text) > LONGEST_TIME:
        raise ValueError(text)
    if ISO.match(text):
        try:
            return _from_datetime(datetime.fromisoformat(text))
        except ValueError:
            return _from_datetime(parse_written(text, time_format))
    if ROUNDED.fullmatch(text):
        raise BadInput(f"time {text} was rounded by a spreadsheet; export the column with all its digits")
    if grouped := GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or " ", "").replace(",", ".")
    if number := NUMBER.fullmatch(text):
        return _from_number(float(text) if number[1] or number[2] else int(text), time_format)
    return _from_datetime(parse_written(text, time_format))


def _from_number(number: float, time_format: TimeFormat | None) -> int:
    if time_format == "serial":
        return round((number - SERIAL_OF_EPOCH) * UNITS["d"] / 1_000) * 1_000  # they keep milliseconds
    if time_format == "year-first":
        digits = str(number).removesuffix(".0")
        if len(digits) not in (4, 8, 12, 14) or not digits.isdecimal():
            raise ValueError(number)
        day = digits[:8] if len(digits) > 4 else f"{digits}0101"
        return _from_datetime(datetime.fromisoformat(f"{day}T{digits[8:] or '00'}"))
    for least, most, times, over in _units(time_format):
        if least <= abs(number) < most:
            return round(number * times) // over
    raise BadInput(
        f"time {brief(number)} is not an epoch of a likely size in seconds, milliseconds, microseconds or "
        "nanoseconds; write it in ISO 8601, or give --time-format year-first for 20260301120000"
    )


def _units(time_format: TimeFormat | None) -> tuple[tuple[int, int, int, int], ...]:
    return MILLISECONDS if time_format == "milliseconds" else EPOCH_UNITS


def _from_datetime(moment: datetime) -> int:
    return (moment - (EPOCH if moment.tzinfo else NAIVE_EPOCH)) // MICROSECOND


def _from_object(value: Any, time_format: TimeFormat | None) -> int | None:
    if is_missing(value):
        return None
    if isinstance(value, datetime):
        return _from_datetime(value)
    if isinstance(value, date):
        return _from_datetime(datetime(value.year, value.month, value.day))
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else int(value.astype("datetime64[us]").astype(np.int64))
    if isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64 | np.float32):
        return _from_number(int(value) if isinstance(value, Integral) else float(value), time_format)
    raise ValueError(value)


def parse_times(
    column: pa.Array,
    time_format: TimeFormat | None,
    faults: Faults,
    field: str = "time",
    blank_words: Collection[str] = (),
) -> pa.Array:
    """`parse_time` for a column. A bad value becomes null, and is entered in `faults`."""
    if column.null_count == len(column):
        return nulls(len(column), pa.int64())
    if column.type in (pa.float16(), pa.float32()):
        raise BadInput(f"the {field} column holds 32-bit floats, which round an epoch by up to a minute")
    typed = _cast_text(column.cast(pa.large_string())) if is_text(column.type) else column
    if blank_words and is_text(typed.type):
        return parse_times(without_words(column, blank_words), time_format, faults, field)
    if pa.types.is_timestamp(typed.type) or pa.types.is_date(typed.type):
        return _from_timestamps(typed, faults)
    is_number = pa.types.is_integer(typed.type) or pa.types.is_floating(typed.type)
    if is_number and time_format not in ("serial", "year-first"):
        with suppress(ValueError):
            return _from_epochs(typed, time_format)
    return convert_each(
        column.to_pylist(), lambda value: parse_time(value, time_format, field), pa.int64(), faults
    )


def _cast_text(text: pa.Array) -> pa.Array:
    """Numbers or timestamps if every value is of one plain form, and otherwise the text."""
    if is_made_of(text, "0", "9"):
        candidates = [pa.int64()]
    elif NUMBER.fullmatch(next(filter(None, (cell.as_py() for cell in text)), "")):
        candidates = [pa.float64()] if pc.all(pc.match_substring_regex(text, PLAIN_NUMBER)).as_py() else []
    else:
        candidates = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in ("UTC", None)]
    for candidate in candidates:
        with suppress(pa.ArrowInvalid):
            text[:16].cast(candidate)  # a cast that fails is slow, so find out early
            return text.cast(candidate)
    return text


def _from_epochs(column: pa.Array, time_format: TimeFormat | None) -> pa.Array:
    """Raises ValueError unless all are in one unit."""
    numbers = column.cast(pa.int64()) if pa.types.is_integer(column.type) else column
    extremes = pc.min_max(numbers).as_py()
    if extremes["min"] < 0:
        extremes = pc.min_max(pc.abs_checked(numbers)).as_py()
    for least, most, times, over in _units(time_format):
        if least <= extremes["min"] and extremes["max"] < most:
            scaled = pc.multiply(numbers, times)
            if pa.types.is_floating(scaled.type):
                scaled = pc.round(scaled, round_mode="half_to_even").cast(pa.int64())
            return _floor_divide(scaled, over)
    raise ValueError("mixed or unlikely units")


def _from_timestamps(column: pa.Array, faults: Faults) -> pa.Array:
    stamps = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
    ticks = stamps.cast(pa.int64())
    if stamps.type.unit == "ns":
        return _floor_divide(ticks, 1_000)
    size = {"s": SECOND, "ms": 1_000, "us": 1}[stamps.type.unit]
    outside = pc.or_(pc.less(ticks, EARLIEST // size), pc.greater(ticks, LATEST // size))
    blame(outside, "time is outside the years 1 to 9999", faults)
    return ticks if size == 1 else pc.multiply(ticks, size)


def _floor_divide(numbers: pa.Array, divisor: int) -> pa.Array:
    if divisor == 1:
        return numbers
    return pc.divide(pc.round_to_multiple(numbers, divisor, round_mode="down"), divisor)
