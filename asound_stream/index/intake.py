"""Checked events as rows for the index."""

import numpy as np
import pyarrow as pa

from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array
from asound_stream.index.memory import grown, zeros
from asound_stream.index.names import from_arrow, to_arrow
from asound_stream.index.population import CHUNK_ROWS, Population
from asound_stream.index.pruning import ignored
from asound_stream.index.stints import DATED, MEASURED, NO_TIME, OPEN, ROW, SIGHTED
from asound_stream.settings import Settings

# The other kinds take a sequence number and are passed over, since only groups use them.
SCORED_KINDS = {SIGHTED: [Kind.AFFILIATION, Kind.LINK], DATED: [Kind.STINT], MEASURED: [Kind.FEATURES]}
IS_SCORED = {layout: np.isin(np.arange(256), kinds) for layout, kinds in SCORED_KINDS.items()}


def rows_from(population: Population, events: pa.Table, first: int, settings: Settings) -> tuple[Array, int]:
    """Rows for events that are numbered from `first`, and how many of the events are on an ignore list."""
    rows, size, left_out = zeros(len(events) * ROW.itemsize, np.uint8), 0, 0
    for start in range(0, len(events), CHUNK_ROWS):  # a copy of them all would cost memory
        [chunk] = events.slice(start, CHUNK_ROWS).combine_chunks().to_batches()
        more, count = _chunk_rows(population, chunk, first + start, settings)
        rows = grown(rows, size + more.nbytes)
        rows[size : size + more.nbytes] = more.view(np.uint8)  # NumPy would copy records field by field
        size, left_out = size + more.nbytes, left_out + count
    return rows[:size].view(ROW), left_out


def last_time(events: pa.Table) -> int | None:
    times = events["time"].drop_null()
    return times[-1].as_py() if len(times) else None


def _chunk_rows(
    population: Population, events: pa.RecordBatch, first: int, settings: Settings
) -> tuple[Array, int]:
    layout, sequences, left_out = population.index.layout, np.arange(first, first + len(events)), 0
    events, sequences = _only(IS_SCORED[layout][from_arrow(events["kind"], np.uint8)], events, sequences)
    scorable = len(events)
    if layout == MEASURED:
        events, sequences = _one_per_row(events, sequences)
    if settings.ignore_entity or settings.ignore_affiliation:
        events, sequences = _only(~ignored(events, settings), events, sequences)
        left_out = scorable - len(np.unique(sequences))
    rows = population.numbered(events)
    rows["start"] = rows["last"] = times_of(events["time"])
    if layout == DATED:
        ends = times_of(events["end"])
        rows["last"] = np.where(ends == NO_TIME, OPEN + rows["start"], ends)
    elif layout == MEASURED:
        rows["start"] = from_arrow(events["value"], np.int64)
    rows["first_sequence"] = rows["last_sequence"] = sequences
    return rows, left_out


def sighting(population: Population, entity: str, affiliation: str, time: int | None, sequence: int) -> Array:
    """The row for one affiliation event, without the cost of a table."""
    numbers = population.entities.intern_one(entity), population.affiliations.intern_one(affiliation)
    time = NO_TIME if time is None else time
    return np.array([(*numbers, time, time, sequence, sequence)], ROW)


def times_of(column: pa.Array) -> Array:
    times = from_arrow(column, np.int64)
    if not column.null_count:
        return times
    valid = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return np.where(valid[column.offset : column.offset + len(column)], times, NO_TIME)


def _one_per_row(records: pa.RecordBatch, sequences: Array) -> tuple[pa.RecordBatch, Array]:
    """Each feature of each record, with its name where an affiliation would be."""
    offsets = from_arrow(records["features"].offsets, np.int32)
    names, values = records["features"].values[offsets[0] : offsets[-1]].flatten()
    owners = np.repeat(np.arange(len(records)), np.diff(offsets))
    rows = records.select(["kind", "entity", "time"]).take(to_arrow(owners))
    return rows.append_column("affiliation", names).append_column("value", values), sequences[owners]


def _only(wanted: Array, events: pa.RecordBatch, sequences: Array) -> tuple[pa.RecordBatch, Array]:
    if wanted.all():
        return events, sequences
    return events.take(to_arrow(np.flatnonzero(wanted))), sequences[wanted]
