"""Checks events a column at a time. The rules are those of `records`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events import attributes
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.cells import Faults, blame
from asound_stream.events.ids import parse_ids
from asound_stream.events.layout import TimeFormat
from asound_stream.events.records import NO_ENTITY, NO_TIME, table_from_columns
from asound_stream.events.schema import Kind
from asound_stream.events.times import parse_times

Cells = dict[str, pa.Array]  # a column for each role
Locate = Callable[[int], tuple[str, bytes]]  # a row's place and raw form

LIST_PUNCTUATION = r"""^\[\]$|^\[['"]|['"]\]$|['"], *['"]"""
TWO_KINDS = "the row has both an affiliation and a link; choose the column with --affiliation or --link"


def check_table(cells: Cells, needs_time: bool, time_format: TimeFormat | None, locate: Locate) -> Batch:
    cells, source_rows = _one_row_per_stint({role: _plain(column) for role, column in cells.items()})
    faults: Faults = {}
    if any(role.startswith(attributes.ROLE) for role in cells):
        events, filled = _convert_attributes(cells, time_format, faults), "attributes"
    else:
        events, filled = _convert(cells, needs_time, time_format, faults), "affiliation"
    if not faults and not events[filled].null_count:
        return Batch(events, [])

    reasons = {int(source_rows[row]): faults[row] for row in sorted(faults, reverse=True)}
    good = ~np.isin(source_rows, list(reasons))
    kept = good & events[filled].is_valid().to_numpy()
    kept_rows = source_rows[kept]
    rejects = []
    for row, reason in sorted(reasons.items()):
        place, raw = locate(row)
        rejects.append(Reject(place, reason, raw, after=int(kept_rows.searchsorted(row))))
    return Batch(events.filter(kept), rejects, int(good.sum() - kept.sum()))


def _convert(cells: Cells, needs_time: bool, time_format: TimeFormat | None, faults: Faults) -> pa.Table:
    size = len(cells["entity"])
    absent = pa.nulls(size, pa.large_string())
    entity, affiliation, link = (
        parse_ids(cells[role], role, faults) if role in cells else absent
        for role in ("entity", "affiliation", "link")
    )
    blame(entity.is_null(), NO_ENTITY, faults)
    is_link = link.is_valid()
    link_type = absent
    if is_link.true_count:
        blame(pc.and_(is_link, affiliation.is_valid()), TWO_KINDS, faults)
        affiliation = pc.coalesce(link, affiliation)
        link_type = parse_ids(pc.if_else(is_link, cells.get("type", absent), None), "type", faults)

    times = cells.get("time", absent)
    if affiliation.null_count:  # a blank row is skipped whatever its time
        times = pc.if_else(affiliation.is_valid(), times, None)
    time = parse_times(times, time_format, faults)
    if needs_time:
        blame(pc.and_(time.is_null(), affiliation.is_valid()), NO_TIME, faults)
    kind = np.where(is_link.to_numpy(zero_copy_only=False), np.uint8(Kind.LINK), np.uint8(Kind.AFFILIATION))
    return table_from_columns([pa.array(kind), entity, affiliation, time, link_type])


def _convert_attributes(cells: Cells, time_format: TimeFormat | None, faults: Faults) -> pa.Table:
    entity = parse_ids(cells["entity"], "entity", faults)
    blame(entity.is_null(), NO_ENTITY, faults)
    time = parse_times(cells.get("time", pa.nulls(len(entity), pa.large_string())), time_format, faults)
    kind = pa.array(np.full(len(entity), Kind.ATTRIBUTES, np.uint8))
    return table_from_columns(
        [kind, entity], time=time, attributes=attributes.parse_attribute_columns(cells, faults)
    )


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        values = column.type.value_type
        values = pa.large_string() if values == pa.string_view() else values
        column = column.cast(pa.dictionary(column.type.index_type, values)).cast(values)
    if column.type in (pa.string(), pa.string_view()):
        column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _one_row_per_stint(cells: Cells) -> tuple[Cells, np.ndarray]:
    """Spread a column of lists over several rows. Also returns the row that each came from."""
    if "urls" in cells:
        cells["affiliation"] = _split_urls(cells.pop("urls"), cells.get("affiliation"))
    if "entities" in cells:
        if not _is_list(cells["entities"]):
            raise BadInput("the entities column must hold lists; or give a row for each member, under entity")
        cells["entity"] = cells.pop("entities")
    source_rows = np.arange(len(cells["entity"]))
    for role in ("entity", "affiliation"):
        if role in cells and _is_list(cells[role]):
            lists = cells.pop(role)
            sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
            parents = np.repeat(np.arange(len(lists)), np.maximum(sizes, 1))  # an empty list leaves a blank
            filled = sizes[parents] > 0
            cells = {other: column.take(parents) for other, column in cells.items()}
            cells[role] = _plain(lists.flatten()).take(pa.array(filled.cumsum() - 1, mask=~filled))
            source_rows = source_rows[parents]
    return cells, source_rows


def _is_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def _split_urls(urls: pa.Array, reposted: pa.Array | None) -> pa.Array:
    """The Coordination Network Toolkit's cell holds URLs between spaces, or as a Python list."""
    space = pa.scalar(" ", pa.large_string())
    if _is_list(urls):
        urls = pc.binary_join(urls.cast(pa.large_list(pa.large_string())), space)
    text = pc.replace_substring_regex(_text_or_empty(urls, "urls"), LIST_PUNCTUATION, " ")
    if reposted is not None:
        text = pc.binary_join_element_wise(_text_or_empty(reposted, "repost_id"), text, space)
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))


def _text_or_empty(column: pa.Array, field: str) -> pa.Array:
    faults: Faults = {}
    text = column if column.type == pa.large_string() else parse_ids(column, field, faults)
    if faults:
        raise BadInput(faults[min(faults)])
    return text.fill_null("")
