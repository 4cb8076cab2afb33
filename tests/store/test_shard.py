import json
from collections import Counter

import pytest

from asound_stream.alerts import FORGOTTEN, alert_order
from asound_stream.detector import Detector
from asound_stream.errors import AsoundError
from asound_stream.settings import Settings
from asound_stream.store.errors import Fenced, Unavailable
from asound_stream.store.journal import IdleCheckpoint, SettingsChange
from asound_stream.store.shard import Shard
from tests.store.journals import EVENTS, LINES, SETTINGS, Journal, in_batches, score


def contents(database):
    return {key: database.client.dump(key) for key in database.client.scan_iter()}


@pytest.mark.parametrize("shards", [1, 2, 3])
@pytest.mark.parametrize("settings", [Settings(), SETTINGS, Settings.parse(window="60s", retention="5d")])
def test_shards_that_restart_after_every_commit_store_what_one_detector_raises(database, settings, shards):
    written, detector = in_batches(settings), Detector(settings)
    expected = detector.learn_events(EVENTS) + detector.checkpoint()
    for end in range(1, len(written) + 1):
        for shard in range(shards):
            score(database, written[:end], (shard, shards), settings)

    stored = [alert for shard in range(shards) for alert in database.snapshot(shard)[1]]
    assert expected
    assert sorted(stored, key=alert_order) == sorted(expected, key=alert_order)
    loaded = database.load_detector()
    assert (loaded.pairs(), loaded.rings()) == (detector.pairs(), detector.rings())
    assert database.status()["firing"] == len(detector.firing)


def test_other_programs_can_read_counts_and_pairs(database):
    written = in_batches(Settings())
    for end in (3, len(written)):
        firing = score(database, written[:end], settings=Settings()).detector.firing_pairs()
    stints = {(row["entity"], row["affiliation"]) for row in EVENTS.to_pylist()}
    for side, key in enumerate(("asound:0:degrees", "asound:0:crowds")):
        stored = {name.decode(): int(count) for name, count in database.client.hgetall(key).items()}
        assert stored == Counter(stint[side] for stint in stints)
    pairs = database.client.hgetall("asound:0:pairs")
    assert {(*json.loads(field), json.loads(pair)["shared"]) for field, pair in pairs.items()} == {
        (pair.a, pair.b, pair.shared) for pair in firing
    }


def test_a_worker_that_was_overtaken_cannot_commit(database):
    written = in_batches()
    zombie = score(database, written[:2])
    late = zombie.apply(zombie.reader.steps(written[:4]))
    score(database, written)
    before = contents(database)
    with pytest.raises(Fenced):
        zombie.commit(late)
    assert contents(database) == before


def test_a_worker_that_is_overtaken_in_the_middle_of_its_commit_cannot_finish_it(database, monkeypatch):
    written = in_batches()
    zombie = score(database, written[:2])
    late = zombie.apply(zombie.reader.steps(written[:4]))
    monkeypatch.setattr(zombie, "_write_changes", lambda *_: score(database, written))
    with pytest.raises(Unavailable):
        zombie.commit(late)
    with pytest.raises(Fenced):
        zombie.commit(late)
    assert database.status()["journal_offset"] == len(written)


def test_a_commit_waits_out_an_outage_but_not_a_loss_of_data(database, server):
    written = in_batches()
    shard = score(database, written[:2])
    commit = shard.apply(shard.reader.steps(written[:3]))
    server.connected = False
    with pytest.raises(Unavailable):
        shard.commit(commit)
    server.connected = True
    shard.commit(commit)
    assert database.status()["sequence"] == 1400

    database.client.flushall()
    with pytest.raises(Fenced):
        shard.commit(shard.apply(shard.reader.steps(written)))
    assert not database.client.keys()


def test_forget_leaves_the_name_nowhere_in_redis_until_it_comes_again(database):
    written = in_batches()
    name = score(database, written).detector.firing_pairs()[0].a
    before = database.snapshot(0)[1]
    score(database, written.ingest([json.dumps({"forget": name}).encode()]))

    after = database.snapshot(0)[1]
    assert [alert.id for alert in after[: len(before)]] == [alert.id for alert in before]
    assert {(alert.state, FORGOTTEN in (alert.a, alert.b)) for alert in after[len(before) :]} == {
        ("resolved", True)
    }
    for key in ("alerts", "pairs"):
        assert f'"{name}"' not in str(database.client.hgetall(f"asound:0:{key}"))
    assert not database.client.hexists("asound:0:degrees", name)
    with pytest.raises(AsoundError, match="no entity is named"):
        database.load_detector().pairs(of=name)

    score(
        database,
        written.ingest([line for line in LINES if f'"{name}"'.encode() in line]).write(IdleCheckpoint()),
    )
    assert any(name in (alert.a, alert.b) for alert in database.snapshot(0)[1][len(after) :])


def test_a_query_copes_with_a_shard_that_has_not_reached_a_forget_yet(database):
    written = in_batches()
    score(database, written, (0, 2))
    name = score(database, written, (1, 2)).detector.firing_pairs()[0].a
    score(database, written.ingest([json.dumps({"forget": name}).encode()]), (0, 2))
    rings = database.load_detector().rings()
    assert rings
    assert all(name not in ring.entities for ring in rings)


@pytest.mark.parametrize("key", ["stints", "pairs"])
def test_state_that_lacks_a_key_is_refused(database, key):
    score(database, in_batches())
    database.client.delete(f"asound:0:{key}")
    with pytest.raises(AsoundError, match=r"but Redis holds.*To rebuild"):
        Shard(database, SETTINGS, (0, 1))


def test_only_settings_that_differ_take_a_sequence_number(database):
    written = in_batches().write(SettingsChange(SETTINGS))
    assert score(database, written).head().progress.sequence == len(LINES)
    stricter = Settings.parse(scorer="lockstep", window="60s", threshold=0.9999)
    head = score(database, written.write(SettingsChange(stricter))).head()
    assert (head.settings, head.progress.sequence) == (stricter, len(LINES) + 1)


def test_a_rebuild_under_another_window_gives_that_window_s_alerts(database):
    wider = Settings.parse(window="5m")
    score(database, in_batches(), settings=wider)
    detector = Detector(wider)
    assert database.snapshot(0)[1] == detector.learn_events(EVENTS) + detector.checkpoint()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"settings": {}}, "window unset, and this worker has 1m"),
        (
            {"settings": {"scorer": "jaccard", "window": 60_000_000}},
            "scorer jaccard, and this worker has lockstep",
        ),
        ({"shards": 2}, "shards 2, and this worker has 1"),
        ({"model": 0}, "model 0"),
        ({"format": 2, "settings": "a new form"}, "has format 2"),
    ],
)
def test_state_of_another_layout_is_refused_with_the_way_to_rebuild(database, change, cause):
    score(database, Journal())
    database.client.set(
        "asound:layout", json.dumps(json.loads(database.client.get("asound:layout")) | change)
    )
    with pytest.raises(AsoundError, match=rf"{cause}.*To rebuild from the journal"):
        Shard(database, SETTINGS, (0, 1))
