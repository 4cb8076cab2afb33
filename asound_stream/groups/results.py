"""What the group finder tells people."""

from datetime import datetime
from typing import Literal

import msgspec


class Membership(msgspec.Struct, frozen=True):
    group: int
    entity: str
    probability: float


class Change(msgspec.Struct, frozen=True):
    """An entity joined or left a group, as found at the event numbered `sequence`."""

    id: str
    state: Literal["joined", "left"]
    group: int
    entity: str
    probability: float
    sequence: int
    time: datetime | None


class Move(msgspec.Struct, frozen=True):
    """An entity's links turned away from one group, and perhaps to another, from `link` on."""

    entity: str
    left: int
    joined: int | None
    probability: float
    link: str
    time: datetime | None


class LinkRates(msgspec.Struct, frozen=True):
    type: str  # empty for links with none
    innocent_link: float
    innocent_member: float


class Alias(msgspec.Struct, frozen=True):
    a: str
    b: str
    score: float


class Reason(msgspec.Struct, frozen=True):
    part: str
    adds: float
    why: str


class Reasoning(msgspec.Struct, frozen=True):
    """Why two entities look like aliases, or why one is in a group."""

    verdict: str
    score: float  # the sum of the reasons
    reasons: tuple[Reason, ...]
