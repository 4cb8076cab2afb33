"""Each sampled entity's closest partner, from which the calibration learns what chance does."""

import math

import numpy as np

from asound_stream.index.crowds import recount
from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.population import Population
from asound_stream.index.stints import Index, degree_of
from asound_stream.scoring.calibration import Calibration, attainable, calibrate, choose_sample, closeness_of
from asound_stream.scoring.model import LAST, Model, Probe
from asound_stream.scoring.scratch import Scratch, spread
from asound_stream.scoring.verdicts import VERDICT, own_of

STEPS = 1000  # closeness is read to a thousandth, so that a crowd of equals needs few exact scores
ANY_EVIDENCE = 1e-9


def calibration_of(model: Model, population: Population, owns: Array) -> Calibration:
    index, digests = population.index, population.entities.digests
    sample = choose_sample(index.degrees, digests)
    partners, closeness = best_matches(model, index, owns, digests, sample)
    return calibrate(sample, partners, index.degrees[sample], closeness)


def best_matches(
    model: Model, index: Index, owns: Array, digests: Array, sample: Array
) -> tuple[Array, Array]:
    """The partners, with an entity itself if it has none, and their closeness."""
    partners, steps = sample.copy(), np.zeros(len(sample))

    def search(some: slice, scratch: Scratch) -> None:
        _best_matches(model, index, owns, digests, partners[some], steps[some], np.zeros(1, VERDICT), scratch)

    spread(index, len(sample), search)
    return partners, steps / STEPS


@kernel
def _best_matches(
    model: Model, index: Index, owns: Array, digests: Array, partners: Array, steps: Array,
    verdicts: Array, scratch: Scratch,
) -> None:  # fmt: skip
    for place in range(len(partners)):
        verdicts[0].a = partners[place]
        partners[place], steps[place] = _best_match(model, index, owns, digests, verdicts[0], scratch)


@step
def _best_match(
    model: Model, index: Index, owns: Array, digests: Array, verdict: Record, scratch: Scratch
) -> tuple[int, int]:
    """The closest partner of `verdict.a`, of equals the lowest digest, and their closeness in steps."""
    a, degree = verdict.a, wide(degree_of(index, verdict.a))
    recount(index, a)
    own_a, probe = own_of(model, index, a, owns, scratch), Probe(a, degree, wide(0), ANY_EVIDENCE, LAST)
    champion, record, record_share = a, 0, 0.0
    for lead in scratch.leads[: model.scan_partners(index, probe, scratch)]:
        b = wide(lead.partner)
        theirs = wide(degree_of(index, b))
        ceiling = model.quick_ceiling(index, wide(lead.shared), lead.heft, min(degree, theirs))
        if ceiling <= 0 or ceiling < record_share * attainable(own_a, max(owns[b], 0.0)):
            continue
        own_b = own_of(model, index, b, owns, scratch)
        needed = record if record and digests[b] < digests[champion] else record + 1
        if closeness_of(model.pair_ceiling(index, probe, lead, theirs), own_a, own_b) * STEPS < needed:
            continue
        verdict.b = b
        model.fit_pair(index, verdict, record_share * attainable(own_a, own_b), scratch)
        steps = int(closeness_of(verdict.ratio, own_a, own_b) * STEPS)
        if steps >= needed:
            champion, record, record_share = b, steps, 1 - math.exp(-steps / STEPS) - ANY_EVIDENCE
    return champion, record
