"""The event loop: apply an event, then rescore the pairs that it touches and that could fire."""

import math
from typing import NamedTuple

from asound_stream.index.crowds import LATEST, count_present, present, recount
from asound_stream.index.editing import AHEAD, apply
from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.machine import prefetch
from asound_stream.index.stints import DATED, MEASURED, SIGHTED, Index, degree_of, is_at, seek, size_of
from asound_stream.scoring.calibration import Norms, least_ratio
from asound_stream.scoring.firing import Eligible, is_eligible, mark
from asound_stream.scoring.model import LAST, Model, Probe
from asound_stream.scoring.scratch import Scratch
from asound_stream.scoring.verdicts import Findings, conclude, itemise
from asound_stream.scoring.watch import Watch, bit_of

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
        crowd = 0 if index.layout == MEASURED else size_of(index, row.affiliation)
        if found + crowd + HEADROOM >= len(findings.verdicts):
            break
        done, changed = apply(index, rows, done)
        if not changed:
            repeats += 1
            continue
        suspects = _watched(watch, row, rows[min(done + AHEAD, len(rows) - 1)], scratch)
        if suspects or not len(watch.offsets):
            floor = least_ratio(rules.bar, index.totals[0].entities)
            partners = scratch.present[: suspects or _suspects(model, index, row, floor, scratch)]
            found = _rescore(model, index, row, partners, floor, rules, findings, found, scratch)
    return done, repeats, found


@step
def _watched(watch: Watch, row: Record, soon: Record, scratch: Scratch) -> int:
    """Write to `scratch.present` the watched partners whom the event may touch."""
    count = 0
    if len(watch.offsets):
        prefetch(watch.offsets, soon.entity)
        for each in watch.watched[watch.offsets[row.entity] : watch.offsets[row.entity + 1]]:
            scratch.present[count] = each.partner
            count += (each.meetings & bit_of(row.affiliation)) != 0
    return count


@step
def _suspects(model: Model, index: Index, row: Record, floor: float, scratch: Scratch) -> int:
    """Write to `scratch.present` the event's whole crowd or, if cheaper, those who may reach `floor`."""
    entity = wide(row.entity)
    degree, suspects = wide(degree_of(index, entity)), 0
    if model.quick_ceiling(index, degree, math.inf, wide(0)) < floor:
        return 0
    if index.layout == SIGHTED and count_present(index, row, wide(LATEST)) <= 1 + degree // 4:
        for other in present(index, row, wide(LATEST), scratch.present):
            scratch.present[suspects] = other
            suspects += 1
        return suspects
    recount(index, entity)
    probe = Probe(entity, degree, wide(0), floor, LAST)
    for lead in scratch.leads[: model.scan_partners(index, probe, scratch)]:
        other = wide(lead.partner)
        scratch.present[suspects] = other
        suspects += model.pair_ceiling(index, probe, lead, wide(degree_of(index, other))) >= floor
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
        model.fit_pair(index, verdict, floor, scratch)
        if verdict.ratio < floor:
            continue
        itemise(index, verdict, scratch.matches, findings.items[found])
        own = model.own_ratio(index, a, scratch) if own < 0 else own
        conclude(index, rules.norms, verdict, own, model.own_ratio(index, b, scratch))
        if verdict.log_odds >= rules.bar:
            mark(rules.eligible.firing, a, b)
            found += 1
    return found
