"""Working memory for kernels."""

import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from asound_stream.index.jit import Array
from asound_stream.index.matching import MATCH
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index
from asound_stream.index.threads import share_out, turns_for

OCTAVE = np.dtype([("stints", "i8"), ("heft", "f8"), ("company", "i8")])
CROWDED = np.dtype([("position", "i8"), ("heft", "f8")])
LEAD = np.dtype([("partner", "i4"), ("shared", "i4"), ("heft", "f8")])
Result = TypeVar("Result")
_kept = threading.local()


class Scratch(NamedTuple):
    """Sized for the worst case, which costs nothing: pages that are never written take no memory."""

    matches: Array
    present: Array  # a scan's, and then the event loop's
    partners: Array
    leads: Array  # what a scan found
    tallies: Array  # one for each entity
    blank: Array  # one number, which grows with each scan: a tally under it is from an earlier one
    octaves: Array
    read: Array  # the stints that a scan reads
    unread: Array  # and those that it credits, up to a position of -1
    listed: Array  # the rest are a model's own
    marks: Array  # one for each entity, all false between uses
    values: Array

    @classmethod
    def of(cls, index: Index, turn: int = 0) -> "Scratch":
        """This thread's own, or the one that it lends to a helper. Fresh pages are slow."""
        stints, entities = len(index.histories.pool) + 256, len(index.histories.heads) + 1
        kept = vars(_kept).get(str(turn))
        if kept is None or len(kept.matches) < stints or len(kept.tallies) < entities:
            kept = vars(_kept)[str(turn)] = cls._sized(stints, entities)
        return kept

    @classmethod
    def _sized(cls, stints: int, entities: int) -> "Scratch":
        return cls(
            matches=zeros(stints, MATCH, sparse=True),
            present=zeros(stints, np.int32, sparse=True),
            partners=zeros(entities, np.int32, sparse=True),
            leads=zeros(entities, LEAD, sparse=True),
            tallies=zeros(entities, np.int64),
            blank=np.zeros(1, np.int64),
            octaves=zeros(33, OCTAVE),
            read=zeros(stints, CROWDED, sparse=True),
            unread=zeros(stints, CROWDED, sparse=True),
            listed=zeros(stints, np.int32, sparse=True),
            marks=zeros(entities, np.bool_),
            values=zeros(stints, np.float64, sparse=True),
        )


def spread(index: Index, count: int, work: Callable[[slice, Scratch], Result]) -> list[Result]:
    """`share_out`, with a scratch for each thread."""
    scratches = [Scratch.of(index, turn) for turn in range(turns_for(index.stint_count))]
    return share_out(index.stint_count, count, lambda some, turn: work(some, scratches[turn]))
