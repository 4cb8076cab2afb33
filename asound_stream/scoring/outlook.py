"""What is known of each entity over a span of events: exact figures for an instant, and bounds for longer."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, kernel
from asound_stream.index.lists import items_of
from asound_stream.index.memory import zeros
from asound_stream.index.stints import NO_TIME, Index, add_all, crowd_of
from asound_stream.scoring.calibration import Norms, norm_at
from asound_stream.scoring.lockstep import best_fit
from asound_stream.scoring.scratch import Scratch, spread

# `low` and `high` bracket the degree; `own`, `location` and `scale` are the least that they can be.
PROFILE = np.dtype(
    [("low", "i4"), ("high", "i4"), ("own", "f8"), ("location", "f8"), ("scale", "f8"), ("wanted", "?")],
    align=True,
)


class Outlook(NamedTuple):
    index: Index  # as the span ends; a stint's `crowd` is the least that it has while shared, or 1 if never
    profiles: Array
    entities: int  # as the span begins

    @classmethod
    def now(cls, index: Index) -> "Outlook":
        _count_crowds(index)
        outlook = cls._of(index, index, -(NO_TIME + 1))
        outlook.profiles["wanted"] = True
        return outlook

    @classmethod
    def ahead(cls, index: Index, rows: Array) -> "Outlook | None":
        """Rehearse `rows` on a copy of the index. None if they bridge stints, which breaks the bounds.

        Otherwise degrees, crowds and totals only grow, so each stays between its value before and after.
        """
        _count_crowds(index)
        after = index.copy()
        add_all(after, rows)
        if after.totals["merges"][0] != index.totals["merges"][0]:
            return None
        outlook = cls._of(index, after, rows["first_sequence"][0] - 1)
        profiles = outlook.profiles
        # The bounds say little about an entity that more than doubles, so it is scanned event by event.
        profiles["wanted"][rows["entity"]] = True
        profiles["wanted"] &= profiles["high"] <= 2 * profiles["low"]
        return outlook

    @classmethod
    def _of(cls, before: Index, after: Index, sequence: int) -> "Outlook":
        outlook = cls(after, zeros(len(after.degrees), PROFILE), max(before.entity_count, 1))
        stints = before.stint_count
        spread(after, active(after), lambda some, scratch: _profile(outlook, some, sequence, stints, scratch))
        return outlook

    def under(self, norms: Norms) -> "Outlook":
        _apply_norms(self.profiles, norms)
        return self


def active(index: Index) -> Array:
    return np.flatnonzero(index.degrees)


def _count_crowds(index: Index) -> None:
    if not index.totals["counted"][0]:
        spread(index, active(index), lambda some, _: _count(index, some))
        index.totals["counted"], index.stirred[:] = True, 0


@kernel
def _count(index: Index, entities: Array) -> None:
    for entity in entities:
        for stint in items_of(index.histories, entity):
            stint.crowd = crowd_of(index, stint)


@kernel
def _profile(outlook: Outlook, entities: Array, sequence: int, stints: int, scratch: Scratch) -> None:
    for entity in entities:
        profile, history = outlook.profiles[entity], items_of(outlook.index.histories, entity)
        for stint in history:
            crowd = crowd_of(outlook.index, stint)
            stint.crowd = 1 if crowd == 1 else max(stint.crowd, 2)
            if stint.first_sequence <= sequence:
                scratch.matches[profile.low].crowd = crowd
                profile.low += 1
        profile.high = len(history)
        # The first total and the last degree and crowds, with each new stint counted as a mismatch.
        profile.own = max(
            best_fit(scratch.matches[: profile.low], stints, len(history), len(history))[0], 0.0
        )


@kernel
def _apply_norms(profiles: Array, norms: Norms) -> None:
    for profile in profiles:
        profile.location, profile.scale = norm_at(norms, profile.high)
        for degree in range(profile.low, min(profile.high, len(norms.scales))):
            profile.location = min(profile.location, norms.locations[degree])
            profile.scale = min(profile.scale, norms.scales[degree])
