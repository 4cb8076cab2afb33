"""The checks that every scorer must pass."""

import math
from functools import cache

import numpy as np
import pytest

from asound_stream import BadSetting, Detector
from asound_stream.alerts import alert_order
from asound_stream.scorers import SCORERS
from asound_stream.scoring import ranking
from tests.logs import learn_in_batches, log_for

ALERTING = [name for name, scorer in SCORERS.items() if scorer.alerts]


@cache
def run(scorer):
    detector, events = Detector(scorer=scorer), log_for(scorer, 1)
    return detector, events, detector.learn_many(events), detector.checkpoint()


def scores_of(pairs):
    return {(pair.a, pair.b): pair.score for pair in pairs}


@pytest.mark.parametrize("scorer", SCORERS)
def test_every_pair_comes_once_in_order_with_a_finite_score(scorer):
    detector = run(scorer)[0]
    pairs = detector.pairs(None)
    assert len(scores_of(pairs)) == len(pairs) == math.comb(detector.entity_count, 2)
    assert all(pair.a < pair.b and math.isfinite(pair.score) for pair in pairs)
    assert pairs == sorted(pairs, key=lambda pair: (-pair.score, pair.a, pair.b))
    assert {pair.posterior is not None for pair in pairs} == {scorer in ALERTING}


@pytest.mark.parametrize("scorer", SCORERS)
def test_the_top_pairs_head_the_full_ranking(scorer):
    detector = run(scorer)[0]
    least = 3 if SCORERS[scorer].input == "dated stints" else 1
    ranked = [pair.score for pair in detector.pairs(None) if pair.shared >= least]
    for top in (1, 10, 700):
        assert [pair.score for pair in detector.pairs(top)] == pytest.approx(ranked[:top], abs=1e-4)


@pytest.mark.parametrize("scorer", SCORERS)
def test_a_pair_scores_the_same_from_either_side(scorer):
    detector = run(scorer)[0]
    every = scores_of(detector.pairs(None))
    for entity in ("e3", "e20"):
        theirs = {pair: score for pair, score in every.items() if entity in pair}
        assert scores_of(detector.pairs(None, of=entity)) == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("scorer", SCORERS)
def test_an_explanations_parts_add_up_to_the_score(scorer):
    detector = run(scorer)[0]
    pairs = detector.pairs(None)
    for pair in pairs[:20] + pairs[:: len(pairs) // 30]:
        explanation = detector.explain(pair.b, pair.a)
        assert (explanation.score, explanation.posterior) == pytest.approx((pair.score, pair.posterior))
        assert math.fsum(part.adds for part in explanation.parts) == pytest.approx(pair.score, abs=1e-6)
        assert sum(part.part == "shared" for part in explanation.parts) == pair.shared


@pytest.mark.parametrize("scorer", sorted(SCORERS.keys() - ALERTING))
def test_a_scorer_that_only_ranks_never_alerts(scorer):
    detector, _, alerts, closing = run(scorer)
    assert alerts + closing == []
    with pytest.raises(BadSetting, match="only rank"):
        detector.rings()
    assert sum(ring.pairs for ring in detector.rings(top=5)) == 5


@pytest.mark.parametrize("scorer", ALERTING)
def test_batches_and_queries_change_no_alert(scorer):
    _, events, alerts, closing = run(scorer)
    assert alerts
    detector, half = Detector(scorer=scorer), len(events) // 2
    found = learn_in_batches(detector, events[:half], seed=2)
    best = detector.pairs(5)[0]
    detector.explain(best.a, best.b)
    assert found + learn_in_batches(detector, events[half:], seed=3) == alerts
    assert detector.checkpoint() == closing


@pytest.mark.parametrize("scorer", ALERTING)
def test_restarts_change_no_alert(scorer):
    whole, events, alerts, _ = run(scorer)
    detector, found, stints, pairs = Detector(scorer=scorer, record=True), [], [], {}
    for first in range(0, len(events), 170):
        found += detector.learn_many(events[first : first + 170])
        changes = detector.take_changes()
        stints += changes.stints
        pairs |= {(pair.a, pair.b): pair for pair in changes.pairs}
        pairs = {names: pair for names, pair in pairs.items() if names not in changes.resolved}
        detector = Detector.restore(detector.settings, changes.progress, stints, pairs.values(), record=True)
    assert found == alerts
    detector.checkpoint()
    assert (detector.progress, detector.firing_pairs()) == (whole.progress, whole.firing_pairs())


@pytest.mark.parametrize("scorer", ALERTING)
def test_shards_together_raise_one_detectors_alerts(scorer):
    _, events, alerts, _ = run(scorer)
    parts = [Detector(scorer=scorer, shard=(k, 2)).learn_many(events) for k in range(2)]
    assert sorted(parts[0] + parts[1], key=alert_order) == alerts


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("scorer", ALERTING)
def test_pruning_misses_no_pair(scorer, seed):
    """After each event, score its entity with every other, and at each checkpoint score all pairs."""
    detector, fired = Detector(scorer=scorer, threshold=0.6), 0
    for event in log_for(scorer, seed):
        applied = detector.progress.applied
        fired += len(detector.learn_one(event))
        monitor, progress = detector._monitor, detector.progress
        index, entity = monitor.population.index, monitor.population.find(event["entity"])
        at_checkpoint = progress.checkpointed == progress.sequence
        if progress.applied == applied and not at_checkpoint:
            continue
        pairs = (
            ranking.every_pair(index) if at_checkpoint else ranking.pairs_of(index, entity, strangers=True)
        )
        verdicts, items = monitor.judge()(pairs, 0 if at_checkpoint else int(index.degrees[entity]))
        for at in np.flatnonzero(verdicts["log_odds"] >= monitor.bar):
            shared = items[at, : verdicts["shared"][at]]
            touched = at_checkpoint or "features" in event or progress.sequence in shared["sequence"]
            assert monitor.firing.holds(*pairs[at]) or not touched
    assert fired
