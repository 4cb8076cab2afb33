"""A pair's exact score, and the evidence behind it."""

import math
from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step
from asound_stream.index.lists import items_of
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index, degree_of
from asound_stream.scoring.calibration import Norms, log_odds, norm_at
from asound_stream.scoring.lockstep import MATCH, by_degree, closeness, own_ratio, pair_ratio, weight

VERDICT = np.dtype(
    [
        *[(name, "i4") for name in ("a", "b", "shared")],
        *[(name, "f8") for name in ("ratio", "rate", "closeness", "log_odds")],
        *[(name, "i8") for name in ("sequence", "time")],
    ],
    align=True,
)
# A shared stint, and where it stands in each entity's history; `weight` is what it adds to the ratio.
ITEM = np.dtype(
    [
        *[(name, "i4") for name in ("affiliation", "crowd", "position_a", "position_b")],
        ("weight", "f8"),
        *[(name, "i8") for name in ("sequence_a", "sequence_b")],
    ]
)
STRONGEST = 5  # the items that an alert carries


class Findings(NamedTuple):
    verdicts: Array
    items: Array  # a row for each verdict: as many of its strongest items as fit, in no order

    @classmethod
    def blank(cls, size: int, items: int = STRONGEST) -> "Findings":
        return cls(zeros(size, VERDICT), zeros(size * items, ITEM).reshape(size, items))

    def first(self, count: int) -> "Findings":
        return Findings(self.verdicts[:count].copy(), self.items[:count].copy())


def pairs_in(verdicts: Array) -> Array:
    return np.column_stack([verdicts["a"], verdicts["b"]])


class Judge:
    """Scores pairs as the index now stands, working out each entity's own ratio once."""

    def __init__(self, index: Index, norms: Norms, owns: Array | None = None) -> None:
        self.index, self.norms = index, norms
        self._owns = np.full(len(index.degrees), -1.0) if owns is None else owns.copy()

    def __call__(self, pairs: Array, items: int = 0) -> Findings:
        findings = Findings.blank(len(pairs), items)
        findings.verdicts["a"], findings.verdicts["b"] = pairs.T
        _judge(self.index, self.norms, self._owns, findings, zeros(len(self.index.histories.pool), MATCH))
        return findings


@kernel
def _judge(index: Index, norms: Norms, owns: Array, findings: Findings, matches: Array) -> None:
    for i in range(len(findings.verdicts)):
        verdict = findings.verdicts[i]
        a, b = np.int64(verdict.a), np.int64(verdict.b)
        for entity in (a, b):
            if owns[entity] < 0:
                owns[entity] = own_ratio(index, entity, matches)
        verdict.ratio, verdict.rate, verdict.shared = pair_ratio(index, a, b, matches)
        conclude(index, norms, verdict, owns[a], owns[b])
        itemise(index, verdict, matches[: verdict.shared], findings.items[i])


@step
def conclude(index: Index, norms: Norms, verdict: Record, own_a: float, own_b: float) -> None:
    """Fill in a verdict from its ratio."""
    verdict.closeness = closeness(verdict.ratio, own_a, own_b)
    surprise = 0.0
    for entity in (verdict.a, verdict.b):
        location, scale = norm_at(norms, degree_of(index, np.int64(entity)))
        surprise += (verdict.closeness - location) / scale / 2
    verdict.log_odds = log_odds(verdict.ratio, verdict.closeness, surprise, max(index.totals[0].entities, 1))


@step
def itemise(index: Index, verdict: Record, matches: Array, items: Array) -> None:
    """Describe as many matches as there are items: the rarest, and of equally rare ones the first made."""
    fewer, more = by_degree(index, np.int64(verdict.a), np.int64(verdict.b))
    ours, theirs = items_of(index.histories, verdict.a), items_of(index.histories, verdict.b)
    for i in range(len(matches) if len(items) else 0):
        match = matches[i]
        at_a, at_b = (match.fewer, match.more) if fewer == verdict.a else (match.more, match.fewer)
        sequence_a, sequence_b = ours[at_a].first_sequence, theirs[at_b].first_sequence
        item = items[min(i, len(items) - 1)]
        if i >= len(items):
            for other in items:
                item = other if _strength(other) < _strength(item) else item
            if (-match.crowd, -max(sequence_a, sequence_b)) < _strength(item):
                continue
        item.affiliation, item.crowd, item.position_a, item.position_b = (
            ours[at_a].affiliation,
            match.crowd,
            at_a,
            at_b,
        )
        item.sequence_a, item.sequence_b = sequence_a, sequence_b
        gain = weight(verdict.rate, index.totals[0].stints, degree_of(index, more), match.crowd)
        item.weight = gain + math.log(1 - verdict.rate)


@step
def _strength(item: Record) -> tuple[int, int]:
    return -item.crowd, -max(item.sequence_a, item.sequence_b)
