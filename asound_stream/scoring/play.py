"""The event loop: apply a row, then rescore the pairs that it touches and that could fire."""

from typing import NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step
from asound_stream.index.lists import items_of
from asound_stream.index.stints import (
    Index,
    add,
    count_present,
    crowd_of,
    degree_of,
    is_at,
    list_present,
    seek,
)
from asound_stream.scoring.bounds import ceiling
from asound_stream.scoring.calibration import Norms, least_ratio
from asound_stream.scoring.firing import Eligible, is_eligible, mark
from asound_stream.scoring.lockstep import own_ratio, pair_ratio
from asound_stream.scoring.scan import scan, take_tally
from asound_stream.scoring.scratch import Scratch
from asound_stream.scoring.verdicts import Findings, conclude, itemise
from asound_stream.scoring.watch import Watch


class Rules(NamedTuple):
    norms: Norms
    eligible: Eligible
    bar: float  # the log odds at which a pair fires


@kernel
def play(
    index: Index, rows: Array, rules: Rules, watch: Watch, findings: Findings, scratch: Scratch
) -> tuple[int, int, int]:
    """Stop early if `findings` might overflow. Returns how many rows were played, repeated and findings made."""
    repeated = found = 0
    for done in range(len(rows)):
        row = rows[done]
        if found + index.members.heads[row.affiliation].length >= len(findings.verdicts):
            return done, repeated, found
        if not add(index, row):
            repeated += 1
            continue
        entity, floor = np.int64(row.entity), least_ratio(rules.bar, index.totals[0].entities)
        if entity < len(watch.covered) and watch.covered[entity]:
            partners = watch.partners[watch.offsets[entity] : watch.offsets[entity + 1]]
        else:
            partners = scratch.present[: _suspects(index, row, floor, scratch)]
        found = _rescore(index, row, partners, floor, rules, findings, found, scratch.matches)
    return len(rows), repeated, found


@step
def _suspects(index: Index, row: Record, floor: float, scratch: Scratch) -> int:
    """Write to `scratch.present` the event's whole crowd or, if cheaper, all whose ratio may reach `floor`."""
    entity = np.int64(row.entity)
    degree, history = degree_of(index, entity), items_of(index.histories, entity)
    if count_present(index, row) <= 1 + degree // 4:
        return list_present(index, row, scratch.present)
    for stint in history:
        stint.crowd = crowd_of(index, stint)
    suspects = 0
    for partner in scratch.partners[: scan(index, entity, degree, np.int64(0), floor, scratch)]:
        count, heft = take_tally(scratch, np.int64(partner))
        theirs = degree_of(index, np.int64(partner))
        scratch.present[suspects] = partner
        suspects += ceiling(count, heft, min(degree, theirs), degree / max(degree, theirs)) >= floor
    return suspects


@step
def _rescore(
    index: Index, row: Record, partners: Array, floor: float, rules: Rules,
    findings: Findings, found: int, matches: Array,
) -> int:  # fmt: skip
    a, own = np.int64(row.entity), -1.0
    for partner in partners:
        b, verdict = np.int64(partner), findings.verdicts[found]
        if a == b or not is_eligible(rules.eligible, a, b):
            continue
        if not is_at(index, b, seek(index, b, row.affiliation, row.start), row.affiliation, row.last):
            continue
        verdict.ratio, verdict.rate, verdict.shared = pair_ratio(index, a, b, matches)
        if verdict.ratio < floor:
            continue
        spare = matches[verdict.shared :]
        own = own_ratio(index, a, spare) if own < 0 else own
        verdict.a, verdict.b, verdict.sequence, verdict.time = a, b, row.last_sequence, row.last
        conclude(index, rules.norms, verdict, own, own_ratio(index, b, spare))
        if verdict.log_odds >= rules.bar:
            itemise(index, verdict, matches[: verdict.shared], findings.items[found])
            mark(rules.eligible.firing, a, b)
            found += 1
    return found
