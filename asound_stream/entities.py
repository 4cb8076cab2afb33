"""Entities by name, and what each has done."""

from datetime import datetime

import msgspec
import numpy as np
import pyarrow.compute as pc

from asound_stream.alerts import moment_of
from asound_stream.index.crowds import crowd_of
from asound_stream.index.jit import Array, kernel
from asound_stream.index.lists import items_of
from asound_stream.index.names import from_arrow
from asound_stream.index.population import Population
from asound_stream.index.stints import MEASURED, Index


class Stint(msgspec.Struct, frozen=True, gc=False):
    """A stint's first and last events, or its dates. A feature has a `value` and no crowd."""

    affiliation: str
    start: datetime | None
    end: datetime | None  # None while a dated stint is open
    first_sequence: int
    last_sequence: int
    crowd: int | None
    value: float | None


class Entity(msgspec.Struct, frozen=True):
    entity: str
    degree: int
    stints: tuple[Stint, ...] = ()  # earliest first


def describe(population: Population, entity: int, latest: int | None) -> Entity:
    index, owners = population.index, np.array([entity])
    stints = index.histories.flattened(owners)[0]
    is_feature = index.layout == MEASURED
    if not is_feature:
        _count_crowds(index, entity, stints)
    starts = stints["last" if is_feature else "start"]
    order = np.lexsort((stints["first_sequence"], starts))[-(latest or len(stints)) :]
    stints, blanks = stints[order], [None] * len(order)
    columns = (
        population.affiliations.ids(stints["affiliation"]).to_pylist(),
        map(moment_of, starts[order].tolist()),
        map(moment_of, stints["last"].tolist()),
        stints["first_sequence"].tolist(),
        stints["last_sequence"].tolist(),
        blanks if is_feature else stints["crowd"].tolist(),
        stints["start"].view(np.float64).tolist() if is_feature else blanks,
    )
    return Entity(population.entities.ids(owners)[0].as_py(), len(starts), tuple(map(Stint, *columns)))


def search(population: Population, text: str, top: int) -> list[Entity]:
    """Those whose names hold the text, in any case: an exact match, and then the busiest."""
    degrees = population.index.degrees
    present = np.flatnonzero(degrees)
    if not len(present):
        return []
    holds = pc.match_substring(population.entities.ids(present), text, ignore_case=True)
    found = present[from_arrow(pc.indices_nonzero(holds), np.uint64)]
    found = found[np.lexsort((-degrees[found], found != population.find(text)))[:top]]
    return list(map(Entity, population.entities.ids(found).to_pylist(), degrees[found].tolist()))


@kernel
def _count_crowds(index: Index, entity: int, copies: Array) -> None:
    history = items_of(index.histories, entity)
    for position in range(len(history)):
        copies[position].crowd = crowd_of(index, history[position])
