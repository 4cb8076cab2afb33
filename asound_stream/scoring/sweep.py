"""At a checkpoint: the pairs that have risen over the threshold without being touched."""

import numpy as np

from asound_stream.index.jit import Array
from asound_stream.scoring.calibration import least_ratio
from asound_stream.scoring.firing import Eligible
from asound_stream.scoring.outlook import Outlook
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.search import Goal, all_candidates
from asound_stream.scoring.verdicts import Judge, pairs_in

NO_PAIRS = np.empty((0, 2), np.int64)


def risen_anywhere(judge: Judge, bar: float, eligible: Eligible, least_degree: int) -> Array:
    outlook = Outlook.now(judge.model, judge.index, least_degree)
    goal = Goal.of(bar, judge.norms, outlook.entities)

    def search(some: slice, scratch: Scratch) -> Array:
        batches = all_candidates(judge.model, outlook, eligible, outlook.stages[some], goal, scratch)
        return np.concatenate([NO_PAIRS, *(_over(judge, bar, pairs, scratch) for pairs in batches)])

    return np.concatenate(spread(judge.index, len(outlook.stages), search))


def risen_among(judge: Judge, bar: float, pairs: Array) -> Array:
    parts = spread(judge.index, len(pairs), lambda some, scratch: _over(judge, bar, pairs[some], scratch))
    return np.concatenate(parts)


def _over(judge: Judge, bar: float, pairs: Array, scratch: Scratch) -> Array:
    verdicts = judge.reaching(pairs, least_ratio(bar, max(judge.index.entity_count, 1)), scratch)
    return pairs_in(verdicts[verdicts["log_odds"] >= bar])
