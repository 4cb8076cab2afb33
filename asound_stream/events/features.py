"""An entity's numeric features: those that have a value, in order of name."""

from collections.abc import Iterable, Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np
import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.cells import Faults, convert_each
from asound_stream.events.ids import parse_id
from asound_stream.events.layout import Layout
from asound_stream.events.limits import MOST_FEATURES
from asound_stream.events.numbers import parse_number, parse_numbers
from asound_stream.events.schema import EVENTS

ROLE = "feature "  # a table's column has this role, followed by the feature's name
MAP = EVENTS.field("features").type


def parse_features(given: Any, layout: Layout) -> list[tuple[str, float]]:
    pairs = given.items() if isinstance(given, Mapping) else given  # Arrow gives a map as a list of pairs
    if pairs is given and not (type(given) is list and all(type(pair) is tuple for pair in given)):
        raise BadInput(f'features must be an object, such as {{"weight": 2637}}; got {brief(given)}')
    _check_count(len(given))
    values = {_name(name): parse_number(value, name, layout) for name, value in pairs}
    if len(values) < len(given):
        raise BadInput("two features have the same name")
    return sorted((name, value) for name, value in values.items() if value is not None)


def parse_feature_columns(cells: Mapping[str, pa.Array], layout: Layout, faults: Faults) -> pa.Array:
    """A map for each row, or null if it has no value."""
    if "features" in cells:  # Parquet holds objects as structs or maps
        objects: Iterable[Any] = ({} if each is None else each for each in cells["features"].to_pylist())
        return convert_each(objects, lambda each: parse_features(each, layout) or None, MAP, faults)
    names = sorted(_name(role.removeprefix(ROLE)) for role in cells if role.startswith(ROLE))
    _check_count(len(names))
    columns = [parse_numbers(cells[ROLE + name], name, layout, faults) for name in names]
    return feature_maps(names, np.column_stack(columns))


def feature_maps(names: list[str], values: np.ndarray) -> pa.Array:
    """From sorted names, and a matrix with NaN for what is missing."""
    present = ~np.isnan(values)
    sizes = present.sum(axis=1)
    offsets = pa.array(np.append(0, sizes.cumsum()), pa.int32())
    keys = pa.array(names, pa.large_string()).take(present.nonzero()[1])
    return pa.MapArray.from_arrays(offsets, keys, pa.array(values[present]), MAP, mask=pa.array(sizes == 0))


def _name(given: Any) -> str:
    if (name := parse_id(given, "a feature's name")) is None:
        raise BadInput("a feature's name is blank")
    return name


def _check_count(count: int) -> None:
    if count > MOST_FEATURES:
        raise BadInput(f"an event has at most {MOST_FEATURES:,} features; got {count:,}")
