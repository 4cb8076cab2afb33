"""A pair's exact score, and the evidence behind it."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step
from asound_stream.index.lists import items_of
from asound_stream.index.matching import MATCH
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index, degree_of
from asound_stream.scoring.calibration import Norms, closeness_of, log_odds, norm_at
from asound_stream.scoring.model import ANY, Model
from asound_stream.scoring.scratch import Scratch

VERDICT = np.dtype(
    [
        *[(name, "i8") for name in ("a", "b", "shared", "sequence", "time")],
        *[(name, "f8") for name in ("ratio", "closeness", "log_odds")],
    ]
)
ITEM = np.dtype([*MATCH.descr, ("sequence_a", "i8"), ("sequence_b", "i8")])  # each one's first event
STRONGEST = 5  # the items that an alert carries


class Findings(NamedTuple):
    verdicts: Array
    items: Array  # a row for each verdict: as many of its strongest items as fit, in no order

    @classmethod
    def blank(cls, size: int, items: int = STRONGEST) -> "Findings":
        return cls(zeros(size, VERDICT), zeros(size * items, ITEM, sparse=True).reshape(size, items))

    def first(self, count: int) -> "Findings":
        return Findings(self.verdicts[:count].copy(), self.items[:count].copy())


def pairs_in(verdicts: Array) -> Array:
    return np.column_stack([verdicts["a"], verdicts["b"]])


def unknown_owns(index: Index) -> Array:
    """A cache for `own_of`, good until the index changes."""
    return np.full(len(index.degrees), -1.0)


class Judge:
    """Scores pairs as the index now stands."""

    def __init__(self, model: Model, index: Index, norms: Norms, owns: Array | None = None) -> None:
        self.model, self.index, self.norms = model, index, norms
        self._owns = unknown_owns(index) if owns is None else owns

    def __call__(self, pairs: Array, items: int = 0) -> Findings:
        findings = Findings.blank(len(pairs), items)
        if len(pairs):
            self._fill(pairs, findings, ANY, Scratch.of(self.index))
        return findings

    def reaching(self, pairs: Array, floor: float, scratch: Scratch) -> Array:
        """Verdicts on only those pairs whose ratio reaches the floor, which is quicker."""
        findings = Findings.blank(len(pairs), 0)
        self._fill(pairs, findings, floor, scratch)
        return findings.verdicts[findings.verdicts["ratio"] >= floor]

    def _fill(self, pairs: Array, findings: Findings, floor: float, scratch: Scratch) -> None:
        findings.verdicts["a"], findings.verdicts["b"] = pairs.T
        _judge(self.model, self.index, self.norms, self._owns, floor, findings, scratch)


@kernel
def _judge(
    model: Model, index: Index, norms: Norms, owns: Array, floor: float, findings: Findings, scratch: Scratch
) -> None:
    for i in range(len(findings.verdicts)):
        verdict = findings.verdicts[i]
        model.fit_pair(index, verdict, floor, scratch)
        if verdict.ratio < floor:
            continue
        itemise(index, verdict, scratch.matches, findings.items[i])
        own_a, own_b = (
            own_of(model, index, verdict.a, owns, scratch),
            own_of(model, index, verdict.b, owns, scratch),
        )
        conclude(index, norms, verdict, own_a, own_b)


@step
def own_of(model: Model, index: Index, entity: int, owns: Array, scratch: Scratch) -> float:
    if owns[entity] < 0:
        owns[entity] = model.own_ratio(index, entity, scratch)
    return owns[entity]


@step
def conclude(index: Index, norms: Norms, verdict: Record, own_a: float, own_b: float) -> None:
    """Fill in a verdict from its ratio."""
    verdict.closeness = closeness_of(verdict.ratio, own_a, own_b)
    surprise = 0.0
    for entity in (verdict.a, verdict.b):
        location, scale = norm_at(norms, degree_of(index, entity))
        surprise += (verdict.closeness - location) / scale / 2
    verdict.log_odds = log_odds(verdict.ratio, verdict.closeness, surprise, max(index.totals[0].entities, 1))


@step
def itemise(index: Index, verdict: Record, matches: Array, items: Array) -> None:
    """Keep as many matches as there are items: the weightiest, and of equals the first made."""
    for i in range(verdict.shared if len(items) else 0):
        match, item = matches[i], items[min(i, len(items) - 1)]
        if i >= len(items):
            for other in items:
                item = other if (other.weight, -other.sequence) < (item.weight, -item.sequence) else item
            if (match.weight, -match.sequence) < (item.weight, -item.sequence):
                continue
        item.affiliation, item.crowd, item.weight = match.affiliation, match.crowd, match.weight
        item.start, item.sequence = match.start, match.sequence
        item.position_a, item.position_b = match.position_a, match.position_b
        item.sequence_a = items_of(index.histories, verdict.a)[match.position_a].first_sequence
        item.sequence_b = items_of(index.histories, verdict.b)[match.position_b].first_sequence
