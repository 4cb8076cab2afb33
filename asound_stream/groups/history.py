"""The links and attributes that are retained, in the order in which they came."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import pyarrow as pa

from asound_stream.events.attributes import decode_attributes
from asound_stream.index.intake import times_of
from asound_stream.index.jit import Array
from asound_stream.index.memory import grown
from asound_stream.index.names import Names, to_arrow
from asound_stream.index.population import CHUNK_ROWS
from asound_stream.index.pruning import CLOCK_VOTES
from asound_stream.index.stints import NO_TIME
from asound_stream.settings import Settings

ROW = np.dtype([("entity", "i4"), ("affiliation", "i4"), ("type", "i4"), ("time", "i8")])
IDS = ("entity", "affiliation", "type")  # as in events, a link's id is under `affiliation`


class Description(msgspec.Struct, frozen=True):
    attributes: dict[str, str]
    time: int | None


class History:
    """Ids are numbered by their first retained row, so a reloaded history is the same in every way."""

    def __init__(self) -> None:
        self.descriptions: dict[str, Description] = {}
        self.redescribed: set[str] = set()  # since a store last took them
        self.stored: int | None = 0  # how many rows a store holds; None once it must replace them
        self._forgotten: dict[str, int] = {}  # the rows before which an entity has yet to be erased
        self._start()

    def _start(self) -> None:
        self.names = {column: Names() for column in IDS}
        self._rows, self._count = np.zeros(0, ROW), 0

    def load(self, links: Iterable[pa.RecordBatch], descriptions: dict[str, Description]) -> None:
        """Carry on from what a store kept."""
        for chunk in links:
            self.add(chunk)
        self.descriptions, self.stored = descriptions, self._count

    def add(self, links: pa.RecordBatch) -> None:
        self._rows = grown(self._rows, self._count + len(links))
        rows, kinds = self._rows[self._count : self._count + len(links)], np.zeros(len(links), np.uint8)
        for column, names in self.names.items():
            ids = links[column]
            rows[column] = names.intern(ids.fill_null("") if ids.null_count else ids, kinds)
        rows["time"] = times_of(links["time"])
        self._count += len(links)

    def describe(self, entity: str, attributes: str, time: int | None) -> None:
        before = self.descriptions.get(entity, Description({}, None)).attributes
        merged = before | decode_attributes(attributes)
        self._set(entity, Description({name: value for name, value in merged.items() if value}, time))

    def forget(self, entity: str) -> None:
        self._forgotten[entity] = self._count
        self._set(entity, None)

    def rows(self) -> Array:
        """Also carries out erasures, so that a run of them costs one pass."""
        if self._forgotten:
            until = np.zeros(self.names["entity"].count + 1, np.int64)  # the last is for unknown names
            until[self.names["entity"].find(list(self._forgotten))] = list(self._forgotten.values())
            self._forgotten = {}
            self._keep(np.arange(self._count) >= until[self._rows["entity"][: self._count]])
        return self._rows[: self._count]

    def link_times(self) -> Array:
        """A link's time is that of its latest row."""
        rows = self.rows()
        times = np.full(self.names["affiliation"].count, NO_TIME)
        np.maximum.at(times, rows["affiliation"], rows["time"])
        return times

    def link_types(self) -> list[str]:
        """In the order of their numbers."""
        return self.names["type"].ids(np.arange(self.names["type"].count)).to_pylist()

    def prune(self, settings: Settings) -> int:
        """Drop what is repeated, ignored or expired. Returns how many rows were repeats."""
        times, rows = self.link_times(), self.rows()
        rows["time"] = times[rows["affiliation"]]
        kept = first_of_each(rows)
        repeats = len(rows) - int(kept.sum())
        for column, ids in (("entity", settings.ignore_entity), ("affiliation", settings.ignore_affiliation)):
            kept &= ~np.isin(rows[column], self.names[column].find(list(ids))) if ids else True
        for entity in settings.ignore_entity:
            self._set(entity, None)
        if settings.retention is None or not len(dated := times[times != NO_TIME]):
            self._keep(kept)
            return repeats
        # The stream's own time is the median of its newest links, so that no stray date can move it.
        newest = np.sort(dated[-max(CLOCK_VOTES, len(dated) // 20) :])
        now = int(newest[(len(newest) - 1) // 2])
        self._keep(kept & ((rows["time"] >= now - settings.retention) | (rows["time"] == NO_TIME)))
        self._expire_descriptions(now, settings.retention)
        return repeats

    def named(self, rows: Array) -> Iterator[pa.RecordBatch]:
        """Rows in the form that `add` takes and a store keeps."""
        for first in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[first : first + CHUNK_ROWS]
            ids = {column: names.ids(chunk[column]) for column, names in self.names.items()}
            yield pa.record_batch(ids | {"time": to_arrow(chunk["time"])})

    def _keep(self, kept: Array) -> None:
        if not kept.all():
            chunks, self.stored = list(self.named(self._rows[: self._count][kept])), None
            self._start()
            for chunk in chunks:
                self.add(chunk)

    def _expire_descriptions(self, now: int, retention: int) -> None:
        """They last as long as their entity has links, or else for one retention."""
        linked = self.names["entity"].find(list(self.descriptions)) >= 0
        for (entity, description), has_links in zip(list(self.descriptions.items()), linked, strict=True):
            if description.time is None:
                self._set(entity, Description(description.attributes, now))
            elif description.time < now - retention and not has_links:
                self._set(entity, None)

    def _set(self, entity: str, description: Description | None) -> None:
        if description and description.attributes:
            self.descriptions[entity] = description
        elif not self.descriptions.pop(entity, None):
            return
        self.redescribed.add(entity)


def first_of_each(rows: Array) -> Array:
    """Marks the rows that are not a repeat of a link's member."""
    keys = rows["affiliation"].astype(np.int64) << 32 | rows["entity"]
    order = np.argsort(keys, kind="stable")
    keys, marks = keys[order], np.ones(len(rows), bool)
    marks[order[1:][keys[1:] == keys[:-1]]] = False
    return marks
