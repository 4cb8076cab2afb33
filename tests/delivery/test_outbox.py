from datetime import timedelta
from email.utils import format_datetime

import pytest

from asound_stream.delivery import NotFound, destinations, outbox
from asound_stream.delivery.records import FORMAT
from asound_stream.delivery.values import now
from asound_stream.delivery.webhooks import outcome_of
from asound_stream.errors import AsoundError, BadInput
from tests.receivers import copies

PAIR, OTHER = copies("x", "ann", "bo"), copies("y", "cy", "dee")


def test_retries_back_off_under_one_id_then_give_up_and_can_be_redelivered(service, receiver):
    receiver.answer = lambda: (500, {})
    service.subscribe()
    service.hear(PAIR)
    waits = []
    while (delivery := service.subscriptions.deliveries()[0]).state == "pending":
        waits.append((delivery.next_attempt - delivery.last_attempt).total_seconds())
        service.wait(seconds=waits[-1] + 0.001)
        service.send()
    assert waits[0] < 2 < waits[5] < waits[10] < waits[-1] <= 1.2 * 3600
    assert 3 < sum(waits) / 86_400 < 3.1
    assert (delivery.state, delivery.result) == ("failed", "HTTP 500")
    assert delivery.attempts == len(receiver.requests) == len(waits) + 1

    receiver.answer = lambda: (200, {})
    service.subscriptions.redeliver(delivery.id)
    assert len(service.send()) == 1
    assert {each.headers["webhook-id"] for each in receiver.requests} == {delivery.id}
    assert len({each.body for each in receiver.requests}) == 1


def test_retry_after_holds_back_the_whole_subscription(service, receiver):
    receiver.answer = lambda: (429, {"Retry-After": "600"})
    service.subscribe()
    service.hear(PAIR + OTHER)
    assert len(receiver.requests) == 1
    (tried,) = [each for each in service.subscriptions.deliveries() if each.attempts]
    assert tried.next_attempt - tried.last_attempt == timedelta(seconds=600)


def test_retry_after_may_be_a_date_or_nonsense():
    assert 3000 < outcome_of(503, format_datetime(now() + timedelta(hours=1), usegmt=True)).pause <= 3600
    assert [outcome_of(503, text).pause for text in ("soon", "-5", "9" * 400)] == [0, 0, 86_400]


def test_a_rings_news_stays_in_order_and_other_rings_do_not_wait(service, receiver):
    receiver.answer = lambda: (500, {})
    service.subscribe()
    service.hear(PAIR)
    receiver.answer = lambda: (200, {})
    assert service.hear(copies("x", "eve") + OTHER) == [("firing", "cy", "dee")]
    service.wait(seconds=2)
    assert [each["kind"] for each in service.send()] == ["firing", "grown"]


def test_an_attempt_that_was_never_recorded_is_made_again(service, receiver, monkeypatch):
    def send_and_die(*arguments, send=destinations.send):
        send(*arguments)
        raise SystemExit

    service.subscribe()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(destinations, "send", send_and_die)
        service.hear(PAIR)
    service.wait(seconds=outbox.LEASE + 1)
    service.send()
    assert (len(receiver.requests), len(receiver.accepted())) == (2, 1)


def test_gone_disables_a_subscription_until_a_test_send_arrives(service, receiver):
    receiver.answer = lambda: (410, {})
    id = service.subscribe()
    service.hear(PAIR + OTHER)
    first, second = service.subscriptions.deliveries(id)
    assert (len(receiver.requests), first.state, second.state) == (1, "failed", "failed")
    with pytest.raises(BadInput, match="410 Gone"):
        service.subscriptions.redeliver(first.id)
    receiver.answer = lambda: (200, {})
    assert service.subscriptions.test(id).delivered
    service.subscriptions.redeliver(first.id)
    assert len(service.send()) == 1


def test_the_log_is_bounded_and_goes_with_its_subscription(service, monkeypatch):
    monkeypatch.setattr(outbox, "LOGGED", 1)
    id = service.subscribe()
    service.hear(PAIR + OTHER)
    service.events(copies("z", "eve", "fay"))
    service.outbox.trim()
    assert sorted(each.state for each in service.subscriptions.deliveries()) == ["delivered", "pending"]
    service.subscriptions.delete(id)
    service.save()
    assert {key.split("/")[1] for key, value in service.topic.items() if value} == {
        "cursor",
        "rings",
        "saved",
        "ties",
    }
    with pytest.raises(NotFound):
        service.subscriptions.get(id)


def test_a_newer_format_is_refused(service):
    service.redis.set(service.records.format, FORMAT + 1)
    with pytest.raises(AsoundError, match="in Redis have format 2"):
        service.subscriptions.list()
    service.redis.flushall()
    service.topic["2/marks/x"] = b"{}"
    with pytest.raises(AsoundError, match="on the topic have format 2"):
        service.group()
