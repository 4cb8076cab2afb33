"""Commands (`checkpoint` and `forget`) cut a table into runs of other events."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asound_stream.events.schema import Kind

IS_COMMAND = np.isin(np.arange(256), [Kind.CHECKPOINT, Kind.FORGET])


class Command(NamedTuple):
    forgets: str | None  # an entity, or None for a checkpoint


def split_at_commands(events: pa.Table) -> Iterator[tuple[pa.Table, Command | None]]:
    """Each run, which may be empty, and the command after it. The last has none."""
    kinds, first = events["kind"].to_numpy(), 0
    for row in np.flatnonzero(IS_COMMAND[kinds]).tolist():
        yield events[first:row], Command(events["entity"][row].as_py() if kinds[row] == Kind.FORGET else None)
        first = row + 1
    yield events[first:], None
