"""`asound replay` beside each peer on the same file, at sizes up to the one that the table shows."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.speed import peers
from benchmarks.speed.logs import WINDOW, careers, catalog, log_of, social
from benchmarks.speed.plot import FIGURE, draw
from benchmarks.speed.runs import COLUMNS, QUALITY, quality, replay, run
from benchmarks.speed.tables import header, row

RACES = [
    (social, 3_000_000, WINDOW, "DuckDB", peers.duckdb_social),
    (catalog, 3_000_000, [], "sparse_dot_topn", peers.sparse_dot_topn),
    (careers, 4_800_000, [], "DuckDB", peers.duckdb_careers),
    (social, 1_000_000, WINDOW, "Coordination Network Toolkit", peers.toolkit),
]
SIZES = (1_000, 10_000, 100_000, 1_000_000)
LIMIT = 300


def main(folder, scale):
    header("Log", "Events", "Program", *COLUMNS, "Times asound's", *QUALITY)
    curves = defaultdict(lambda: defaultdict(dict))
    for world, full, settings, name, peer in RACES:
        largest = round(full * scale)
        for size in [*(size for size in SIZES if size < largest), largest]:
            log = log_of(folder, world, size)
            ours = replay(log, *settings, limit=LIMIT)
            theirs = run(sys.executable, peers.__file__, peer.__name__, log.path, limit=LIMIT)
            for program, done in (("asound", ours), (name, theirs)):
                if not done.problem:
                    curves[world.__name__][program][log.events] = done.seconds
        ratio = None if ours.problem or theirs.problem else f"{theirs.seconds / ours.seconds:.1f}"
        row(world.__name__, log.events, "asound", *ours.cells, None, *quality(ours, log))
        row(None, None, name, *theirs.cells, ratio, None, None)

    # A quick try leaves the manual's figure alone.
    path = FIGURE if scale == 1 else Path(tempfile.gettempdir()) / FIGURE.name
    draw(curves, path)
    print(f"Drew {path}", file=sys.stderr)
