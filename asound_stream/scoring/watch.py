"""The pairs that could fire during an outlook, listed so that an event finds its own at once."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, kernel, step
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, degree_of, is_at, seek
from asound_stream.index.threads import share_out
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.model import Model
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import Goal, all_candidates

# `meetings` has the `bit_of` each affiliation at which an event of the entity may touch the partner.
WATCHED = np.dtype([("partner", "i4"), ("entity", "i4"), ("meetings", "i8")])


class Watch(NamedTuple):
    """An entity's events need only rescore `watched[offsets[entity] : offsets[entity + 1]]`."""

    offsets: Array  # empty if nothing is known
    watched: Array

    @classmethod
    def of(cls, pairs: Array, after: Index, since: int) -> "Watch":
        a, b = pairs.astype(np.int64).T
        keys = np.sort(np.concatenate([a << 32 | b, b << 32 | a]))
        keys = keys[np.diff(keys, prepend=-1) != 0]
        watched = np.zeros(len(keys), WATCHED)
        watched["entity"], watched["partner"] = divmod(keys, 1 << 32)
        share_out(len(keys), len(keys), lambda some, _: _find_meetings(after, watched[some], since))
        return cls(np.cumsum(np.bincount(watched["entity"] + 1, minlength=len(after.degrees) + 1)), watched)

    def pairs(self) -> Array:
        entities, partners = self.watched["entity"], self.watched["partner"]
        return np.column_stack([entities, partners])[entities < partners]


UNWATCHED = Watch(np.zeros(0, np.int64), np.zeros(0, WATCHED))


def watch_for(model: Model, outlook: Outlook, goal: Goal, eligible: Eligible, rows: Array) -> Watch | None:
    """None if the bounds over so many rows are too loose to save anything."""
    found, limit = [np.empty((0, 2), np.int32)], 64 + 4 * len(rows)

    def is_too_loose() -> bool:
        return sum(map(len, found)) > limit

    def search(some: slice, scratch: Scratch) -> None:
        batches = all_candidates(model, outlook, eligible, outlook.stages[some], goal, scratch)
        while not is_too_loose() and (pairs := next(batches, None)) is not None:
            found.append(pairs)

    spread(outlook.after, len(outlook.stages), search)
    if is_too_loose():
        return None
    return Watch.of(np.concatenate(found), outlook.after, rows["first_sequence"][0] - 1)


@step
def bit_of(affiliation: int) -> int:
    return 1 << (affiliation & 63)


@kernel
def _find_meetings(after: Index, watched: Array, since: int) -> None:
    for each in watched:
        is_busier = degree_of(after, each.entity) > degree_of(after, each.partner)
        fewer, more = (each.partner, each.entity) if is_busier else (each.entity, each.partner)
        for stint in items_of(after.histories, fewer):
            if not is_busier and stint.last_sequence <= since:
                continue
            position = seek(after, more, stint.affiliation, stint.start)
            while is_at(after, more, position, stint.affiliation, stint.last):
                if not is_busier or items_of(after.histories, more)[position].last_sequence > since:
                    each.meetings |= bit_of(stint.affiliation)
                position += 1
