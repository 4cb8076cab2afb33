"""Events from Python: a pandas, Polars or Arrow table, or a list of mappings."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events import features
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.columns import Roles, find_roles, fold
from asound_stream.events.layout import USUAL, Layout
from asound_stream.events.messages import decode_line, to_json_lines
from asound_stream.events.numbers import is_written_number
from asound_stream.events.records import Row, rows_of, table_of
from asound_stream.events.schema import EVENTS
from asound_stream.events.screening import Gate
from asound_stream.events.tables import check_table
from asound_stream.scorers import SCORERS
from asound_stream.settings import Settings

RECORD_FIELDS = {"entities", "forget", "checkpoint", "attributes", "features"}  # they mark JSON events
SAMPLE = 100  # the first values of a column tell whether it holds numbers


def from_frame(frame: Any, settings: Settings) -> Batch:
    """Every row or none: the first bad row raises BadInput. Blank rows are left out, and counted."""
    batch = check_frame(frame, settings)
    if batch.rejects:
        raise BadInput(str(batch.rejects[0]))
    return batch


def check_frame(frame: Any, settings: Settings) -> Batch:
    """Rows are numbered by position, from 0."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _check_pandas(frame, settings)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        table = pa.table(frame)
        if table.schema == EVENTS:  # checked before, but perhaps under other settings
            return _check_records(map(decode_line, to_json_lines(table)), settings)
        if RECORD_FIELDS.intersection(table.column_names):
            return _check_records(table.to_pylist(), settings)
        roles = _roles(
            table.column_names, lambda at: table.column(at).drop_null()[:SAMPLE].to_pylist(), settings
        )
        return _check_cells({role: table.column(at) for role, at in roles.items()}, settings)
    if isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        return _check_records(frame, settings)
    raise BadInput(
        f"expected a pandas, Polars or Arrow table, or a list of dicts; got {type(frame).__name__}"
    )


def _check_pandas(frame: Any, settings: Settings) -> Batch:
    if RECORD_FIELDS.intersection(frame.columns):
        return _check_records(frame.to_dict("records"), settings)
    header = [str(name) for name in frame.columns]
    roles = _roles(header, lambda at: frame.iloc[:, at].dropna().head(SAMPLE).tolist(), settings)
    used = frame.iloc[:, list(roles.values())].set_axis(list(roles), axis="columns")
    try:
        cells = {role: pa.array(used[role], from_pandas=True) for role in roles}
    except (pa.ArrowException, OverflowError, UnicodeError):  # a column mixes types
        return _check_records(map(_nested, used.to_dict("records")), settings)
    return _check_cells(cells, settings)


def _roles(header: list[str], sample: Callable[[int], list[Any]], settings: Settings) -> Roles:
    """In a frame with no affiliations or links, the columns of numbers are features."""
    folded, scorer = [fold(name) for name in header], settings.known_scorer
    reads = SCORERS[scorer].input if scorer else None if "affiliation" in folded else "features"
    names = []
    if reads == "features" and "entity" in folded and "link" not in folded:
        others = [at for at, name in enumerate(folded) if name not in ("entity", "time", "affiliation")]
        names = [header[at] for at in others if _holds_numbers(header[at], sample(at))]
    return find_roles(header, Layout(features=tuple(names)), settings.needs_time)


def _holds_numbers(name: str, values: list[Any]) -> bool:
    if any(isinstance(value, str) and is_written_number(value) for value in values):
        raise BadInput(f"the column {name!r} holds numbers as text; convert it to be a feature, or drop it")
    return not values or any(isinstance(value, Number) and not isinstance(value, bool) for value in values)


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    values = {role.removeprefix(features.ROLE): row[role] for role in row if role.startswith(features.ROLE)}
    return row | {"features": values} if values else row


def _check_cells(cells: dict[str, Any], settings: Settings) -> Batch:
    gate = Gate(settings.known_scorer, settings.needs_time)
    return check_table(cells, gate, USUAL, lambda row: (f"row {row}", b""))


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
