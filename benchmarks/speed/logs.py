"""Generated worlds, saved as the CSV files that a user would have."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from asound_stream import worlds
from asound_stream.events import Kind
from asound_stream.settings import SECOND

SEED = 100
TIED = 0.002
WINDOW = ["--window", "60s"]


def social(size, seed):
    return worlds.social(size, seed, tied=TIED, skew=1.05, spread=1.5)


def catalog(size, seed):
    return worlds.catalog(size, seed, tied=TIED)


def careers(size, seed):
    return worlds.careers(size, seed, tied=TIED, skew=0.88)


class Log(NamedTuple):
    path: Path
    flags: list[str]  # that a command needs to read it
    events: int
    rings: list[set[str]]


@cache
def log_of(folder, world, size):
    events, rings = world(size, SEED)
    path, columns = folder / f"{world.__module__}.{world.__name__}-{size}.csv", columns_of(events)
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    flags = ["--features", ",".join(list(columns)[1:])] if events["features"][0].is_valid else []
    return Log(path, flags, len(events), rings)


def saved(folder, world, size):
    """The words that name a log in a command."""
    log = log_of(folder, world, size)
    return [log.path, *log.flags]


def columns_of(events):
    kind, columns = events["kind"][0].as_py(), {"entity": events["entity"]}
    if kind == Kind.FEATURES:
        for name, _ in events["features"][0].as_py():
            columns[name] = pc.map_lookup(events["features"], pa.scalar(name, pa.large_string()), "first")
        return columns
    columns["link" if kind == Kind.LINK else "affiliation"] = events["affiliation"]
    if kind == Kind.STINT:
        for name, source in (("start", "time"), ("end", "end")):
            columns[name] = events[source].cast(pa.timestamp("us")).cast(pa.date32())
    elif events["time"][0].is_valid:
        columns["time"] = pc.divide(events["time"], SECOND)
    return columns
