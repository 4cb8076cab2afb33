"""Checks events a column at a time. The rules are those of `records`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events import attributes, features
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.cells import Faults, blame, nulls
from asound_stream.events.ids import parse_ids
from asound_stream.events.layout import Layout
from asound_stream.events.records import NO_ENTITY, NO_TIME, table_from_columns
from asound_stream.events.schema import Kind
from asound_stream.events.screening import Gate, screen
from asound_stream.events.spans import parse_spans
from asound_stream.events.times import parse_times

Cells = dict[str, pa.Array]  # a column for each role
Locate = Callable[[int], tuple[str, bytes]]  # a row's place and raw form

LIST_PUNCTUATION = r"""^\[\]$|^\[['"]|['"]\]$|['"], *['"]"""
TOTAL = r"^(grand |sub-?)?totals?:?$"
ROW_OF_TOTALS = "this looks like a row of totals; take it out or, if it is an entity, rename it"
TWO_KINDS = "the row has both an affiliation and a link; choose the column with --affiliation or --link"


def check_table(cells: Cells, gate: Gate, layout: Layout, locate: Locate) -> Batch:
    cells, source_rows = _one_row_per_stint({role: _plain(column) for role, column in cells.items()})
    faults: Faults = {}
    entity = parse_ids(cells["entity"], "entity", faults)
    blame(entity.is_null(), NO_ENTITY, faults)
    if any(role.startswith(attributes.ROLE) for role in cells):
        events, filled = _attributes(entity, cells, layout, faults), "attributes"
    elif "features" in cells or any(role.startswith(features.ROLE) for role in cells):
        events, filled = _features(entity, cells, gate, layout, faults), "features"
    elif "start" in cells:
        events, filled = _stints(entity, cells, layout, faults), "affiliation"
    else:
        events, filled = _affiliations(entity, cells, gate, layout, faults), "affiliation"
    if not faults and not events[filled].null_count:
        screening = screen(events, gate.scorer)
        if not len(screening.unusable):
            gate.scorer = screening.scorer
            return Batch(events, [])
    return _sift(events, events[filled].is_valid().to_numpy(), source_rows, faults, gate, locate)


def _sift(
    events: pa.Table, filled: np.ndarray, source_rows: np.ndarray, faults: Faults, gate: Gate, locate: Locate
) -> Batch:
    """Take out the blank events, and all those of a row that has a fault or that the scorer cannot use."""
    sound = filled & ~np.isin(source_rows, source_rows[list(faults)])
    screening = screen(events.select(["kind"]).filter(sound), gate.scorer)
    gate.scorer = screening.scorer
    unusable = zip(np.flatnonzero(sound)[screening.unusable].tolist(), screening.unusable, strict=True)
    faults |= {row: screening.reason(position) for row, position in unusable}
    reasons = {int(source_rows[row]): faults[row] for row in sorted(faults, reverse=True)}
    good = ~np.isin(source_rows, list(reasons))
    kept = good & sound
    kept_rows = source_rows[kept]
    rejects = []
    for row, reason in sorted(reasons.items()):
        place, raw = locate(row)
        rejects.append(Reject(place, reason, raw, after=int(kept_rows.searchsorted(row))))
    return Batch(events.filter(kept), rejects, int(good.sum() - kept.sum()))


def _affiliations(entity: pa.Array, cells: Cells, gate: Gate, layout: Layout, faults: Faults) -> pa.Table:
    absent = nulls(len(entity), pa.large_string())
    affiliation, link = (
        parse_ids(cells[role], role, faults) if role in cells else absent for role in ("affiliation", "link")
    )
    is_link = link.is_valid()
    kind, link_type = _kinds(Kind.AFFILIATION, entity), absent
    if is_link.true_count:
        blame(pc.and_(is_link, affiliation.is_valid()), TWO_KINDS, faults)
        kind = pc.if_else(is_link, _kinds(Kind.LINK, entity), kind)
        affiliation = pc.coalesce(link, affiliation)
        link_type = parse_ids(pc.if_else(is_link, cells.get("type", absent), None), "type", faults)
    time = _times(cells, affiliation, gate.needs_time, layout, faults)
    return table_from_columns([kind, entity, affiliation, time, link_type])


def _stints(entity: pa.Array, cells: Cells, layout: Layout, faults: Faults) -> pa.Table:
    affiliation = parse_ids(cells["affiliation"], "affiliation", faults)
    starts, ends = (_where_filled(cells, role, affiliation) for role in ("start", "end"))
    start, end = parse_spans(starts, ends, affiliation.is_valid(), layout.time_format, faults)
    return table_from_columns([_kinds(Kind.STINT, entity), entity, affiliation, start], end=end)


def _features(entity: pa.Array, cells: Cells, gate: Gate, layout: Layout, faults: Faults) -> pa.Table:
    blame(pc.match_substring_regex(entity, TOTAL, ignore_case=True), ROW_OF_TOTALS, faults)
    values = features.parse_feature_columns(cells, layout, faults)
    time = _times(cells, values, gate.needs_time, layout, faults)
    return table_from_columns([_kinds(Kind.FEATURES, entity), entity], time=time, features=values)


def _attributes(entity: pa.Array, cells: Cells, layout: Layout, faults: Faults) -> pa.Table:
    time = _times(cells, entity, False, layout, faults)
    values = attributes.parse_attribute_columns(cells, faults)
    return table_from_columns([_kinds(Kind.ATTRIBUTES, entity), entity], time=time, attributes=values)


def _kinds(kind: Kind, entity: pa.Array) -> pa.Array:
    return pa.repeat(pa.scalar(int(kind), pa.uint8()), len(entity))


def _times(cells: Cells, content: pa.Array, needs_time: bool, layout: Layout, faults: Faults) -> pa.Array:
    time = parse_times(_where_filled(cells, "time", content), layout.time_format, faults)
    if needs_time:
        blame(pc.and_(time.is_null(), content.is_valid()), NO_TIME, faults)
    return time


def _where_filled(cells: Cells, role: str, content: pa.Array) -> pa.Array:
    """A row with no content is skipped, whatever its times."""
    if role not in cells:
        return nulls(len(content), pa.large_string())
    return pc.if_else(content.is_valid(), cells[role], None) if content.null_count else cells[role]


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
