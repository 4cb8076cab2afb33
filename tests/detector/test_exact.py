"""Pruning changes nothing: the detector raises the slow reference's alerts, on the same events."""

from itertools import combinations

import pytest

from asound_stream import Detector, worlds
from asound_stream.alerts import alert_order
from asound_stream.index import threads
from asound_stream.scoring import foresight
from tests.logs import learn_in_batches, small_log
from tests.reference import Reference

ORDERS = ["time", "late", "entity", "newest", "random"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("window", [None, 30])
def test_alerts_are_the_references(window, order, seed):
    seed = 3 * ORDERS.index(order) + seed
    events, threshold = small_log(seed, order=order, links=seed % 3 == 2), [0.95, 0.6, 0.99][seed % 3]
    reference, detector = Reference(window, threshold), Detector(window=window, threshold=threshold)
    for event in events:
        reference.learn(event)
    reference.checkpoint()
    alerts = detector.learn_many([*events, {"checkpoint": True}])

    expected = sorted(reference.alerts)
    assert expected
    assert [(each.sequence, each.a, each.b, each.state) for each in alerts] == [each[:4] for each in expected]
    assert [each.log_odds for each in alerts] == pytest.approx([each[4] for each in expected], abs=1e-4)
    assert {(pair.a, pair.b) for pair in detector.firing_pairs()} == reference.firing
    assert (detector.progress.repeated, detector.stint_count) == (reference.repeated, reference.stints)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("window", [None, 8, 30])
def test_batches_threads_and_looking_ahead_change_nothing(window, order, monkeypatch):
    events = small_log(ORDERS.index(order) + (window or 0), size=12_000, order=order)
    whole = Detector(window=window).learn_many(events)
    assert whole
    monkeypatch.setattr(threads, "WORTH_THREADS", 0)
    monkeypatch.setattr(threads, "THREADS", 3)
    assert learn_in_batches(Detector(window=window), events, seed=1) == whole
    monkeypatch.setattr(foresight, "worth_looking_ahead", lambda *_: False)
    assert Detector(window=window).learn_many(events) == whole


@pytest.mark.parametrize("window", [None, 30])
def test_one_by_one_equals_all_at_once(window):
    events, detector = small_log(4, order="late", links=True), Detector(window=window)
    alerts = [alert for event in events for alert in detector.learn_one(event)]
    assert alerts
    assert alerts == Detector(window=window).learn_many(events)


@pytest.mark.parametrize("shards", [2, 3])
def test_shards_together_raise_one_detectors_alerts(shards):
    events = small_log(5, size=4000)
    parts = [Detector(window=30, shard=(k, shards)).learn_many(events) for k in range(shards)]
    assert all(parts)
    together = sorted((alert for part in parts for alert in part), key=alert_order)
    assert together == Detector(window=30).learn_many(events)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("window", [None, 30])
def test_queries_rank_as_the_reference_scores(window, seed):
    events, reference, detector = small_log(seed, size=700), Reference(window), Detector(window=window)
    for event in events:
        reference.learn(event)
    detector.learn_many(events)
    scores = {pair: reference.log_odds(*pair) for pair in combinations(sorted(reference.histories), 2)}
    sharing = {pair: score for pair, score in scores.items() if any(reference.matches(*pair))}

    assert {(pair.a, pair.b): pair.score for pair in detector.pairs(None)} == pytest.approx(scores, abs=1e-4)
    for top in (1, 25, 300, 100_000):
        best = sorted(sharing.values(), reverse=True)[:top]
        assert [pair.score for pair in detector.pairs(top)] == pytest.approx(best, abs=1e-4)
    assert {(pair.a, pair.b) for pair in detector.pairs(1000, of="e0")} == {
        pair for pair in sharing if "e0" in pair
    }


@pytest.mark.parametrize("scorer", ["career", "prob"])
def test_looking_ahead_changes_nothing_for_careers(scorer, monkeypatch):
    events = worlds.careers(12_000, 3)[0]
    busiest = events["entity"].value_counts().sort("descending", by="counts").field("values")[:40]

    def run():
        detector = Detector(scorer=scorer, threshold=0.6)
        alerts = detector.learn_events(events[:8_000])
        alerts += detector.learn_many([{"forget": name} for name in busiest.to_pylist()])
        return alerts + detector.finish(events[8_000:])

    ahead = run()
    assert ahead
    monkeypatch.setattr(foresight, "worth_looking_ahead", lambda *_: False)
    assert run() == ahead


@pytest.mark.parametrize("order", ["time", "entity"])
@pytest.mark.parametrize("window", [None, "60s"])
def test_finishing_is_learning_and_then_a_checkpoint(window, order, monkeypatch):
    events = worlds.social(25_000, 2)[0].sort_by(order)
    alerts = Detector(window=window, threshold=0.5).finish(events)
    assert len(alerts) > 10
    monkeypatch.setattr(foresight, "worth_looking_ahead", lambda *_: False)
    detector = Detector(window=window, threshold=0.5)
    assert sorted(detector.learn_events(events) + detector.checkpoint(), key=alert_order) == alerts


def test_a_path_that_becomes_usual_later_in_the_batch_still_alerts_at_first():
    def job(name, office, start, end):
        return {"entity": name, "affiliation": f"o{office}", "start": f"{start}-01-01", "end": f"{end}-12-01"}

    def path(name, year):
        return [job(name, office, year + office, year + office) for office in range(5)]

    detector = Detector()
    detector.finish(worlds.careers(6_000, 3)[0])
    detector.learn_many([job(f"stayer-{k}", k % 5, 1890, 1909) for k in range(500)])
    detector.checkpoint()
    later = [each for k in range(60) for each in path(f"follower-{k}", 1910 + k)]
    alerts = detector.learn_many([*path("ann", 1900), *path("bo", 1900), *later, {"checkpoint": True}])
    assert [each.state for each in alerts if each.a == "ann"] == ["firing"]
