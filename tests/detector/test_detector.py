"""The detector as a user meets it."""

import hashlib
import math
from datetime import UTC, datetime

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from asound_stream import BadInput, BadSetting, Detector, worlds
from asound_stream.index.names import UNKNOWN
from asound_stream.settings import Settings
from tests.logs import small_log

DAY = 86_400


def seen(entity, affiliation, time=0):
    return {"entity": entity, "affiliation": affiliation, "time": time}


def bystanders(count=300, time=0):
    return [seen(f"n{k}", f"own{k}-{j}", time) for k in range(count) for j in range(3)]


def lockstep(*names, items=6, first=0, gap=1000):
    return [seen(name, f"x{k}", first + k * gap) for k in range(items) for name in names]


def firing(detector):
    return {(pair.a, pair.b) for pair in detector.firing_pairs()}


def test_an_alert_names_the_pair_the_event_and_the_evidence():
    detector = Detector(window="60s")
    (alert,) = detector.learn_many(bystanders() + lockstep("bo", "ann"))
    assert (alert.state, alert.a, alert.b, alert.shared, alert.sequence) == ("firing", "ann", "bo", 3, 906)
    assert alert.time == datetime.fromtimestamp(2000, UTC)
    assert [(each.affiliation, each.crowd, each.sequence_a, each.sequence_b) for each in alert.evidence] == [
        ("x0", 2, 902, 901),
        ("x1", 2, 904, 903),
        ("x2", 2, 906, 905),
    ]
    assert alert.log_odds == pytest.approx(math.log(alert.posterior / (1 - alert.posterior)))
    assert alert.id == hashlib.blake2b(b'["asound","firing",906,"ann","bo"]', digest_size=16).hexdigest()


def test_the_namespace_is_part_of_an_alerts_id():
    one, other = (Detector(namespace=name).learn_many(bystanders() + lockstep("a", "b"))[0] for name in "xy")
    assert one.id != other.id


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_frames_give_the_alerts_of_their_rows(frame):
    events = small_log(0)
    assert Detector(window=30).learn_many(frame(events)) == Detector(window=30).learn_many(events) != []


def test_one_occasion_never_alerts():
    detector = Detector(window="60s")
    assert detector.learn_many(bystanders() + lockstep("ann", "bo", items=30, gap=2)) == []
    explanation = detector.explain("ann", "bo")
    assert "one occasion" in explanation.verdict
    assert math.fsum(part.adds for part in explanation.parts) == pytest.approx(explanation.score)
    assert len(detector.learn_many([seen("ann", "later", 500), seen("bo", "later", 500)])) == 1


@pytest.mark.parametrize(("gap", "shared"), [(60, 1), (60.000001, 0)])
def test_a_windows_end_is_included(gap, shared):
    detector = Detector(window="60s")
    detector.learn_many([seen("ann", "x", 0), seen("bo", "x", gap)])
    assert detector.explain("ann", "bo").shared == shared


def test_a_late_event_bridges_two_stints():
    detector = Detector(window=60)
    detector.learn_many([seen("ann", "x", 0), seen("ann", "x", 100), seen("bo", "x", 90)])
    assert detector.stint_count == 3
    detector.learn_one(seen("ann", "x", 50))
    (part,) = (part for part in detector.explain("ann", "bo").parts if part.part == "shared")
    assert (detector.stint_count, part.events_a.first_sequence, part.events_a.last_sequence) == (2, 1, 4)


@pytest.mark.parametrize("window", [None, "60s"])
def test_repeating_an_item_counts_once_and_pairs_nobody_with_themselves(window):
    detector = Detector(window=window)
    assert detector.learn_many([seen("ann", "x", 5)] * 100) + detector.checkpoint() == []
    assert (detector.progress.applied, detector.progress.repeated, detector.stint_count) == (1, 99, 1)
    assert detector.pairs() == detector.pairs(None) == detector.rings() == []


def test_an_empty_detector_answers_with_nothing():
    detector = Detector()
    assert detector.learn_many([]) == detector.checkpoint() == detector.pairs() == detector.rings() == []


def test_a_link_and_an_affiliation_of_one_name_are_not_the_same():
    detector = Detector()
    detector.learn_many([seen("ann", "x"), {"link": "x", "entities": ["bo", "cy"]}])
    assert [(pair.a, pair.b) for pair in detector.pairs()] == [("bo", "cy")]


def test_hundreds_of_shared_items_neither_overflow_nor_tie():
    detector, sizes = Detector(), (300, 600, 900, 1200)
    detector.learn_many(
        [seen(f"{end}{size}", f"{size}-{k}") for size in sizes for k in range(size) for end in "ab"]
    )
    detector.learn_many(bystanders(20_000))
    scores = [pair.score for pair in detector.pairs()]
    assert len(set(scores)) == len(sizes)
    assert all(map(math.isfinite, scores))


def test_a_pair_resolves_once_what_it_shares_becomes_common():
    detector = Detector()
    detector.learn_many(bystanders() + lockstep("ann", "bo"))
    assert firing(detector) == {("ann", "bo")}
    crowd = [seen(f"n{k}", f"x{j}") for j in range(6) for k in range(300) if (k + j) % 3]
    alerts = detector.learn_many([*crowd, {"checkpoint": True}])
    assert [(alert.state, alert.a, alert.b) for alert in alerts] == [("resolved", "ann", "bo")]


def test_rings_are_the_connected_components():
    detector = Detector(window=30)
    detector.learn_many(small_log(5, size=4000) + lockstep("ann", "bo", "cy"))
    expected = sorted(map(sorted, nx.connected_components(nx.Graph(firing(detector)))))
    rings = detector.rings()
    assert max(len(ring.entities) for ring in rings) > 2
    assert sorted(list(ring.entities) for ring in rings) == expected
    assert detector.rings(of=rings[-1].entities[0]) == rings[-1:]


def test_forgetting_an_entity_leaves_what_its_absence_would():
    events, detector, without = small_log(1), Detector(window=30), Detector(window=30)
    detector.learn_many(events)
    name = detector.firing_pairs()[0].a
    theirs = {pair for pair in firing(detector) if name in pair}
    assert {(alert.a, alert.b) for alert in detector.learn_one({"forget": name})} == theirs
    without.learn_many([event for event in events if event["entity"] != name])
    for each in (detector, without):
        each.checkpoint()
    assert [(pair.a, pair.b, pair.score) for pair in detector.pairs(None)] == [
        (pair.a, pair.b, pair.score) for pair in without.pairs(None)
    ]
    with pytest.raises(BadInput, match="no entity is named"):
        detector.pairs(of=name)
    assert detector._population.entities.find([name]).tolist() == [UNKNOWN]


def test_an_ignore_list_applies_in_place():
    detector = Detector()
    detector.learn_many(bystanders() + lockstep("ann", "bo"))
    assert [alert.state for alert in detector.retune(Settings(ignore_entity=("bo",)))] == ["resolved"]
    assert detector.learn_many(lockstep("bo")) == []
    assert (detector.progress.ignored, detector.entity_count) == (6, 301)
    with pytest.raises(BadSetting, match="window cannot change"):
        detector.retune(Settings(window=1))


@pytest.mark.parametrize("window", [None, "1h"])
def test_retention_levels_off_and_resolves_what_expires(window):
    detector = Detector(window=window, retention="3d")
    alerts, sizes = detector.learn_many(bystanders() + lockstep("ann", "bo", gap=5000)), []
    for day in range(1, 20):
        alerts += detector.learn_many([seen(f"{day}-{k}", f"{day}-{k // 2}", day * DAY) for k in range(500)])
        alerts += detector.checkpoint()
        sizes.append((detector.stint_count, detector.entity_count))
    assert set(sizes[5:]) == {(2000, 2000)}
    assert [alert.state for alert in alerts] == ["firing", "resolved"]


@pytest.mark.parametrize(
    "stray", [seen("z", "z", 9e9), {"link": "z", "entities": list(range(5000)), "time": 9e9}]
)
def test_one_event_far_in_the_future_expires_nothing(stray):
    detector = Detector(retention="1d")
    detector.learn_many([*bystanders(), {"checkpoint": True}, stray, {"checkpoint": True}])
    assert detector.stint_count == 900 + len(stray.get("entities", "z"))


def test_a_namespace_takes_one_kind_of_event_and_a_bad_batch_changes_nothing():
    detector = Detector()
    detector.learn_one({"entity": "ann", "features": {"weight": 3}})
    with pytest.raises(BadInput, match=r"row 1: .*gaussian"):
        detector.learn_many([{"entity": "bo", "features": {"weight": 4}}, seen("cy", "x")])
    assert detector.progress.sequence == 1


@pytest.mark.parametrize("window", [None, "60s"])
def test_alerts_in_worlds_with_tastes_and_bursts_are_true(window):
    fired, true, caught, hidden = 0, 0, 0, 0
    for seed in range(4):
        (events, rings), detector = worlds.social(30_000, seed), Detector(window=window)
        pairs = {(alert.a, alert.b) for alert in detector.learn_events(events) + detector.checkpoint()}
        ties = worlds.ties_among(pairs, rings)
        fired, true = fired + len(pairs), true + len(ties)
        caught, hidden = caught + len({name for tie in ties for name in tie}), hidden + sum(map(len, rings))
    assert true / fired >= 0.9
    assert caught / hidden >= 0.75
