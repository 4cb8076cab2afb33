"""An entity's attributes, which are kept as a JSON object of text. Null takes an attribute away."""

from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.cells import Faults, convert_each, is_missing
from asound_stream.events.ids import parse_id
from asound_stream.events.limits import MOST_ATTRIBUTES

ROLE = "attribute "  # a table's column has this role, followed by the attribute's name

decode_attributes = msgspec.json.Decoder(dict[str, str | None]).decode


def parse_attributes(given: Any) -> str:
    if not isinstance(given, Mapping):
        raise BadInput(f'attributes must be an object, such as {{"city": "Leeds"}}; got {brief(given)}')
    if not 0 < len(given) <= MOST_ATTRIBUTES:
        raise BadInput(f"an event has from 1 to {MOST_ATTRIBUTES} attributes; got {len(given):,}")
    values = {parse_id(name, "an attribute's name"): _category(name, value) for name, value in given.items()}
    if None in values:
        raise BadInput("an attribute's name is blank")
    return msgspec.json.encode(values, order="sorted").decode()


def parse_attribute_columns(cells: Mapping[str, pa.Array], faults: Faults) -> pa.Array:
    columns = {role.removeprefix(ROLE): column for role, column in cells.items() if role.startswith(ROLE)}
    return convert_each(pa.table(columns).to_pylist(), parse_attributes, pa.large_string(), faults)


def _category(name: str, value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and not is_missing(value):
        return str(value).removesuffix(".0")
    return parse_id(value, f"attribute {name!r}")
