"""What the detector tells people."""

import hashlib
from datetime import datetime
from typing import Literal

import msgspec

FORGOTTEN = "[forgotten]"  # stands where an erased entity's name stood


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


def alert_id(namespace: str, state: str, sequence: int, a: str, b: str) -> str:
    return hashlib.blake2b(
        msgspec.json.encode([namespace, state, sequence, a, b]), digest_size=16
    ).hexdigest()


def alert_order(alert: Alert) -> tuple[int, str, str]:
    return alert.sequence, alert.a, alert.b
