"""The index together with the names that its numbers stand for."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from asound_stream.index.editing import apply_all
from asound_stream.index.jit import Array, Record
from asound_stream.index.names import UNKNOWN, Names, from_arrow, to_arrow
from asound_stream.index.stints import ROW, Index
from asound_stream.index.threads import side_by_side

MOMENTS = ("start", "last", "first_sequence", "last_sequence")
CHUNK_ROWS = 250_000


class Population:
    def __init__(self, layout: int, window: int | None, stints: Iterable[pa.RecordBatch] = ()) -> None:
        """An empty population, or one with the stints that `named` gave."""
        self.entities, self.affiliations = Names(), Names()
        self.index = Index.empty(layout, window)
        self.rows_loaded = 0
        self.load(stints)

    def load(self, stints: Iterable[pa.RecordBatch]) -> None:
        for chunk in stints:
            rows = self.numbered(chunk)
            for field in MOMENTS:
                rows[field] = from_arrow(chunk[field], np.int64)
            self.make_room(rows)
            apply_all(self.index, rows)
            self.rows_loaded += len(rows)

    def make_room(self, rows: Array) -> None:
        self.index = self.index.with_room(rows, self.entities.count, self.affiliations.count)

    def admit(self, names: pa.LargeStringArray) -> Array:
        """Numbers for entities that need not have a stint."""
        numbers = self.entities.intern(names, np.zeros(len(names), np.uint8))
        self.make_room(np.empty(0, ROW))
        return numbers

    def find(self, name: str) -> int | None:
        """The number of an entity that has a stint."""
        number = int(self.entities.find([name])[0])
        return number if number != UNKNOWN and self.index.degrees[number] else None

    def stint(self, entity: int, position: int) -> Record:
        histories = self.index.histories
        return histories.pool[histories.heads["first"][entity] + position]

    def named(self, rows: Array) -> Iterator[pa.RecordBatch]:
        """Rows with names for numbers: the form in which stints are stored."""
        for first in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[first : first + CHUNK_ROWS]
            names = {
                "kind": to_arrow(self.affiliations.kinds(chunk["affiliation"])),
                "entity": self.entities.ids(chunk["entity"]),
                "affiliation": self.affiliations.ids(chunk["affiliation"]),
            }
            yield pa.record_batch(names | {field: to_arrow(chunk[field]) for field in MOMENTS})

    def numbered(self, chunk: pa.RecordBatch) -> Array:
        """Rows with only their entity and affiliation filled in. The index must `make_room` for them."""
        rows = np.empty(len(chunk), ROW)
        rows["entity"], rows["affiliation"] = side_by_side(
            len(chunk),
            partial(self.entities.intern, chunk["entity"], np.zeros(len(chunk), np.uint8)),
            partial(self.affiliations.intern, chunk["affiliation"], from_arrow(chunk["kind"], np.uint8)),
        )
        return rows
