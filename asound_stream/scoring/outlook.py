"""What is known of each entity over a span of events: exact figures for an instant, and bounds for longer."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.editing import apply_all
from asound_stream.index.jit import Array, kernel
from asound_stream.index.lists import items_of
from asound_stream.index.memory import zeros
from asound_stream.index.stints import Index, crowd_of
from asound_stream.scoring.calibration import Norms, norm_at
from asound_stream.scoring.model import Family
from asound_stream.scoring.scratch import spread
from asound_stream.scoring.verdicts import unknown_owns

# `low` and `high` bracket the degree; `location` and `scale` are the least that they can be.
PROFILE = np.dtype(
    [("low", "i4"), ("high", "i4"), ("location", "f8"), ("scale", "f8"), ("wanted", "?")], align=True
)


class Outlook(NamedTuple):
    after: Index  # a stint's `crowd` is the least that it has while shared, or 1 if it never is
    profiles: Array
    owns: Array  # the least that each can be
    entities: int  # before

    @classmethod
    def now(cls, index: Index) -> "Outlook":
        count_crowds(index)
        profiles = _profiles(index, index)
        profiles["wanted"] = True
        return cls(index, profiles, unknown_owns(index), max(index.entity_count, 1))

    @classmethod
    def ahead(cls, family: Family, rows: Array) -> "Outlook | None":
        """Rehearse `rows` on a copy of the index. None if they bridge stints, which breaks the bounds.

        Otherwise degrees, crowds and totals only grow, so each stays between its value before and after.
        """
        index = family.population.index
        count_crowds(index)
        after = index.copy()
        apply_all(after, rows)
        if after.totals["merges"][0] != index.totals["merges"][0]:
            return None
        owns = family.bracket(after, rows["first_sequence"][0] - 1, index.stint_count)
        profiles = _profiles(index, after)
        # The bounds say little about an entity that more than doubles, so it is scanned event by event.
        profiles["wanted"][rows["entity"]] = True
        profiles["wanted"] &= profiles["high"] <= 2 * profiles["low"]
        return cls(after, profiles, owns, max(index.entity_count, 1))

    def under(self, norms: Norms) -> "Outlook":
        _apply_norms(self.profiles, norms)
        return self


def active(index: Index) -> Array:
    return np.flatnonzero(index.degrees)


def count_crowds(index: Index) -> None:
    if not index.totals["counted"][0]:
        spread(index, active(index), lambda some, _: _count(index, some))
        index.totals["counted"], index.stirred[:] = True, 0


def _profiles(before: Index, after: Index) -> Array:
    profiles = zeros(len(after.degrees), PROFILE)
    profiles["low"], profiles["high"] = before.degrees, after.degrees
    return profiles


@kernel
def _count(index: Index, entities: Array) -> None:
    for entity in entities:
        for stint in items_of(index.histories, entity):
            stint.crowd = crowd_of(index, stint)


@kernel
def _apply_norms(profiles: Array, norms: Norms) -> None:
    for profile in profiles:
        profile.location, profile.scale = norm_at(norms, profile.high)
        for degree in range(profile.low, min(profile.high, len(norms.scales))):
            profile.location = min(profile.location, norms.locations[degree])
            profile.scale = min(profile.scale, norms.scales[degree])
