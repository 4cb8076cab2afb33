"""Agents take messages a fetch at a time.

A fetch grows while it waits for its agent. So an agent that is behind gets large batches and one that keeps
up gets them at once, while only three fetches of a partition are ever in memory.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from asound_stream.store.journal import Message

FETCH_BYTES = 2**20  # asked of Kafka at a time, for each partition
OVERHEAD = 16  # bytes counted for each message, so that empty ones fill a fetch too


class Pace(NamedTuple):
    gather: int = FETCH_BYTES  # a waiting fetch grows until it has this many bytes
    pause: float = 0  # seconds between polls that bring little, which makes batches fewer and larger


@dataclass
class Fetch:
    """The messages at offsets [start, end). Transactions and compaction leave some offsets empty."""

    partition: int
    start: int
    end: int
    messages: list[Message]
    cursor: "Cursor"

    def __post_init__(self) -> None:
        self.size = sum([len(each.value or b"") for each in self.messages]) + OVERHEAD * len(self.messages)

    def extend(self, following: "Fetch") -> None:
        self.messages += following.messages
        self.end, self.size = following.end, self.size + following.size


@dataclass
class Cursor:
    """How far one partition has been read since it was last assigned or rewound."""

    fetched: int
    handled: int
    waiting: Fetch | None = None  # the last one, until the agent takes it


class Handler(Protocol):
    async def resume(self, partition: int) -> int:
        """The offset to read from, after an assignment or a rewind."""

    async def handle(self, fetch: Fetch) -> None:
        """Takes fetches with no gap from that offset on. An exception stops the app."""
