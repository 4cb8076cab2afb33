"""Working memory for kernels, and the threads that they run on."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from asound_stream.index.jit import Array
from asound_stream.index.matching import MATCH
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index

TALLY = np.dtype([("shared", "f8"), ("heft", "f8")])
THREADS = min(os.cpu_count() or 1, 8)
WORTH_THREADS = 10_000  # stints
Result = TypeVar("Result")


class Scratch(NamedTuple):
    """Sized for the worst case, which costs nothing: pages that are never written take no memory."""

    matches: Array
    present: Array  # a scan's, and then the event loop's
    partners: Array
    tallies: Array  # one for each entity, all zero between scans
    octaves: Array
    listed: Array  # the rest are a model's own
    marks: Array  # one for each entity, all false between uses
    values: Array

    @classmethod
    def of(cls, index: Index) -> "Scratch":
        stints, entities = len(index.histories.pool) + 256, len(index.histories.heads) + 1
        return cls(
            matches=zeros(stints, MATCH),
            present=zeros(stints, np.int32),
            partners=zeros(entities, np.int32),
            tallies=zeros(entities, TALLY),
            octaves=zeros(33, TALLY),
            listed=zeros(stints, np.int32),
            marks=zeros(entities, np.bool_),
            values=zeros(stints, np.float64),
        )

    def fits(self, index: Index) -> bool:
        return len(self.matches) > len(index.histories.pool) and len(self.tallies) > len(
            index.histories.heads
        )


def spread(index: Index, items: Array, work: Callable[[Array, Scratch], Result]) -> list[Result]:
    """Share `items` among threads. No caller's result may depend on how they are shared."""
    if index.stint_count < WORTH_THREADS:
        return [work(items, Scratch.of(index))]
    # In short runs: neighbours share cache lines, and busy entities come first.
    turns = np.arange(len(items)) // 32 % THREADS
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda turn: work(items[turns == turn], Scratch.of(index)), range(THREADS)))
