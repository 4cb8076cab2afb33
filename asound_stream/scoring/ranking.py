"""Pairs as of now, for queries."""

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.index.jit import Array, kernel
from asound_stream.index.lists import items_of
from asound_stream.index.stints import MEASURED, Index, list_present
from asound_stream.scoring.calibration import Norms
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.model import Model
from asound_stream.scoring.outlook import Outlook, active
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import ANY, Goal, candidates
from asound_stream.scoring.verdicts import VERDICT, Judge

MOST_PAIRS = 50_000_000
CLEARLY_BETTER = 1e-5  # wider than the bounds' slack, so that a crowd of equal pairs is not walked through


def top_pairs(model: Model, index: Index, norms: Norms, by: str, top: int, least_shared: int) -> Array:
    """Verdicts on the `top` pairs by "ratio" or "log_odds", and on some lesser ones, in no order."""
    outlook = Outlook.now(index).under(norms)
    judge = Judge(model, index, norms, outlook.owns)

    def search(entities: Array, scratch: Scratch) -> Array:
        best, goal = np.empty(0, VERDICT), Goal(ANY)
        while len(entities):
            pairs, entities = candidates(
                model, outlook, Eligible.all(), entities, goal, max(top, 256), scratch
            )
            verdicts = judge(pairs, 0, scratch).verdicts
            best = np.concatenate([best, verdicts[verdicts["shared"] >= least_shared]])
            best = best[np.argsort(-best[by], kind="stable")[:top]]
            if len(best) == top:
                bar = best[by][-1] + CLEARLY_BETTER * min(abs(best[by][-1]), 1)
                goal = Goal(bar) if by == "ratio" else Goal.of(bar, outlook)
        return best

    return np.concatenate(spread(index, active(index), search))


def every_pair(index: Index) -> Array:
    entities = active(index)
    count = len(entities) * (len(entities) - 1) // 2
    if count > MOST_PAIRS:
        raise BadInput(f"there are {count:,} pairs, over the limit of {MOST_PAIRS:,}; ask for the top ones")
    return entities[np.column_stack(np.triu_indices(len(entities), 1))]


def pairs_of(index: Index, entity: int, *, strangers: bool) -> Array:
    """An entity with each that it shares something with or, with `strangers`, with every other."""
    wanted = (
        index.degrees > 0 if strangers or index.layout == MEASURED else np.zeros(len(index.degrees), bool)
    )
    _mark_partners(index, entity, wanted, Scratch.of(index))
    wanted[entity] = False
    partners = np.flatnonzero(wanted)
    return np.column_stack([np.full(len(partners), entity), partners])


@kernel
def _mark_partners(index: Index, entity: int, marks: Array, scratch: Scratch) -> None:
    for stint in items_of(index.histories, entity):
        for partner in scratch.present[: list_present(index, stint, scratch.present)]:
            marks[partner] = True
