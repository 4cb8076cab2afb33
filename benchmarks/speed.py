"""Whole commands on generated logs, beside a DuckDB self-join that lists the same log's pairs once."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from asound_stream import Detector, worlds

ASOUND = [sys.executable, "-m", "asound_stream"]
WINDOW = ["--window", "60s"]
# Through a small parent, because a child starts from its parent's peak memory.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
SELF_JOIN = """
import duckdb, sys
duckdb.read_csv(sys.argv[1]).select("hash(entity) who, hash(affiliation) what, time").create("shares")
duckdb.sql('''
    with nearby as (select *, time // 60 + step as minute from shares, (values (-1), (0), (1)) steps(step))
    select a.who, b.who from nearby a join shares b on a.what = b.what and a.minute = b.time // 60
    where abs(a.time - b.time) <= 60 and a.who < b.who
    group by all having count(distinct a.what) >= 3
''').fetchall()
"""


def timed(label, *command):
    began = time.perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK, *map(str, command)]))
    print(f"| {label} | {time.perf_counter() - began:.1f} | {kilobytes // 1024:,} |", flush=True)


def saved(folder, world, size):
    """A generated log as CSV. Returns the words that name it in a command."""
    events, path = world(size, 100)[0], folder / f"{world.__name__}-{size}.csv"
    columns, flags = {"entity": events["entity"], "affiliation": events["affiliation"]}, []
    if world is worlds.social:
        columns["time"] = pc.divide(events["time"], 10**6)
    elif world is worlds.careers:
        for name, source in (("start", "time"), ("end", "end")):
            columns[name] = events[source].cast(pa.timestamp("us")).cast(pa.date32())
    else:
        names = [name for name, _ in events["features"][0].as_py()]
        columns = {"entity": events["entity"]} | {
            name: pc.map_lookup(events["features"], pa.scalar(name, pa.large_string()), "first")
            for name in names
        }
        flags = ["--features", ",".join(names)]
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return [path, *flags]


def microseconds_to_learn_one():
    events, detector = worlds.social(200_000, 100)[0], Detector(window="60s")
    detector.learn_events(events[:190_000])
    detector.checkpoint()
    records = events[190_000:].select(["entity", "affiliation", "time"]).to_pylist()
    began = time.perf_counter()
    for record in records:
        detector.learn_one(record)
    return (time.perf_counter() - began) / len(records) * 1e6


def main(folder):
    runs = {
        worlds.social: (1_000_000, ["lockstep", "mixed-pairs"]),
        worlds.careers: (1_000_000, ["career", "prob", "prob-timebins", "prob-notime"]),
        worlds.gaussian: (100_000, ["gaussian", "gaussian-robust"]),
    }
    for world, (_, scorers) in runs.items():  # so that nothing below includes compiling
        for scorer in scorers[:2]:
            subprocess.run(
                [*ASOUND, "pairs", *saved(folder, world, 1_000), "--scorer", scorer],
                check=True,
                capture_output=True,
            )

    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    timed("`asound --help`", *ASOUND, "--help")
    for size in (1_000, 300_000, 1_000_000, 3_000_000):
        log = saved(folder, worlds.social, size)
        timed(f"`replay --window 60s`, {size:,} social events", *ASOUND, "replay", *log, *WINDOW)
        if size >= 1_000_000:
            timed("DuckDB on the same", sys.executable, "-c", SELF_JOIN, *log)
    for world, (size, scorers) in runs.items():
        log = saved(folder, world, size)
        for scorer in scorers:
            timed(
                f"`replay --scorer {scorer}`, {size:,} {world.__name__} events",
                *ASOUND,
                "replay",
                *log,
                "--scorer",
                scorer,
            )
    print(f"\n`learn_one` takes {microseconds_to_learn_one():.0f} µs.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
