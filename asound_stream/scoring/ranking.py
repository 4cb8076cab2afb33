"""Pairs as of now, for queries."""

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.index.crowds import present, recount
from asound_stream.index.jit import Array, kernel, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import MEASURED, Index, degree_of
from asound_stream.scoring.calibration import least_ratio
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.model import ANY, LAST, Model, Probe
from asound_stream.scoring.outlook import Outlook, active
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import Goal, candidates
from asound_stream.scoring.verdicts import VERDICT, Judge

SHARES = 2  # fixed, because which of many equal pairs are found depends on it
FIRST_RUN = 1_024  # entities
PAIRS_AT_ONCE = 65_536
MOST_PAIRS = 50_000_000
CLEARLY_BETTER = 1e-5  # wider than the bounds' slack, so that a crowd of equal pairs is not walked through


def top_pairs(judge: Judge, by: str, top: int, least_shared: int) -> Array:
    """Verdicts on the `top` pairs by "ratio" or "log_odds", and on some lesser ones, in no order."""
    outlook = Outlook.now(judge.model, judge.index, least_shared)

    def search(shares: slice, scratch: Scratch) -> Array:
        best, goal = np.empty(0, VERDICT), Goal.of(ANY, judge.norms, outlook.entities)
        stages = outlook.stages[np.isin(np.arange(len(outlook.stages)) % SHARES, range(SHARES)[shares])]
        done = 0
        while done < len(stages):
            # Runs grow, so that the floor rises early even where candidates are few.
            run = stages[done : 2 * done + FIRST_RUN]
            pairs, left = candidates(judge.model, outlook, Eligible.all(), run, goal, max(top, 256), scratch)
            done += len(run) - len(left)
            for some in np.array_split(pairs, 1 + len(pairs) // PAIRS_AT_ONCE):
                verdicts = judge.reaching(some, goal.floor, scratch)
                best = np.concatenate([best, verdicts[verdicts["shared"] >= least_shared]])
                best = best[np.argsort(-best[by], kind="stable")[:top]]
            if len(best) == top:
                bar = best[by][-1] + CLEARLY_BETTER * min(abs(best[by][-1]), 1)
                floor = bar if by == "ratio" else least_ratio(bar, outlook.entities)
                goal = goal._replace(floor=floor, bar=ANY if by == "ratio" else bar)
        return best

    return np.concatenate(spread(judge.index, SHARES, search))


def top_pairs_of(judge: Judge, entity: int, top: int, least_shared: int) -> Array:
    """Verdicts on an entity's `top` pairs by log odds, and on some lesser ones, in no order.

    Safe because partners are judged from the highest ceiling down, until none can reach the last of the top.
    """
    index, scratch = judge.index, Scratch.of(judge.index)
    ceilings = np.empty(len(index.degrees))
    ceilings = ceilings[: _bound_partners(judge.model, index, entity, ceilings, scratch)]
    order = np.argsort(-ceilings)
    partners, ceilings = scratch.leads["partner"][order], ceilings[order]
    found, done, floor = np.empty(0, VERDICT), 0, ANY
    while done < len(partners) and ceilings[done] >= floor:
        some = partners[done : done + max(top, done // 2)]
        verdicts = judge.reaching(np.column_stack([np.full(len(some), entity), some]), floor, scratch)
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
    if index.layout != MEASURED:
        _mark_partners(index, entity, wanted, Scratch.of(index))
    wanted[entity] = False
    partners = np.flatnonzero(wanted)
    return np.column_stack([np.full(len(partners), entity), partners])


@kernel
def _bound_partners(model: Model, index: Index, entity: int, ceilings: Array, scratch: Scratch) -> int:
    """List the entity's partners in `scratch.leads`, each with a ceiling on the pair's ratio."""
    recount(index, entity)
    probe = Probe(entity, wide(degree_of(index, entity)), wide(0), ANY, LAST)
    count = model.scan_partners(index, probe, scratch)
    for i in range(count):
        lead = scratch.leads[i]
        ceilings[i] = model.pair_ceiling(index, probe, lead, wide(degree_of(index, lead.partner)))
    return count


@kernel
def _mark_partners(index: Index, entity: int, marks: Array, scratch: Scratch) -> None:
    for stint in items_of(index.histories, entity):
        for partner in present(index, stint, wide(stint.place), scratch.present):
            marks[partner] = True
