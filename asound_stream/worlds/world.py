"""What generated worlds have in common."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.events import Kind
from asound_stream.events.records import table_from_columns
from asound_stream.index.jit import Array
from asound_stream.index.names import to_arrow

World = tuple[pa.Table, list[set[str]]]  # the events, and the sets of tied entities


def ties_among(pairs: Iterable[tuple[str, str]], rings: list[set[str]]) -> set[tuple[str, str]]:
    """The pairs whose two entities are in one ring."""
    ring_of = {entity: ring for ring in rings for entity in ring}
    return {(a, b) for a, b in pairs if b in ring_of.get(a, ())}


def popular(rng: np.random.Generator, size: int | tuple[int, int], count: int, skew: float = 1) -> Array:
    """Draws from `count` things, whose popularity has a heavy tail. A higher `skew` favours the first."""
    weights = 1 / (np.arange(count) + 10) ** skew
    return rng.choice(count, size, p=weights / weights.sum())


def events_of(kind: Kind, entity: pa.Array, **columns: pa.Array) -> pa.Table:
    return table_from_columns([to_arrow(np.full(len(entity), kind, np.uint8)), entity], **columns)


def named(prefix: str, numbers: Array) -> pa.Array:
    return pc.utf8_replace_slice(to_arrow(numbers).cast(pa.large_string()), 0, 0, prefix)


def named_sets(prefix: str, sets: Iterable[Array]) -> list[set[str]]:
    return [{f"{prefix}{member}" for member in members} for members in sets]
