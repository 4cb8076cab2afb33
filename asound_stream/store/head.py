"""The two small records that say what the rest of the stored state is."""

from copy import deepcopy
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict, replace

from asound_stream.settings import MODEL_VERSION, Settings, format_duration
from asound_stream.state import Progress
from asound_stream.store.ageing import Ageing

if TYPE_CHECKING:
    from asound_stream.detector import Detector

FORMAT = 1  # of the keys in Redis; raise it only for a change that older readers would misread
TUNABLE = ("threshold", "retention", "ignore_affiliation", "ignore_entity")  # the journal changes these
COUNTS = (
    "applied",
    "repeated",
    "rejected",
    "firing",
    "alerts",
    "ignored",
    "lost",
    "sequence",
    "stints",
    "entities",
)


class Layout(msgspec.Struct, frozen=True):
    """What all workers of a namespace must agree on. Changing any of it takes a rebuild."""

    settings: Settings  # with the TUNABLE ones at their defaults
    shards: int
    model: int = MODEL_VERSION
    format: int = FORMAT

    @classmethod
    def of(cls, settings: Settings, shards: int) -> "Layout":
        defaults = {name: getattr(Settings(), name) for name in TUNABLE}
        return cls(replace(settings, scorer=settings.known_scorer, **defaults), shards)

    def described(self) -> dict[str, object]:
        window = self.settings.window
        described = {"window": None if window is None else format_duration(window)}
        described |= {name: value for name, value in asdict(self.settings).items() if name != "window"}
        return described | {"shards": self.shards, "model": self.model}


class Position(msgspec.Struct):
    """How far the journal has been read."""

    offset: int = 0  # the next one
    chain: str = ""  # the head of the hash chain over those before it
    sources: dict[int, int] = {}  # the next offset in each partition of the events topic
    rejected: int = 0
    lost: int = 0  # messages that left the events topic unread
    scorer: str | None = None  # that of the settings, or else the default for the first scorable event


class Head(msgspec.Struct, frozen=True):
    """A shard's last commit."""

    position: Position
    settings: Settings
    progress: Progress
    alerts: int
    firing: int
    stints: int
    entities: int
    ageing: Ageing = Ageing()

    @classmethod
    def of(cls, detector: "Detector", position: Position, alerts: int) -> "Head":
        sizes = len(detector.firing), detector.stint_count, detector.entity_count
        return cls(deepcopy(position), detector.settings, replace(detector.progress), alerts, *sizes)

    def counts(self) -> dict[str, int]:
        fields = asdict(self) | asdict(self.position) | asdict(self.progress)
        return {name: fields[name] for name in COUNTS}
