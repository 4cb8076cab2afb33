"""Work so small that start-up and overhead are all of it."""

import time

from asound_stream import Detector
from benchmarks.speed.logs import SEED, WINDOW, log_of, social
from benchmarks.speed.runs import ASOUND, COLUMNS, asound, replay, run
from benchmarks.speed.tables import duration, header, row

LOADED, CALLS, UNTIMED = 190_000, 10_000, 100


def main(folder, scale):
    log = log_of(folder, social, 1_000)
    header("Work", *COLUMNS)
    row("`asound --help`", *median(asound("--help") for _ in range(5)).cells)
    row("A replay of 1,000 rows", *median(replay(log, *WINDOW) for _ in range(5)).cells)

    first = run(ASOUND, "replay", log.path, *WINDOW, limit=300, NUMBA_CACHE_DIR=str(folder / "empty"))
    says = "says" if first.compiled else "**does not say**"
    row(f"The same as a first run ever, which {says} that it is compiling", *first.cells)

    loaded = round(LOADED * scale)
    row(f"`learn_one`, after {loaded:,} events", *map(duration, learn_one(loaded)), None)


def median(runs):
    return (ordered := sorted(runs))[len(ordered) // 2]


def learn_one(loaded):
    """The mean wall and CPU seconds of a call, with any checkpoints that fall due."""
    events, detector = social(loaded + UNTIMED + CALLS, SEED)[0], Detector(window="60s")
    detector.learn_events(events[:loaded])
    detector.checkpoint()
    records = events[loaded:].select(["entity", "affiliation", "time"]).to_pylist()
    for record in records[:UNTIMED]:  # these may load or compile kernels
        detector.learn_one(record)
    wall, cpu = time.perf_counter(), time.process_time()
    for record in records[UNTIMED:]:
        detector.learn_one(record)
    return (time.perf_counter() - wall) / CALLS, (time.process_time() - cpu) / CALLS
