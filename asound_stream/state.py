"""What a store must keep so that a detector can carry on exactly: stints, firing pairs and progress."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import pyarrow as pa

from asound_stream.alerts import Alert, Pair, Transition
from asound_stream.events.schema import Kind
from asound_stream.index.jit import Array
from asound_stream.index.names import Names
from asound_stream.index.stints import NO_TIME, ROW
from asound_stream.reports import firing_pairs_from
from asound_stream.scoring.calibration import Calibration
from asound_stream.scoring.family import Family, Learned
from asound_stream.settings import Settings

FIRST_CHECKPOINT = 256
SETTLED = 300_000  # stints
CHUNK_COST = 32  # rows: a stored chunk takes about as much room as these, however few it has

Counts = list[str | int]  # names, each followed by its count


def checkpoint_gap(stints: int, settings: Settings) -> int:
    """Rows until the next checkpoint. A large population changes slowly, but retention must keep up."""
    is_settled = stints >= SETTLED and settings.retention is None
    return max(FIRST_CHECKPOINT, stints // (2 if is_settled else 4))


class Progress(msgspec.Struct):
    sequence: int = 0
    time: int = NO_TIME  # of the last row that had one
    clock: int = NO_TIME  # the stream's own time when retention was last applied
    applied: int = 0
    repeated: int = 0
    ignored: int = 0  # a part of `applied`
    blank: int = 0  # rows with nothing in them, which `learn_one` and `learn_many` skipped
    checkpointed: int = 0  # the sequence at the last checkpoint
    due: int = FIRST_CHECKPOINT  # the sequence at the next
    calibration: Calibration = Calibration()
    scorer: str | None = None  # None until the settings or an event decide it
    learned: Learned = Learned()


class Changes(msgspec.Struct):
    whole: bool  # whether these replace all stored stints, counts and pairs, or add to them
    stints: list[bytes]  # to keep in order
    crowds: Counts
    degrees: Counts
    transitions: dict[tuple[str, str], Transition]
    pairs: list[Pair]
    resolved: list[tuple[str, str]]  # none of them is in `pairs`
    forgotten: list[tuple[str, int]]  # an entity, and the sequence up to which its name must go
    progress: Progress


class Recorder:
    """Collects what has changed since the store last took it."""

    def __init__(self, stored_rows: int = 0, sequence: int = 0) -> None:
        self._stored_rows = stored_rows
        self._start(sequence)

    def _start(self, sequence: int) -> None:
        self.rows: list[Array] = [np.empty(0, ROW)]
        self.forgotten: list[tuple[str, int]] = []
        self.whole = self.rescored = False
        self._resolved: set[tuple[str, str]] = set()
        self._since = sequence

    def note(self, alerts: list[Alert]) -> None:
        self._resolved.update((alert.a, alert.b) for alert in alerts if alert.state == "resolved")

    def take(self, family: Family, firing: Array, progress: Progress) -> Changes:
        population, index = family.population, family.population.index
        self._stored_rows += sum(len(rows) + CHUNK_COST for rows in self.rows if len(rows))
        # Stored rows include repeats and small chunks, so now and then the stints alone replace them.
        whole = self.whole or self._stored_rows > 2 * index.stint_count + 10_000
        rows = index.rows() if whole else np.concatenate(self.rows)
        if whole:
            self._stored_rows = len(rows)
        pairs = firing_pairs_from(
            family, firing if whole or self.rescored else firing[firing["sequence"] > self._since]
        )
        entities, affiliations = _distinct(rows["entity"]), _distinct(rows["affiliation"])
        affiliations = affiliations[population.affiliations.kinds(affiliations) != Kind.LINK]
        affiliations = affiliations[index.sizes[affiliations] > 0]
        changes = Changes(
            whole=whole,
            stints=[_pack(chunk) for chunk in population.named(rows)],
            crowds=_counts(population.affiliations, affiliations, index.sizes),
            degrees=_counts(population.entities, entities, index.degrees),
            transitions=_transitions(family, entities, progress.sequence),
            pairs=pairs,
            resolved=sorted(self._resolved - {(pair.a, pair.b) for pair in pairs}),
            forgotten=self.forgotten,
            progress=msgspec.structs.replace(progress),
        )
        self._start(progress.sequence)
        return changes


def unpack(chunks: Iterable[bytes]) -> Iterator[pa.RecordBatch]:
    for chunk in chunks:
        yield from pa.ipc.open_stream(chunk)


def _pack(stints: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, stints.schema, options=options) as writer:
        writer.write(stints)
    return sink.getvalue().to_pybytes()


def _transitions(family: Family, entities: Array, sequence: int) -> dict[tuple[str, str], Transition]:
    if (moves := family.transitions(entities)) is None:
        return {}
    sources, targets = (
        family.population.affiliations.ids(moves[end]).to_pylist() for end in ("source", "target")
    )
    estimates = (Transition(p, w, y, z, sequence) for p, w, y, z in moves[["p", "w", "y", "z"]].tolist())
    return dict(zip(zip(sources, targets, strict=True), estimates, strict=True))


def _distinct(numbers: Array) -> Array:
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) != 0]


def _counts(names: Names, numbers: Array, counts: Array) -> Counts:
    items: Counts = [0] * (2 * len(numbers))
    items[::2], items[1::2] = names.ids(numbers).to_pylist(), counts[numbers].tolist()
    return items
