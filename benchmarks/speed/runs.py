"""Timing a whole process."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from asound_stream.worlds import ties_among
from benchmarks.speed.tables import duration

ASOUND = Path(sys.executable).with_name("asound")
METER = Path(__file__).with_name("meter.py")
LIMIT = 60  # seconds
COLUMNS = ["Time", "CPU", "Peak MB"]
QUALITY = ["Planted members found", "Alerts that are planted"]


class Run(NamedTuple):
    seconds: float
    cpu: float
    peak: int  # bytes
    output: str
    compiled: bool
    problem: str | None  # why it did not finish

    @property
    def time(self):
        return self.problem or duration(self.seconds)

    @property
    def cells(self):
        return [self.time, duration(self.cpu), round(self.peak / 2**20)]


def run(*command, limit=LIMIT, stdin=os.devnull, **environment):
    with Path(stdin).open("rb") as source:
        done = subprocess.run(
            [sys.executable, *map(str, (METER, limit, *command))],
            stdin=source, capture_output=True, text=True, check=True, env=os.environ | environment,
        )  # fmt: skip
    notes, _, figures = done.stderr.rstrip().rpartition("\n")
    status, seconds, cpu, peak = json.loads(figures)
    problem = None if status == 0 else f"over {limit} s" if seconds >= limit else "failed"
    if problem == "failed":
        print(*command, "failed:", notes, file=sys.stderr)
    return Run(seconds, cpu, peak, done.stdout, "Compiling" in notes, problem)


def asound(*words, **options):
    """A run that had to compile is made again."""
    first = run(ASOUND, *words, **options)
    return run(ASOUND, *words, **options) if first.compiled else first


def replay(log, *settings, **options):
    return asound("replay", log.path, *settings, "--format", "csv", **options)


def quality(replayed, log):
    """The cells of QUALITY. Every pair that ever fired counts, once."""
    if replayed.problem:
        return [None, None]
    fired = {(alert["a"], alert["b"]) for alert in csv.DictReader(replayed.output.splitlines())}
    planted = ties_among(fired, log.rings)
    shares = (len(set().union(*planted)), sum(map(len, log.rings))), (len(planted), len(fired))
    return [f"{part / whole:.1%} of {whole:,}" if whole else None for part, whole in shares]
