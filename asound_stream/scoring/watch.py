"""Looking ahead: which pairs could fire during a large batch. It saves time, and changes no result."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array
from asound_stream.index.stints import Index
from asound_stream.scoring.calibration import Norms
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.model import Family
from asound_stream.scoring.outlook import Outlook, active
from asound_stream.scoring.scratch import spread
from asound_stream.scoring.search import Goal, candidates


class Watch(NamedTuple):
    """An event of a `covered` entity need only rescore `partners[offsets[entity] : offsets[entity + 1]]`."""

    covered: Array
    offsets: Array
    partners: Array


NOBODY = Watch(np.zeros(0, bool), np.zeros(1, np.int64), np.zeros(0, np.int32))


def worth_looking_ahead(index: Index, rows: int) -> bool:
    """Looking ahead searches the whole index once; without it, each event has a search of its own."""
    return rows >= max(32, index.stint_count // 64)


def look_ahead(family: Family, rows: Array, norms: Norms, eligible: Eligible, bar: float) -> Watch | None:
    """None if the bounds over so many rows are too loose to save anything."""
    outlook = Outlook.ahead(family, rows)
    if outlook is None:
        return None
    index, model, goal = family.population.index, family.alerter(), Goal.of(bar, outlook)
    outlook.under(norms)
    limit = 64 + min(len(rows), 4 * index.entity_count)
    parts = spread(
        index,
        active(outlook.after),
        lambda some, scratch: candidates(model, outlook, eligible, some, goal, limit, scratch),
    )
    if any(len(unsearched) for _, unsearched in parts):
        return None
    pairs = np.concatenate([pairs for pairs, _ in parts])
    entities, partners = pairs.ravel(), pairs[:, ::-1].ravel()
    offsets = np.cumsum(np.bincount(entities + 1, minlength=len(outlook.profiles) + 1))
    return Watch(outlook.profiles["wanted"].copy(), offsets, partners[np.argsort(entities)])
