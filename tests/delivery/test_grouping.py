"""From events, through real scorers, to what a subscriber hears."""

from datetime import timedelta

import pytest

from asound_stream.alerts import FORGOTTEN
from asound_stream.delivery.grouping import Grouping
from tests.receivers import copies

RING = copies("x", "ann", "bo", "cy")
PAIR = copies("y", "dee", "eve")


def drifting(*names):
    """Each goes its own way, far enough for its pairs to resolve."""
    return [{"entity": name, "affiliation": f"{name} alone {k}"} for name in names for k in range(150)]


@pytest.mark.parametrize("shards", [1, 2])
def test_a_ring_is_told_of_once_under_one_id_as_it_fires_grows_and_resolves(service, shards):
    service.redis.flushall()
    service.shards = shards
    service.subscribe()
    names = [f"e{number:02}" for number in range(12)]
    assert service.hear(copies("x", *names[:-1])) == [("firing", *names[:-1])]
    assert service.hear(copies("x", names[-1])) == [("grown", *names)]
    assert service.hear(drifting(*names)) == [("resolved", *names)]
    firing, grown, resolved = service.receiver.accepted().values()
    assert firing["ring"] == grown["ring"] == resolved["ring"]
    assert (firing["pair_count"], grown["added"]) == (55, names[-1:])
    assert not service.grouping.has_news()
    assert not service.records.ties.all() | service.records.rings.all()


def test_a_ring_that_came_and_went_while_the_notifier_was_down_is_still_told_of(service):
    service.subscribe()
    service.score(PAIR)
    heard = service.hear(drifting("dee", "eve"))
    service.wait(seconds=1)
    assert heard + service.hear() == [("firing", "dee", "eve"), ("resolved", "dee", "eve")]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["firing 3", "firing 2", "grown 3", "resolved 3"]),
        ({"entities": ("eve",)}, ["firing 2", "grown 3"]),
        ({"entities": ("fay",)}, ["firing 3"]),
        ({"min_ring_size": 3}, ["firing 3", "firing 3", "resolved 3"]),
        ({"kinds": ("resolved",)}, ["resolved 3"]),
    ],
)
def test_filters(service, filters, expected):
    service.subscribe(**filters)
    steps = RING, PAIR, copies("y", "fay"), drifting("ann", "bo", "cy")
    assert [f"{kind} {len(names)}" for step in steps for kind, *names in service.hear(step)] == expected


def test_a_pair_that_fired_below_the_minimum_posterior_is_told_of_when_it_passes_it(service):
    service.subscribe(min_posterior=0.9999)
    assert service.hear(PAIR[:10]) == []
    (stored,) = service.database.alerts_after(0, 0)
    assert stored.alert.posterior < 0.9999
    assert service.hear(PAIR + copies("z", "dee", "eve")) == [("firing", "dee", "eve")]


def test_a_new_subscriber_hears_nothing_of_earlier_alerts(service):
    service.score(RING)
    service.subscribe()
    assert service.hear(PAIR) == [("firing", "dee", "eve")]
    assert service.hear(drifting("ann", "bo", "cy")) == []


def test_a_known_pair_stops_notifying_and_stays_in_the_record(service):
    service.subscribe()
    service.subscriptions.mark("eve", "dee", "known", "twins")
    service.subscriptions.mark("ann", "bo", "confirmed")
    assert service.hear(PAIR + RING) == [("firing", "ann", "bo", "cy")]
    (heard,) = service.receiver.accepted().values()
    assert [(pair["a"], pair["b"]) for pair in heard["pairs"] if pair["confirmed"]] == [("ann", "bo")]
    assert "dee" in {each.alert.a for each in service.database.alerts_after(0, 0)}

    service.subscriptions.unmark("dee", "eve")
    assert service.hear() == []
    assert service.hear(copies("y", "fay")) == [("firing", "dee", "eve", "fay")]


def test_a_silence_expires_and_what_it_held_back_can_be_redelivered(service):
    id = service.subscribe()
    service.subscriptions.silence(id, timedelta(hours=1))
    assert service.hear(RING) == []
    (silenced,) = service.subscriptions.deliveries(id)
    assert silenced.state == "silenced"
    service.wait(minutes=61)
    assert service.subscriptions.get(id).silenced_until is None
    assert service.hear(PAIR) == [("firing", "dee", "eve")]
    service.subscriptions.redeliver(silenced.id)
    assert service.hear() == [("firing", "ann", "bo", "cy")]


def test_two_notifiers_queue_each_notification_once(service):
    service.subscribe()
    rival = Grouping(service.records)
    rival.step()
    assert service.hear(PAIR) == [("firing", "dee", "eve")]
    service.score(copies("y", "fay"))
    rival.step()
    assert service.hear() == [("grown", "dee", "eve", "fay")]


@pytest.mark.parametrize("shards", [1, 2])
def test_a_rebuild_keeps_subscriptions_marks_and_the_outbox_and_repeats_nothing(service, shards):
    id, deleted = service.subscribe(), service.subscribe()
    service.subscriptions.delete(deleted)
    mark = service.subscriptions.mark("gus", "hal", "known")
    service.hear(RING)
    service.events(PAIR)  # queued, and not sent

    service.redis.flushall()
    service.shards = shards
    newer = service.subscriptions.mark("ivy", "jo", "known")
    assert service.hear() == [("firing", "dee", "eve")]
    assert [each.id for each in service.subscriptions.list()] == [id]
    assert service.subscriptions.marks() == [mark, newer]
    assert service.hear(copies("x", "di") + copies("z", "gus", "hal")) == [("grown", "ann", "bo", "cy", "di")]
    first, _, last = service.receiver.accepted().values()
    assert shards > 1 or first["ring"] == last["ring"]


def test_an_old_snapshot_of_redis_repeats_nothing_and_undoes_nothing(service):
    kept, deleted = service.subscribe(), service.subscribe()
    service.events(RING)
    service.subscriptions.silence(kept, timedelta(0))  # a change that the snapshot catches on its way
    snapshot = {key: service.redis.dump(key) for key in service.redis.scan_iter()}
    service.subscriptions.delete(deleted)
    assert len(service.hear(PAIR)) == 2
    silenced = service.subscriptions.silence(kept, timedelta(hours=1))
    service.save()

    service.redis.flushall()
    for key, value in snapshot.items():
        service.redis.restore(key, 0, value)
    assert service.send() == service.hear() == []
    assert service.subscriptions.list() == [silenced]
    assert [each.state for each in service.subscriptions.deliveries()] == ["delivered"] * 2


def test_a_topic_that_was_made_anew_is_filled_again(service):
    id = service.subscribe()
    service.hear(RING)
    service.topic.clear()
    service.group()
    service.redis.flushall()
    assert service.hear() == []
    assert service.subscriptions.get(id)


def everything_in(redis):
    read = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"stream": redis.xrange,
    }
    return repr({key: read[redis.type(key)](key) for key in redis.scan_iter()})


def test_forget_leaves_the_name_nowhere(service):
    name = "zebedee"
    service.subscribe()
    watcher = service.subscribe(entities=(name,))
    service.subscriptions.mark(name, "nobody", "known", f"{name} again")
    service.hear(copies("x", name, "ann"))
    service.events(copies("x", "bo"))  # still in the outbox
    assert name in everything_in(service.redis)
    assert name in repr(service.topic)

    service.events([{"forget": name}])
    assert name not in everything_in(service.redis) + repr(service.topic)
    assert {tuple(each["entities"]) for each in service.send()} == {
        ("ann", "bo", FORGOTTEN),
        (FORGOTTEN, "ann", "bo"),
    }
    assert service.subscriptions.get(watcher).filters.entities == (FORGOTTEN,)
    assert service.hear(PAIR) == [("firing", "dee", "eve")]  # once: the watchlist has not opened up


def test_forget_resolves_a_pair_and_a_rebuild_does_not_erase_a_later_mark(service):
    service.subscribe()
    service.hear(PAIR)
    assert service.hear([{"forget": "dee"}]) == [("resolved", FORGOTTEN, "eve")]
    mark = service.subscriptions.mark("dee", "eve", "known")
    service.save()
    service.redis.flushall()
    assert service.hear() == []
    assert service.subscriptions.marks() == [mark]
