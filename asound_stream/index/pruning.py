"""Which events and stints the settings leave out: the ignored and the expired."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array
from asound_stream.index.names import from_arrow
from asound_stream.index.population import Population
from asound_stream.index.stints import DATED, NO_TIME
from asound_stream.settings import Settings

CLOCK_VOTES = 101


def ignored(events: pa.RecordBatch, settings: Settings) -> Array:
    """Marks the events, or named stints, that are on an ignore list."""
    marks = np.zeros(len(events), bool)
    for column, ids in (("entity", settings.ignore_entity), ("affiliation", settings.ignore_affiliation)):
        if ids:
            listed = pc.is_in(events[column], pa.array(ids, pa.large_string()))
            marks |= from_arrow(listed.cast(pa.uint8()), np.bool_)
    return marks


def unwanted(population: Population, rows: Array, settings: Settings, now: int) -> Array:
    """Marks the stints that have expired or are on an ignore list."""
    marks = np.zeros(len(rows), bool)
    if len(rows) and (settings.ignore_entity or settings.ignore_affiliation):
        marks |= np.concatenate([ignored(chunk, settings) for chunk in population.named(rows)])
    dated = rows["last"] != NO_TIME  # all of them, unless the retention was set later
    if settings.retention is not None and dated.any():
        horizon = now - settings.retention - (settings.window or 0)
        marks |= dated & (rows["last"] < horizon)
    return marks


def clock(population: Population, rows: Array) -> int:
    """The stream's own time: the median of its newest stints, so that no stray date can move it."""
    dated = np.flatnonzero(rows["last"] != NO_TIME)
    if not len(dated):
        return NO_TIME
    order = dated[np.argsort(rows["last_sequence"][dated])]
    affiliations, times = (
        rows["affiliation"][order],
        rows["start" if population.index.layout == DATED else "last"][order],
    )
    # A link or a record is one event, however many rows it has.
    is_link = population.affiliations.kinds(affiliations) == Kind.LINK
    votes = (
        np.where(
            is_link, np.diff(affiliations, prepend=-1), np.diff(rows["last_sequence"][order], prepend=-1)
        )
        != 0
    )
    newest = np.sort(times[votes][-max(CLOCK_VOTES, int(votes.sum()) // 20) :])
    return int(newest[(len(newest) - 1) // 2])
