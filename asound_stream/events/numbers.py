"""The values of features. `parse_number` is the rule, and `parse_numbers` its fast form."""

import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from reprlib import repr as brief
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events.cells import NO_VALUE, Faults, convert_each, is_missing, is_text, without_words
from asound_stream.events.layout import Layout
from asound_stream.events.limits import LARGEST_FEATURE

MARKS = {"point": ".", "comma": ","}
FORMS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?P<group>[{other}'\u2019\s])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, mark, other in (("point", ".", ","), ("comma", ",", "."))
}
POINT_OR_THOUSANDS = r"^[-+]?[1-9]\d?\d?\.\d{3}$"


def parse_number(value: Any, name: str, layout: Layout) -> float | None:
    """None if the value is missing."""
    if type(value) in (float, int) and abs(value) <= LARGEST_FEATURE:  # by far the commonest
        return float(value)
    if isinstance(value, str):
        number = _from_text(value.strip(), name, layout)
    elif is_missing(value) or (isinstance(value, Decimal) and value.is_nan()):
        return None
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool | np.timedelta64):
        number = value if isinstance(value, int) else float(value)
    else:
        raise BadInput(f"feature {name!r} must be a number; got {brief(value)}")
    if number is not None and abs(number) > LARGEST_FEATURE:
        raise BadInput(f"feature {name!r} must be finite, and at most {LARGEST_FEATURE:g} in size")
    return number


def parse_numbers(column: pa.Array, name: str, layout: Layout, faults: Faults) -> np.ndarray:
    """`parse_number` for a column. A missing value becomes NaN. So does a bad one, which enters `faults`."""
    column = without_words(column, NO_VALUE)
    if _is_plain(column, layout):
        with suppress(pa.ArrowInvalid):
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if not (np.abs(numbers) > LARGEST_FEATURE).any():
                return numbers
    parsed = convert_each(column.to_pylist(), lambda v: parse_number(v, name, layout), pa.float64(), faults)
    return parsed.to_numpy(zero_copy_only=False)


def is_written_number(text: str) -> bool:
    return any(form.fullmatch(text.strip()) for form in FORMS.values())


def _is_plain(column: pa.Array, layout: Layout) -> bool:
    if not is_text(column.type):
        return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if layout.decimal:
        return layout.decimal == "point"
    return not (_doubts_points(layout) and pc.match_substring_regex(column, POINT_OR_THOUSANDS).true_count)


def _doubts_points(layout: Layout) -> bool:
    """Spreadsheets put semicolons between columns where 1.234 is a thousand and more."""
    return layout.separator == ";"


def _from_text(text: str, name: str, layout: Layout) -> float | None:
    if text.lower() in NO_VALUE:
        return None
    plain, readings = text.replace("\u2212", "-"), {}
    for decimal in [layout.decimal] if layout.decimal else FORMS:
        if match := FORMS[decimal].fullmatch(plain):
            readings[decimal] = float(plain.replace(match["group"] or " ", "").replace(MARKS[decimal], "."))
    if not readings:
        form = f" with a decimal {layout.decimal}" if layout.decimal else ""
        raise BadInput(f"feature {name!r} must be a finite number{form}; got {brief(text)}")
    if len(set(readings.values())) > 1 and ("," in text or _doubts_points(layout)):
        choices = " or ".join(f"{number:.15g} (--decimal {decimal})" for decimal, number in readings.items())
        raise BadInput(f"feature {name!r} is {text}, which could be {choices}; give that flag")
    return next(iter(readings.values()))
