"""Kernels release the interpreter's lock, so plain threads run them side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import TypeVar

THREADS = min(os.cpu_count() or 1, 8)
WORTH_THREADS = 10_000  # stints or rows
RUNS = 16  # for each thread, so that all finish at about the same time
Result = TypeVar("Result")


def side_by_side(size: int, *jobs: Callable[[], Result]) -> list[Result]:
    """The jobs' results, in order. They take turns if their `size` is too small to repay threads."""
    if size < WORTH_THREADS:
        return [job() for job in jobs]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda job: job(), jobs))


def turns_for(size: int) -> int:
    return THREADS if size >= WORTH_THREADS else 1


def share_out(size: int, count: int, work: Callable[[slice, int], Result]) -> list[Result]:
    """Give runs of `range(count)`, and its number, to each thread. No result may depend on who gets which."""
    turns = turns_for(size)
    length = max(count if turns == 1 else -(-count // (RUNS * turns)), 1)
    runs = iter([slice(first, min(first + length, count)) for first in range(0, max(count, 1), length)])

    def take_runs(turn: int) -> list[Result]:
        return [work(run, turn) for run in runs]

    return [*chain(*side_by_side(size, *(partial(take_runs, turn) for turn in range(turns))))]


def ahead_of_time(items: Iterator[Result], count: int) -> Iterator[Result]:
    """The same items, of which another thread keeps up to `count` ready. None of them may be None."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
