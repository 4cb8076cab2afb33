"""A batch applied unscored, to see what it could bring, and then taken back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from asound_stream.index.counting import adopt_crowds, count_crowds, discard_crowds, stored_crowds
from asound_stream.index.jit import Array
from asound_stream.index.stints import Index
from asound_stream.index.undoing import Trail, take_back, try_out
from asound_stream.scoring.calibration import places_among
from asound_stream.scoring.model import LAST
from asound_stream.scoring.outlook import STAGE, Before

GROWTH, STEP = 2, 1.6  # an entity that grows by more than the first factor gets stages of the second
SMALL = 4  # degrees that need no stages of their own


class Rehearsal(NamedTuple):
    """Degrees, crowds and totals only grow during it, so each stays between its value before and after."""

    before: Before
    after: Index
    rows: Array
    first_crowds: Array | None = None  # by place in `after`'s pool: before the batch, or else on arrival
    last_crowds: Array | None = None

    def divide(self, stages: Array) -> Array:
        """Bounds say little about an entity that grows severalfold, so its stage is cut as it grows.

        The caller must count each stage's `low` and `high` again.
        """
        growing = stages[stages["high"] > GROWTH * stages["low"] + SMALL]
        bases = np.zeros(len(self.after.degrees), np.int32)
        bases[growing["entity"]] = growing["low"] + SMALL
        theirs = np.flatnonzero(bases[self.rows["entity"]])
        entities, sequences = self.rows["entity"][theirs], self.rows["first_sequence"][theirs]
        arrivals = places_among(entities) + np.array([[0], [1]])
        earlier, later = np.log1p(arrivals / bases[entities]) // np.log(STEP)
        cuts = np.flatnonzero(later > earlier)
        cuts = cuts[np.argsort(entities[cuts], kind="stable")]

        counts = 1 + np.bincount(entities[cuts], minlength=len(bases))[stages["entity"]]
        divided = np.zeros(counts.sum(), STAGE)
        divided["entity"] = np.repeat(stages["entity"], counts)
        divided["since"], divided["until"] = self.rows["first_sequence"][0] - 1, LAST
        goes_on = np.flatnonzero(np.diff(divided["entity"]) == 0)
        divided["until"][goes_on] = divided["since"][goes_on + 1] = sequences[cuts]
        return divided


@contextmanager
def rehearse(index: Index, rows: Array, *, counting: bool) -> Iterator[Rehearsal | None]:
    """None if the rows bridge or close stints. Until it ends, stints' crowds may be overwritten."""
    if counting:
        count_crowds(index)
    before, trail, first_crowds = Before.of(index), Trail.blank(index, rows), None
    try:
        if not try_out(index, rows, trail, counting):
            yield None
        elif counting:
            first_crowds = stored_crowds(index)
            count_crowds(index)
            yield Rehearsal(before, index, rows, first_crowds, stored_crowds(index))
        else:
            yield Rehearsal(before, index, rows)
    finally:
        if not counting:
            discard_crowds(index)
        elif first_crowds is not None:
            adopt_crowds(index, first_crowds)  # taking the rows back marks those that differ as stale
        take_back(index, rows, trail)
