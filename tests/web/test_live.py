import json

import pytest

from asound_stream.alerts import FORGOTTEN
from asound_stream.settings import Settings
from asound_stream.store.shard import claim
from asound_stream.web.live import Live
from tests.logs import log_for
from tests.receivers import SECRET, Receiver, copies
from tests.store.journals import Journal
from tests.web.served import EVENTS, System


def copy_in(view):
    with view.detector() as detector:
        return detector


def answers(detector):
    pairs = detector.pairs(5)
    details = [(detector.explain(pair.a, pair.b), detector.entity(pair.a)) for pair in pairs]
    return pairs, details, detector.rings(), detector.stint_count


@pytest.mark.parametrize(
    ("scorer", "settings"),
    [("lockstep", {}), ("lockstep", {"window": 30, "shards": 2}), ("career", {}), ("gaussian", {})],
)
def test_following_appends_to_one_copy_that_answers_as_a_fresh_load_does(scorer, settings):
    events = log_for(scorer, 5)
    step = len(events) // 4 + 1
    system = System(events[:step], **settings)
    first = copy_in(system.view)
    for start in range(step, len(events), step):
        system.send(events[start : start + step])
        assert copy_in(system.view) is first
        assert answers(first) == answers(system.database.load_detector())
    assert first.rings()


def test_a_forgotten_entity_leaves_every_answer(system, live):
    system.send([{"forget": "cy"}, *copies("as many", "di")])
    live("entity", name="cy", status=404)
    assert live("ring", of="ann")["entities"] == ["ann", "bo"]
    alerts = json.dumps([live("alerts"), live("feed")])
    assert FORGOTTEN in alerts and '"cy"' not in alerts


def test_pairs_from_a_shard_that_is_ahead_wait_for_their_stints():
    system = System(shards=2)
    system.send(copies("late", *"pqrst"), shards=[1])
    assert len(copy_in(system.view).rings()) == 2
    system.send([])
    assert copy_in(system.view).rings(of="p")[0].pairs == 10


def test_an_outage_is_shown_while_the_last_copy_answers(system, live):
    system.redis.connected = False
    system.view.catch_up()
    health = live("status")["health"]
    assert health["state"] == "unavailable" and "Redis at" in health["problem"]
    assert live("pair", a="ann", b="bo")["firing"]
    live("alerts", status=503)
    system.redis.connected = True
    system.send(copies("new", "di", "ed"))
    assert live("status")["health"]["state"] == "live"
    assert live("pair", a="di", b="ed")["firing"]


def test_a_rebuild_under_another_window_is_followed():
    events = [each | {"time": 100 * number} for number, each in enumerate(EVENTS)]
    system = System(events)
    assert copy_in(system.view).explain("ann", "bo").shared == 12
    system.database.client.flushall()
    system.journal = Journal(Settings.parse(window=10))
    system.send(events)
    assert copy_in(system.view).explain("ann", "bo").shared == 0


def test_a_namespace_with_no_commit_yet_is_served(system):
    system.database.client.flushall()
    claim(system.database, Settings(), 1)
    system.view, system.journal = Live(system.database), Journal(Settings())
    assert (system.view.health().counts["sequence"], copy_in(system.view).rings()) == (0, [])
    system.send([])
    system.send(log_for("career", 1))
    assert copy_in(system.view).pairs(1)[0].shared >= 3


def test_a_subscription_from_creation_to_deletion(live):
    live.view.trusts_destinations = True
    with Receiver() as receiver:
        body = {"url": receiver.url, "name": "desk", "filters": {"min_ring_size": 3}}
        created = live("subscriptions", "POST", body, status=201)
        path = f"subscriptions/{created['subscription']['id']}"
        assert live(f"{path}/test", "POST")["delivered"]
        assert receiver.requests[0].event(created["secret"])["data"]["kind"] == "test"
    assert live(f"{path}/silence", "PUT", {"duration": "2h"})["silenced_until"]
    (listed,) = live("subscriptions")
    assert listed["filters"]["min_ring_size"] == 3
    assert created["secret"] not in json.dumps(listed) and "t0ken" not in json.dumps(listed)
    live(path, "DELETE", status=204)
    live(path, "DELETE", status=404)


def test_private_destinations_are_for_the_operator_to_allow(live):
    with Receiver() as receiver:
        assert "private" in live("subscriptions", "POST", {"url": receiver.url}, status=400)["detail"]
        live("subscriptions", "POST", {"url": receiver.url, "trusted": True}, status=400)
        by_name = {"url": receiver.url.replace("127.0.0.1", "localhost"), "secret": SECRET}
        id = live("subscriptions", "POST", by_name, status=201)["subscription"]["id"]
        assert "private" in live(f"subscriptions/{id}/test", "POST")["result"]
        assert not receiver.requests


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"url": "http://localhost/t0ken", "filters": {"min_ring_size": 1}}, "ring size is 2 or more"),
        ({"url": "http://localhost/t0ken", "filter": {}}, "filter"),
        ({"url": "t0ken"}, "a destination is a URL"),
        ({"name": "t0ken"}, "url"),
    ],
)
def test_a_bad_subscription_is_refused_without_quoting_it(live, body, cause):
    detail = live("subscriptions", "POST", body, status=400)["detail"]
    assert cause in detail and "t0ken" not in detail


def test_marks(live):
    mark = live("mark", "PUT", {"verdict": "known", "note": "twins"}, a="bo", b="a/n")
    assert live("marks") == [mark] == [live("mark", a="a/n", b="bo")]
    live("mark", "PUT", {"verdict": "odd"}, a="bo", b="a/n", status=400)
    live("mark", "DELETE", a="bo", b="a/n", status=204)
    live("mark", a="bo", b="a/n", status=404)
