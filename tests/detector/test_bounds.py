"""Each bound that pruning rests on, against the exact figure."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream import Detector
from asound_stream.index.stints import SIGHTED, Index
from asound_stream.models.lockstep import CHOICE_OF_RATE, COPY_RATES, Lockstep, gain
from asound_stream.scoring import tally
from asound_stream.scoring.calibration import closeness_of, least_share, log_odds, price_of_looking
from asound_stream.scoring.model import ROUNDING, Probe
from asound_stream.scoring.scratch import LEAD, Scratch
from tests.logs import small_log
from tests.reference import Reference

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
norms = st.tuples(st.floats(-0.01, 0.6), st.floats(0.01, 0.2))


@seeded
@given(st.floats(-6, 12), norms, norms, st.floats(0, 0.99), st.floats(0, 0.3), st.integers(1, 10**7))
def test_no_pair_under_the_least_share_reaches_the_bar(bar, ours, theirs, part, higher, entities):
    share = part * least_share(bar, price_of_looking(entities), ours, theirs)
    if share > 0:
        closeness = closeness_of(20 * share, 0, 0)
        surprise = sum(
            (closeness - location - higher) / (scale + higher) for location, scale in (ours, theirs)
        )
        assert log_odds(math.inf, closeness, surprise / 2, entities) < bar


@seeded
@given(
    st.lists(st.integers(2, 5000), min_size=1, max_size=12),
    st.integers(0, 40),
    st.sampled_from([0, 3, 100, 100_000]),
    st.sampled_from([1, 50, 10_000]),
)
def test_no_lockstep_ratio_is_over_its_ceiling(crowds, unshared, theirs_unshared, scale):
    ours, theirs = len(crowds) + unshared, len(crowds) + theirs_unshared
    index, stints = Index.empty(SIGHTED), scale * (ours + theirs)
    index.totals["stints"] = stints
    index = index._replace(totals=index.totals.view(np.recarray))
    heft = sum(gain(COPY_RATES[0], stints, ours, crowd) + ROUNDING for crowd in crowds)
    lead = np.rec.array([(1, len(crowds), heft)], LEAD)[0]
    reference = Reference()
    reference.stints = stints
    exact = reference.fit(crowds, *sorted((ours, theirs))) - CHOICE_OF_RATE
    assert Lockstep(False).pair_ceiling(index, Probe(0, ours, 0, 0.0), lead, theirs) >= exact - 1e-9


@pytest.mark.parametrize("window", [None, 30])
def test_tallies_that_start_again_from_zero_change_nothing(window):
    events, detector = small_log(1), Detector(window=window)
    alerts = []
    for first in range(0, len(events), 20):
        scratch = Scratch.of(detector._population.index)
        scratch.blank[0] = max(scratch.blank[0], tally.WRAP - 50 * tally.ONCE)
        alerts += detector.learn_many(events[first : first + 20])
    assert alerts
    assert alerts == Detector(window=window).learn_many(events)


def test_the_top_pairs_of_a_crowd_of_equals_take_few_scans():
    detector, size = Detector(), 5_000
    detector.learn_many([{"entity": f"e{k}", "affiliation": "viral"} for k in range(size)])
    scratch = Scratch.of(detector._population.index)
    scratch.blank[:] = scratch.tallies[:] = 0
    assert len(detector.pairs(3)) == 3
    assert 0 < scratch.blank[0] // tally.ONCE < size // 10
