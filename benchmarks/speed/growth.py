"""How a replay's cost grows with the log, and what hard shapes do to it."""

from benchmarks.speed import shapes
from benchmarks.speed.logs import WINDOW, log_of, social
from benchmarks.speed.runs import COLUMNS, QUALITY, quality, replay
from benchmarks.speed.tables import header, row

MILLION = 1_000_000


def main(folder, scale):
    million = round(MILLION * scale)
    sizes(folder, million)
    hard_shapes(folder, million)


def sizes(folder, million):
    header("Social events", *COLUMNS, "Peak bytes an event", "Times the row above")
    above = None
    for size in (round(million * 10**power) for power in range(-3, 2)):
        if size >= 1_000:
            done = replay(log_of(folder, social, size), *WINDOW, limit=300)
            ratio = f"{done.seconds / above:.1f}" if above and not done.problem else None
            row(size, *done.cells, done.peak // size, ratio)
            above = None if done.problem else done.seconds


def hard_shapes(folder, size):
    members = round(size**0.5)
    labels = {
        shapes.one_affiliation: f"One affiliation with {size:,} members",
        shapes.one_entity: f"One entity with {size:,} stints",
        shapes.one_ring: f"A ring of {members:,} ({members * (members - 1) // 2:,} pairs)",
        shapes.by_entity: "Sorted by entity",
        shapes.late_crowd: "A crowd in no order",
        shapes.exam: "An exam",
    }
    header("Shape", "Events", "Window", *COLUMNS, *QUALITY)
    for shape, label in labels.items():
        log = log_of(folder, shape, size)
        for settings in (WINDOW, []):
            done = replay(log, *settings)
            row(label, log.events, settings[1] if settings else "none", *done.cells, *quality(done, log))
