"""Verdicts, which hold numbers, as alerts, pairs and rings, which hold names."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, repeat
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.alerts import Alert, Evidence, Pair, Ring, alert_id, moment_of, posterior_of
from asound_stream.index.jit import Array
from asound_stream.index.names import Names, from_arrow
from asound_stream.index.population import Population
from asound_stream.scoring.calibration import components
from asound_stream.scoring.family import Family
from asound_stream.scoring.verdicts import VERDICT, Findings, pairs_in

ALERTING_FIELDS = ["log_odds", "ratio", "closeness"]
PAIRS_AT_ONCE = 65_536


def alerts_from(
    population: Population, findings: Findings, state: Literal["firing", "resolved"], namespace: str
) -> Iterator[Alert]:
    for first in range(0, len(findings.verdicts), PAIRS_AT_ONCE):
        verdicts, items = (each[first : first + PAIRS_AT_ONCE] for each in findings)
        a, b = (_objects(verdicts[end], partial(_names, population.entities)) for end in "ab")
        swapped = a > b
        a, b = np.where(swapped, [b, a], [a, b]).tolist()
        log_odds, sequences = verdicts["log_odds"].tolist(), _objects(verdicts["sequence"])
        yield from map(
            Alert,
            map(partial(alert_id, namespace, state), sequences, a, b),
            repeat(state),
            a,
            b,
            map(posterior_of, log_odds),
            log_odds,
            sequences,
            _objects(verdicts["time"], lambda times: [*map(moment_of, times.tolist())]),
            verdicts["shared"].tolist(),
            _evidence(population, verdicts, items, swapped),
        )


def _evidence(
    population: Population, verdicts: Array, items: Array, swapped: Array
) -> Iterator[tuple[Evidence, ...]]:
    """Each verdict's items, strongest first."""
    owners, places = np.nonzero(np.arange(items.shape[1]) < verdicts["shared"][:, None])
    items = items.ravel().take(owners * items.shape[1] + places)
    items = items.take(np.lexsort((items["sequence"], -items["weight"], owners)))
    ours, theirs = items["sequence_a"], items["sequence_b"]
    numbers = items["crowd"], items["weight"], *np.where(swapped[owners], [theirs, ours], [ours, theirs])
    names = _objects(items["affiliation"], partial(_names, population.affiliations))
    evidence = map(Evidence, names, *map(_objects, numbers))
    return (tuple(islice(evidence, count)) for count in np.bincount(owners, minlength=len(verdicts)).tolist())


def _objects(values: Array, convert: Callable[[Array], list] = np.ndarray.tolist) -> Array:
    """Python's form of each value, with one object for all that are equal: a large ring repeats a few."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(convert(distinct), object)[places]


def _names(names: Names, numbers: Array) -> list[str]:
    return names.ids(numbers).to_pylist()


def ranked(population: Population, verdicts: Array, by: str) -> Array:
    """Highest first, and then by name."""
    entities, ends = np.unique(pairs_in(verdicts), return_inverse=True)
    places = from_arrow(pc.rank(population.entities.ids(entities)), np.uint64)[ends.reshape(-1, 2)]
    return verdicts[np.lexsort((places.max(axis=1), places.min(axis=1), -verdicts[by]))]


def pairs_from(
    population: Population, verdicts: Array, scores: Array | None, *, alerting: bool = True
) -> Iterator[Pair]:
    for first in range(0, len(verdicts), PAIRS_AT_ONCE):
        some = verdicts[first : first + PAIRS_AT_ONCE]
        values = [None] * len(some) if scores is None else scores[first : first + PAIRS_AT_ONCE].tolist()
        numbers = some[["shared", "sequence", *(ALERTING_FIELDS if alerting else ())]].tolist()
        for (a, b), score, rest in zip(names_in(population, some), values, numbers, strict=True):
            yield Pair(min(a, b), max(a, b), score, posterior_of(rest[2]) if alerting else None, *rest)


def firing_pairs_from(family: Family, verdicts: Array) -> list[Pair]:
    verdicts = ranked(family.population, verdicts, "log_odds")
    return list(
        pairs_from(family.population, verdicts, verdicts["log_odds"] if family.scores_log_odds else None)
    )


def verdicts_from(population: Population, pairs: Iterable[Pair]) -> Array:
    """The inverse of `firing_pairs_from`."""
    pairs = list(pairs)
    verdicts = np.zeros(len(pairs), VERDICT)
    if pairs:
        for end in "ab":
            verdicts[end] = population.admit(
                pa.array([getattr(pair, end) for pair in pairs], pa.large_string())
            )
        for field in ("shared", "sequence", *ALERTING_FIELDS):
            verdicts[field] = [getattr(pair, field) for pair in pairs]
    return verdicts


def rings_from(population: Population, verdicts: Array) -> list[Ring]:
    labels = components(verdicts["a"], verdicts["b"])
    entities, ends = np.unique(pairs_in(verdicts), return_index=True)
    members: dict[int, list[str]] = {}
    for label, name in zip(
        labels[ends // 2].tolist(), population.entities.ids(entities).to_pylist(), strict=True
    ):
        members.setdefault(label, []).append(name)
    pair_counts = np.bincount(labels).tolist()
    rings = sorted((-len(names), sorted(names), pair_counts[label]) for label, names in members.items())
    return [Ring(number, tuple(names), pairs) for number, (_, names, pairs) in enumerate(rings, 1)]


def names_in(population: Population, verdicts: Array) -> Iterator[tuple[str, str]]:
    a, b = (population.entities.ids(verdicts[end]).to_pylist() for end in "ab")
    return zip(a, b, strict=True)
