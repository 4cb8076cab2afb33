"""A namespace has one scorer, which reads one kind of input. Events of the other kinds are rejected."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asound_stream.errors import BadInput
from asound_stream.events.schema import Kind
from asound_stream.scorers import DEFAULT_SCORERS, SCORERS, Input

INPUTS: dict[int, Input] = {
    Kind.AFFILIATION: "affiliations",
    Kind.LINK: "affiliations",
    Kind.STINT: "dated stints",
    Kind.FEATURES: "features",
}
UNUSABLE = {  # never a link, since groups use them whatever the scorer
    name: [int(kind) for kind, input in INPUTS.items() if input != scorer.input and kind != Kind.LINK]
    for name, scorer in SCORERS.items()
}
NO_ROWS = np.empty(0, np.intp)


class Screening(NamedTuple):
    scorer: str | None  # the one given, or else the default for the first scorable row
    unusable: np.ndarray  # positions of rows
    kinds: bytes

    def reason(self, position: int) -> str:
        assert self.scorer
        return _reason(self.scorer, self.kinds[position])


def screen(events: pa.Table, scorer: str | None) -> Screening:
    kinds = events.column(0).to_numpy().tobytes()  # bytes are searched in far less time than an array
    scorer = scorer or next((DEFAULT_SCORERS[INPUTS[kind]] for kind in kinds if kind in INPUTS), None)
    if scorer is None or not any(map(kinds.__contains__, UNUSABLE[scorer])):
        return Screening(scorer, NO_ROWS, kinds)
    return Screening(scorer, np.flatnonzero(np.isin(np.frombuffer(kinds, np.uint8), UNUSABLE[scorer])), kinds)


class Gate:
    """What one stream asks of its events. With no scorer given, the first scorable event chooses it."""

    def __init__(self, scorer: str | None, needs_time: bool) -> None:
        self.scorer, self.needs_time = scorer, needs_time

    def admit(self, kind: int) -> None:
        """`screen` for one event. Raises BadInput."""
        if self.scorer is None:
            self.scorer = DEFAULT_SCORERS[INPUTS[kind]] if kind in INPUTS else None
        elif kind in UNUSABLE[self.scorer]:
            raise BadInput(_reason(self.scorer, kind))


def _reason(scorer: str, kind: int) -> str:
    reads, given = SCORERS[scorer].input, INPUTS[kind]
    reason = (
        f"the scorer {scorer} reads {reads}, not {given}; "
        f"those need a run or a namespace of their own, with a scorer such as {DEFAULT_SCORERS[given]}"
    )
    if (reads, given) == ("affiliations", "dated stints"):
        return f"{reason}. To read a file's starts as plain times, name their column with --time"
    if (reads, given) == ("dated stints", "affiliations"):
        return f"{reason}. A dated stint has a start; in a file, name its columns with --start and --end"
    return reason
