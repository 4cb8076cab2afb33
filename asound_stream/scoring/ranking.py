"""Pairs as of now, for queries."""

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.index.jit import Array, kernel, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import MEASURED, Index, crowd_of, degree_of, list_present
from asound_stream.scoring.calibration import Norms, least_ratio
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.model import Model
from asound_stream.scoring.outlook import Outlook, active
from asound_stream.scoring.scan import take_lead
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


def top_pairs_of(judge: Judge, entity: int, top: int, least_shared: int) -> Array:
    """Verdicts on an entity's `top` pairs by log odds, and on some lesser ones, in no order.

    Safe because partners are judged from the highest ceiling down, until none can reach the last of the top.
    """
    index, scratch = judge.index, Scratch.of(judge.index)
    ceilings = np.empty(len(index.degrees))
    ceilings = ceilings[: _bound_partners(judge.model, index, entity, ceilings, scratch)]
    order = np.argsort(-ceilings)
    partners, ceilings = scratch.partners[order], ceilings[order]
    found, done, floor = np.empty(0, VERDICT), 0, ANY
    while done < len(partners) and ceilings[done] >= floor:
        some = partners[done : done + max(top, done // 2)]
        verdicts = judge(np.column_stack([np.full(len(some), entity), some]), 0, scratch).verdicts
        found, done = np.concatenate([found, verdicts[verdicts["shared"] >= least_shared]]), done + len(some)
        if len(found) >= top:
            floor = least_ratio(np.sort(found["log_odds"])[-top], index.entity_count) - CLEARLY_BETTER
    return found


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
def _bound_partners(model: Model, index: Index, entity: int, ceilings: Array, scratch: Scratch) -> int:
    """List the entity's partners in `scratch.partners`, each with a ceiling on the pair's ratio."""
    for stint in items_of(index.histories, entity):
        stint.crowd = crowd_of(index, stint)  # the scan goes by these
    degree = wide(degree_of(index, entity))
    count = model.scan_partners(index, entity, degree, wide(0), ANY, scratch)
    for i in range(count):
        partner = scratch.partners[i]
        lead = take_lead(scratch, entity, partner, degree, degree_of(index, partner))
        ceilings[i] = model.pair_ceiling(index, lead, scratch)
    return count


@kernel
def _mark_partners(index: Index, entity: int, marks: Array, scratch: Scratch) -> None:
    for stint in items_of(index.histories, entity):
        for partner in scratch.present[: list_present(index, stint, scratch.present)]:
            marks[partner] = True
