"""What is known of each entity over a span of events: exact figures for an instant, and bounds for longer."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import count_crowds
from asound_stream.index.jit import Array, kernel
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index
from asound_stream.scoring.model import LAST, Model
from asound_stream.scoring.scratch import Scratch, spread

# `low` and `high` bracket the degree, and `own` is the least that the entity's own ratio can be.
PROFILE = np.dtype([("low", "i4"), ("high", "i4"), ("own", "f8")])
# The same for a part of the span, which runs from one sequence number to another.
STAGE = np.dtype([*PROFILE.descr, ("since", "i8"), ("until", "i8"), ("entity", "i8")])


class Before(NamedTuple):
    """The index at the start of a span."""

    degrees: Array
    stint_count: int
    entity_count: int

    @classmethod
    def of(cls, index: Index) -> "Before":
        return cls(index.degrees.copy(), index.stint_count, index.entity_count)


class Outlook(NamedTuple):
    after: Index  # a stint's `crowd` is the least that it has while shared, or 1 if it never is
    stages: Array  # of the entities with enough stints to be in a pair, in order
    profiles: Array  # by entity
    least_owns: Array  # by degree: of all entities, whenever they have that many stints or more
    entities: int  # before

    @classmethod
    def now(cls, model: Model, index: Index, least_degree: int = 1) -> "Outlook":
        count_crowds(index)
        before = Before.of(index)
        stages = whole_stages(before, index, least_degree)
        spread(index, len(stages), lambda some, scratch: _find_owns(model, index, stages[some], scratch))
        return cls.of(before, index, stages)

    @classmethod
    def of(cls, before: Before, after: Index, stages: Array) -> "Outlook":
        profiles = zeros(len(after.degrees), PROFILE)
        profiles["low"], profiles["high"] = before.degrees, after.degrees
        least_owns = np.full(stages["high"].max(initial=0) + 1, np.inf)
        _least_owns(stages, profiles, least_owns)
        return cls(after, stages, profiles, least_owns, max(before.entity_count, 1))


def active(index: Index) -> Array:
    return np.flatnonzero(index.degrees)


def whole_stages(before: Before, after: Index, least_degree: int) -> Array:
    """One stage for each entity."""
    entities = np.flatnonzero(after.degrees >= least_degree)
    stages = zeros(len(entities), STAGE)
    stages["low"], stages["high"] = before.degrees[entities], after.degrees[entities]
    stages["entity"], stages["until"] = entities, LAST
    return stages


@kernel
def _find_owns(model: Model, index: Index, stages: Array, scratch: Scratch) -> None:
    for stage in stages:
        stage.own = model.own_ratio(index, stage.entity, scratch)


@kernel
def _least_owns(stages: Array, profiles: Array, least_owns: Array) -> None:
    entity = -1
    for stage in stages:
        profile = profiles[stage.entity]
        profile.own = min(profile.own, stage.own) if stage.entity == entity else stage.own
        entity = stage.entity
        least_owns[stage.high] = min(least_owns[stage.high], stage.own)
    for degree in range(len(least_owns) - 1, 0, -1):
        least_owns[degree - 1] = min(least_owns[degree - 1], least_owns[degree])
