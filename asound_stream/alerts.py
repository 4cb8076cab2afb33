"""What the detector tells people."""

import hashlib
import math
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

FORGOTTEN = "[forgotten]"  # stands where an erased entity's name stood
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Evidence(msgspec.Struct, frozen=True, gc=False):
    """One stint that a pair shares, and what it adds to their log likelihood ratio."""

    affiliation: str
    crowd: int
    weight: float
    sequence_a: int
    sequence_b: int


class Alert(msgspec.Struct, frozen=True, gc=False):
    id: str
    state: Literal["firing", "resolved"]
    a: str
    b: str
    posterior: float
    log_odds: float
    sequence: int
    time: datetime | None
    shared: int
    evidence: tuple[Evidence, ...]


class Pair(msgspec.Struct, frozen=True, gc=False):
    """A pair as of the event numbered `sequence`.

    A scorer that only ranks gives the score alone. A firing pair's record has a score if it is the log odds.
    """

    a: str
    b: str
    score: float | None
    posterior: float | None
    shared: int
    sequence: int
    log_odds: float | None = None
    ratio: float | None = None
    closeness: float | None = None


class Transition(msgspec.Struct, frozen=True, gc=False):
    """How usual a move between two affiliations was at `sequence`; y is for its latest mover's time bins."""

    p: float
    w: float
    y: float
    z: float
    sequence: int


class Ring(msgspec.Struct, frozen=True):
    """Entities that firing pairs connect. Rings are numbered from 1, the largest first."""

    ring: int
    entities: tuple[str, ...]
    pairs: int


def digest(*values: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(values), digest_size=16).hexdigest()


def alert_id(namespace: str, state: str, sequence: int, a: str, b: str) -> str:
    return digest(namespace, state, sequence, a, b)


def alert_order(alert: Alert) -> tuple[int, str, str]:
    return alert.sequence, alert.a, alert.b


def posterior_of(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds)) if log_odds > -700 else 0.0


def moment_of(time: int) -> datetime | None:
    """Microseconds since 1970 as a date, or None for the index's marks of no time and of no end."""
    return EPOCH + timedelta(microseconds=time) if abs(time) < 2**59 else None
