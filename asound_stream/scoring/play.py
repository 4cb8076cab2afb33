"""The event loop: apply an event, then rescore the pairs that it touches and that could fire."""

import math
from typing import NamedTuple

from asound_stream.index.editing import apply
from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.stints import (
    DATED,
    MEASURED,
    SIGHTED,
    Index,
    count_present,
    crowd_of,
    degree_of,
    is_at,
    list_present,
    seek,
)
from asound_stream.scoring.calibration import Norms, least_ratio
from asound_stream.scoring.firing import Eligible, is_eligible, mark
from asound_stream.scoring.model import Model
from asound_stream.scoring.scan import take_lead
from asound_stream.scoring.scratch import Scratch
from asound_stream.scoring.verdicts import Findings, conclude, itemise
from asound_stream.scoring.watch import Watch

HEADROOM = 64  # findings kept free beyond an event's crowd, which a record of features does not have


class Rules(NamedTuple):
    norms: Norms
    eligible: Eligible
    bar: float  # the log odds at which a pair fires


@kernel
def play(
    model: Model, index: Index, rows: Array, rules: Rules, watch: Watch, findings: Findings, scratch: Scratch
) -> tuple[int, int, int]:
    """Stops early if `findings` might overflow. Returns counts of rows played, repeats and findings."""
    done = repeats = found = 0
    while done < len(rows):
        row = rows[done]
        if found + index.members.heads[row.affiliation].length + HEADROOM >= len(findings.verdicts):
            break
        done, changed = apply(index, rows, done)
        if not changed:
            repeats += 1
            continue
        entity, floor = wide(row.entity), least_ratio(rules.bar, index.totals[0].entities)
        if entity < len(watch.covered) and watch.covered[entity]:
            partners = watch.partners[watch.offsets[entity] : watch.offsets[entity + 1]]
        else:
            partners = scratch.present[: _suspects(model, index, row, floor, scratch)]
        found = _rescore(model, index, row, partners, floor, rules, findings, found, scratch)
    return done, repeats, found


@step
def _suspects(model: Model, index: Index, row: Record, floor: float, scratch: Scratch) -> int:
    """Write to `scratch.present` the event's whole crowd or, if cheaper, those who may reach `floor`."""
    entity = wide(row.entity)
    degree = wide(degree_of(index, entity))
    if model.quick_ceiling(index, float(degree), math.inf, wide(0)) < floor:
        return 0
    if index.layout == SIGHTED and count_present(index, row) <= 1 + degree // 4:
        return list_present(index, row, scratch.present)
    for stint in items_of(index.histories, entity):
        stint.crowd = crowd_of(index, stint)
    suspects = 0
    for b in scratch.partners[: model.scan_partners(index, entity, degree, wide(0), floor, scratch)]:
        lead = take_lead(scratch, entity, b, degree, degree_of(index, wide(b)))
        scratch.present[suspects] = b
        suspects += _touches(index, row, lead.b) and model.pair_ceiling(index, lead, scratch) >= floor
    return suspects


@step
def _touches(index: Index, row: Record, other: int) -> bool:
    position = seek(index, other, row.affiliation, row.start)
    return index.layout == MEASURED or is_at(index, other, position, row.affiliation, row.last)


@step
def _rescore(
    model: Model, index: Index, row: Record, partners: Array, floor: float, rules: Rules,
    findings: Findings, found: int, scratch: Scratch,
) -> int:  # fmt: skip
    a, own = wide(row.entity), -1.0
    for partner in partners:
        b, verdict = wide(partner), findings.verdicts[found]
        if a == b or not is_eligible(rules.eligible, a, b) or not _touches(index, row, b):
            continue
        verdict.a, verdict.b, verdict.sequence = a, b, row.last_sequence
        verdict.time = row.start if index.layout == DATED else row.last
        model.fit_pair(index, verdict, scratch)
        if verdict.ratio < floor:
            continue
        itemise(index, verdict, scratch.matches, findings.items[found])
        own = model.own_ratio(index, a, scratch) if own < 0 else own
        conclude(index, rules.norms, verdict, own, model.own_ratio(index, b, scratch))
        if verdict.log_odds >= rules.bar:
            mark(rules.eligible.firing, a, b)
            found += 1
    return found
