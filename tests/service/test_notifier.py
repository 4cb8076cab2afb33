import threading

from asound_stream.delivery import Subscriptions
from asound_stream.store.database import Database
from tests.receivers import CHECKPOINT, SECRET, Receiver, bystanders, copies, lines
from tests.service.system import only_real

BRIEF_WAIT = "import asound_agents.notifier as notifier; notifier.WAIT = 0.2"


def test_a_worker_notifies_past_a_stuck_receiver_and_repeats_nothing_when_redis_loses_its_data(system):
    subscriptions, release = Subscriptions(Database(system.redis_url, system.namespace)), threading.Event()
    with Receiver(lambda: (release.wait() and 200, {})) as stuck, Receiver() as receiver:
        for each in (stuck, receiver):
            subscriptions.create(each.url, secret=SECRET, trusted=True)
        before = subscriptions.list()
        system.publish(lines([*bystanders(), *copies("x", "ann", "bo"), CHECKPOINT]))
        prelude = f"{BRIEF_WAIT}\nimport asound_stream.delivery.webhooks as w; w.TIMEOUT = 1000"
        worker = system.start_worker(prelude=prelude)
        system.wait_until(receiver.accepted)
        system.publish(lines([*copies("y", "cy", "dee"), CHECKPOINT]))
        system.wait_until(lambda: len(receiver.accepted()) == 2)
        release.set()
        system.wait_until(lambda: [each.state for each in subscriptions.deliveries()] == ["delivered"] * 4)
        system.wait_until(lambda: not system.redis.xlen(f"{system.namespace}:notify:unsaved"))

        system.lose_state()
        system.publish(lines([*copies("x", "eve"), CHECKPOINT]))
        system.wait_until(lambda: any(each["size"] == 3 for each in receiver.accepted().values()))

    first, _, grown = (each.event()["data"] for each in receiver.requests)
    assert (grown["kind"], grown["ring"], grown["added"]) == ("grown", first["ring"], ["eve"])
    assert subscriptions.list() == before
    assert not worker.said("t0ken") + worker.said(SECRET)


@only_real
def test_a_subscriptions_topic_that_would_drop_records_is_refused(system):
    system.create_topic("subscriptions")
    assert "cleanup.policy=compact" in system.run("worker", "--role", "notify", exit_code=1).stderr
