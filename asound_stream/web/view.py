"""What the server shows: a log in memory, or a live system."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

import msgspec

from asound_stream.alerts import Alert
from asound_stream.delivery import Subscriptions
from asound_stream.detector import Detector
from asound_stream.groups.finder import GroupFinder


class Health(msgspec.Struct, frozen=True):
    source: str
    state: str  # reading, complete, live or unavailable
    counts: dict[str, int]  # those of `asound status` that the source has
    problem: str | None = None


class View(ABC):
    """Any thread may call these."""

    trusts_destinations = False  # whether those made through the API may reach private addresses

    @abstractmethod
    def detector(self) -> AbstractContextManager[Detector]:
        """Held still, for one thread at a time."""

    @abstractmethod
    def finder(self) -> AbstractContextManager[GroupFinder]:
        """Likewise."""

    @abstractmethod
    def health(self) -> Health: ...

    @abstractmethod
    def alert_counts(self) -> list[int]:
        """How many alerts each shard has raised."""

    @abstractmethod
    def alerts(self, shard: int, after: int, count: int) -> list[tuple[int, Alert]]:
        """Up to `count` of those that a shard still keeps, each with its number."""

    @abstractmethod
    def subscriptions(self) -> Subscriptions: ...
