"""Verdicts, which hold numbers, as alerts, pairs and rings, which hold names."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.alerts import Alert, Evidence, Pair, Ring, alert_id, moment_of, posterior_of
from asound_stream.index.jit import Array
from asound_stream.index.names import from_arrow
from asound_stream.index.population import Population
from asound_stream.scoring.calibration import components
from asound_stream.scoring.verdicts import VERDICT, Findings, pairs_in

PAIR_FIELDS = {
    "score": "log_odds",
    "shared": "shared",
    "ratio": "ratio",
    "closeness": "closeness",
    "sequence": "sequence",
}
PAIRS_AT_ONCE = 65_536


def alerts_from(
    population: Population, findings: Findings, state: Literal["firing", "resolved"], namespace: str
) -> Iterator[Alert]:
    verdicts, items = findings
    items = items[np.arange(items.shape[1]) < verdicts["shared"][:, None]]
    unread = zip(
        population.affiliations.ids(items["affiliation"]).to_pylist(),
        items[["crowd", "weight", "sequence_a", "sequence_b"]].tolist(),
        strict=True,
    )
    numbers = verdicts[["log_odds", "sequence", "time", "shared"]].tolist()
    for (a, b), (log_odds, sequence, time, shared) in zip(
        names_in(population, verdicts), numbers, strict=True
    ):
        evidence = [
            Evidence(name, crowd, weight, *((of_a, of_b) if a < b else (of_b, of_a)))
            for _, (name, (crowd, weight, of_a, of_b)) in zip(
                range(min(shared, findings.items.shape[1])), unread
            )  # noqa: B905
        ]
        evidence.sort(key=lambda item: (item.crowd, max(item.sequence_a, item.sequence_b)))
        a, b = sorted((a, b))
        yield Alert(
            alert_id(namespace, state, sequence, a, b), state, a, b, posterior_of(log_odds), log_odds,
            sequence, moment_of(time), shared, tuple(evidence),
        )  # fmt: skip


def pairs_from(population: Population, verdicts: Array, top: int | None = None) -> Iterator[Pair]:
    """Highest score first, and then by name."""
    entities, ends = np.unique(pairs_in(verdicts), return_inverse=True)
    places = from_arrow(pc.rank(population.entities.ids(entities)), np.uint64)[ends.reshape(-1, 2)]
    order = np.lexsort((places.max(axis=1), places.min(axis=1), -verdicts["log_odds"]))[:top]
    for first in range(0, len(order), PAIRS_AT_ONCE):
        some = verdicts[order[first : first + PAIRS_AT_ONCE]]
        numbers = some[list(PAIR_FIELDS.values())].tolist()
        for (a, b), (score, *rest) in zip(names_in(population, some), numbers, strict=True):
            yield Pair(min(a, b), max(a, b), score, posterior_of(score), *rest)


def verdicts_from(population: Population, pairs: Iterable[Pair]) -> Array:
    """The inverse of `pairs_from`."""
    pairs = list(pairs)
    verdicts = np.zeros(len(pairs), VERDICT)
    if pairs:
        for end in "ab":
            verdicts[end] = population.admit(
                pa.array([getattr(pair, end) for pair in pairs], pa.large_string())
            )
        for theirs, ours in PAIR_FIELDS.items():
            verdicts[ours] = [getattr(pair, theirs) for pair in pairs]
    return verdicts


def rings_from(population: Population, verdicts: Array) -> list[Ring]:
    labels = components(verdicts["a"], verdicts["b"])
    members: dict[int, set[str]] = {}
    for label, pair in zip(labels.tolist(), names_in(population, verdicts), strict=True):
        members.setdefault(label, set()).update(pair)
    pair_counts = np.bincount(labels).tolist()
    rings = sorted((-len(names), sorted(names), pair_counts[label]) for label, names in members.items())
    return [Ring(number, tuple(names), pairs) for number, (_, names, pairs) in enumerate(rings, 1)]


def names_in(population: Population, verdicts: Array) -> Iterator[tuple[str, str]]:
    a, b = (population.entities.ids(verdicts[end]).to_pylist() for end in "ab")
    return zip(a, b, strict=True)
