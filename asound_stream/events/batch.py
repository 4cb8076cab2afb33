"""What comes of checking some input: each row is an event, a reject or a blank."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import pyarrow as pa

from asound_stream.settings import Settings


class Reject(msgspec.Struct, frozen=True):
    place: str  # such as "log.csv line 12"
    reason: str
    raw: bytes
    after: int = 0  # how many of its batch's events came before it
    message: int | None = None  # from Kafka: the index of its message in the batch, from 0
    line: int | None = None  # from Kafka: its line in that message, from 1

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


class Batch(NamedTuple):
    events: pa.Table
    rejects: list[Reject]
    blank: int = 0  # rows with a blank affiliation or no features: they count as rejected, but stop no run
    blanks: Sequence[Reject] = ()  # from Kafka: those blank rows, for the rejects topic
    sizes: Sequence[int] = ()  # from Kafka: how many of the events each message gave
    settings: Settings | None = None  # from a file: what a settings line after these events gave
