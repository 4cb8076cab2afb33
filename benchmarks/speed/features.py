"""Each query, scorer and format, at a small and a large size."""

import gzip
from functools import partial

import polars as pl

from asound_stream import worlds
from asound_stream.scorers import SCORERS
from benchmarks.speed.logs import WINDOW, log_of
from benchmarks.speed.queries import FRAMES, in_python, learning, over_http, querying
from benchmarks.speed.runs import COLUMNS, asound
from benchmarks.speed.tables import header, row

SMALL, LARGE, RECORDS, LINKS = 3_000, 300_000, 100_000, 1_000_000
MINUTE = {"window": "60s"}
QUERIES = [
    *((query, worlds.social, LARGE, MINUTE) for query in ("pairs", "explain", "rings")),
    *((query, worlds.meetings, LINKS, {}) for query in ("groups", "aliases")),
]
WORLDS = {
    "affiliations": (worlds.catalog, LARGE),
    "dated stints": (worlds.careers, LARGE),
    "features": (worlds.gaussian, RECORDS),
}
WRITERS = {
    "CSV": lambda table, path: table.write_csv(path),
    "CSV, gzipped": lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode(), 6)),
    "TSV": lambda table, path: table.write_csv(path, separator="\t"),
    "JSON Lines": lambda table, path: table.write_ndjson(path),
    "Parquet": lambda table, path: table.write_parquet(path),
}
OUTPUTS = {
    "a table": "replay --format table",
    "CSV": "replay --format csv",
    "a report": "replay --report {}",
    "GraphML": "rings --graphml {}",
}


def main(folder, scale):
    def logs(world, large=LARGE):
        sizes = SMALL, max(round(large * scale), 2 * SMALL)
        return {size: log_of(folder, world, size) for size in sizes}

    queries(logs)
    scorers(logs)
    formats(logs(worlds.social).values(), folder / "scratch")


def queries(logs):
    header("Query", "Log", "Size", "Command", *COLUMNS[1:], "Python", "HTTP")
    for query, world, large, settings in QUERIES:
        for size, log in logs(world, large).items():
            words = [log.path, *(WINDOW if settings else [])]
            pair = sorted(log.rings[0])[:2] if query == "explain" else []
            route = "pair?a={}&b={}".format(*pair) if pair else query
            done = asound(query, *words, *(["--pair", *pair] if pair else []))
            python = warmed(size, querying, log.path, settings, query, pair)
            row(f"`{query}`", world.__name__, size, *done.cells, python, over_http(words, route))


def scorers(logs):
    header("`pairs --scorer`", "Log", "Small", "Large", *COLUMNS[1:], "Python, small", "Python, large")
    for name, scorer in SCORERS.items():
        world, largest = WORLDS[scorer.input]
        both = logs(world, largest)
        small, large = (asound("pairs", log.path, *log.flags, "--scorer", name) for log in both.values())
        python = [
            warmed(size, querying, log.path, {"scorer": name}, "pairs", []) for size, log in both.items()
        ]
        row(f"`{name}`", world.__name__, small.time, *large.cells, *python)


def formats(both, scratch):
    def compare(label, measure):
        small, large = map(measure, both)
        row(label, small.time, *large.cells)

    def reading(log, write):
        write(pl.read_csv(log.path), scratch)
        return asound("replay", scratch, *WINDOW)

    def writing(log, command):
        return asound(*(word.format(scratch) for word in command.split()), log.path, *WINDOW)

    header("Format", "Small", "Large", *COLUMNS[1:])
    for name, write in WRITERS.items():
        compare(f"From {name}", partial(reading, write=write))
    compare("From standard input", lambda log: asound("replay", "-", *WINDOW, stdin=log.path))
    for name, command in OUTPUTS.items():
        compare(f"To {name}", partial(writing, command=command))
    for kind in FRAMES:
        python = [warmed(log.events, learning, log.path, MINUTE, kind) for log in both]
        row(f"`learn_many` from {kind}", *python, None, None)


def warmed(size, *call):
    """The small size comes first, and is run twice so that Python's figures leave out loading kernels."""
    if size == SMALL:
        in_python(*call)
    return in_python(*call)
