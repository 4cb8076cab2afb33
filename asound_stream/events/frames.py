"""Events from Python: a pandas, Polars or Arrow table, or a list of mappings."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.columns import find_roles
from asound_stream.events.layout import Layout
from asound_stream.events.messages import from_messages, to_json_lines
from asound_stream.events.records import Row, rows_of, table_of
from asound_stream.events.schema import EVENTS
from asound_stream.events.tables import check_table
from asound_stream.settings import Settings

RECORD_FIELDS = {"entities", "forget", "checkpoint", "attributes"}  # these mark a frame of JSON events


def from_frame(frame: Any, settings: Settings) -> pa.Table:
    """Every row or none: the first bad row raises BadInput. Rows with a blank affiliation are left out."""
    batch = check_frame(frame, settings)
    if batch.rejects:
        raise BadInput(str(batch.rejects[0]))
    return batch.events


def check_frame(frame: Any, settings: Settings) -> Batch:
    """Rows are numbered by position, from 0."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _check_pandas(frame, settings)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        table = pa.table(frame)
        if table.schema == EVENTS:  # checked before, but perhaps under other settings
            return from_messages(to_json_lines(table), settings)
        if RECORD_FIELDS.intersection(table.column_names):
            return _check_records(table.to_pylist(), settings)
        roles = find_roles(table.column_names, Layout(), settings.needs_time)
        return _check_cells({role: table.column(at) for role, at in roles.items()}, settings)
    if isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        return _check_records(frame, settings)
    raise BadInput(
        f"expected a pandas, Polars or Arrow table, or a list of dicts; got {type(frame).__name__}"
    )


def _check_pandas(frame: Any, settings: Settings) -> Batch:
    if RECORD_FIELDS.intersection(frame.columns):
        return _check_records(frame.to_dict("records"), settings)
    roles = find_roles([str(name) for name in frame.columns], Layout(), settings.needs_time)
    used = frame.iloc[:, list(roles.values())].set_axis(list(roles), axis="columns")
    try:
        cells = {role: pa.array(used[role], from_pandas=True) for role in roles}
    except (pa.ArrowException, OverflowError, UnicodeError):  # a column mixes types
        return _check_records(used.to_dict("records"), settings)
    return _check_cells(cells, settings)


def _check_cells(cells: dict[str, Any], settings: Settings) -> Batch:
    return check_table(cells, settings.needs_time, None, lambda row: (f"row {row}", b""))


def _check_records(records: Iterable[Any], settings: Settings) -> Batch:
    rows: list[Row] = []
    rejects = []
    blank = 0
    for number, record in enumerate(records):
        try:
            found = rows_of(record, settings.needs_time)
        except BadInput as error:
            rejects.append(Reject(f"row {number}", str(error), b"", after=len(rows)))
        else:
            rows += found
            blank += not found
    return Batch(table_of(rows), rejects, blank)
