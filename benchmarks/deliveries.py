"""Do all notifications arrive when the receiver fails half its requests and the notifier keeps being killed?

    python -m benchmarks.deliveries [--notifications 1000] [--kills 10]

Starts Apache Kafka and Redis of its own. Each notification is for one pair of copies. At the end Redis loses
everything, and the rebuild must send nothing. Exits 1 if anything is missing, or is sent after the rebuild.
"""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from asound_stream.delivery import Subscriptions
from asound_stream.delivery.notifications import WAIT
from asound_stream.store.database import Database
from tests.receivers import CHECKPOINT, SECRET, Receiver, bystanders, copies, lines
from tests.servers import Kafka, Redis
from tests.service.system import System


def drill(system: System, receiver: Receiver, count: int, kills: int) -> bool:
    chance, started = random.Random(1), time.monotonic()
    subscriptions = Subscriptions(Database(system.redis_url, system.namespace))
    id = subscriptions.create(receiver.url, secret=SECRET, trusted=True).subscription.id
    pairs = [(f"{number}a", f"{number}b") for number in range(count)]
    notifier = system.start_worker("--role", "notify")
    for role in ("ingest", "score"):
        system.start_worker("--role", role)
    system.wait_until(lambda: notifier.get("/readyz")[0] == 200 and system.head())
    system.publish(lines(bystanders(5 * count)))

    for kill in range(kills):
        share = [event for pair in pairs[kill::kills] for event in copies(pair[0], *pair)]
        system.publish(lines([*share, CHECKPOINT]))
        # Killed as it gathers alerts, or some way into sending them.
        if chance.random() < 0.3:
            time.sleep(chance.uniform(0, WAIT + 1))
        else:
            enough = len(receiver.requests) + chance.randint(1, max(count // kills, 1))
            system.wait_until(lambda enough=enough: len(receiver.requests) >= enough)
        notifier.kill()
        notifier.start()
        system.wait_until(lambda: notifier.get("/readyz")[0] == 200)

    def is_over() -> bool:
        time.sleep(1)
        deliveries = subscriptions.deliveries(id, count)
        return len(deliveries) >= min(count, 1000) and all(each.state != "pending" for each in deliveries)

    system.wait_until(is_over, seconds=3 * 3600)
    arrived = Counter(tuple(each["entities"]) for each in receiver.accepted().values())
    requests, accepted = len(receiver.requests), sum(each.status < 300 for each in receiver.requests)
    print(
        f"{sum(pair in arrived for pair in pairs):,} of {count:,} arrived, under {arrived.total():,} ids, "
        f"through {kills} kills in {time.monotonic() - started:.0f} s. The receiver failed "
        f"{requests - accepted:,} of {requests:,} requests, and got {accepted - arrived.total():,} repeats.",
        flush=True,
    )

    system.wait_until(lambda: not system.redis.xlen(f"{system.namespace}:notify:unsaved"))
    alerts = system.head()["alerts"]
    system.redis.flushall()
    system.wait_until(lambda: (system.head() or {}).get("alerts") == alerts and subscriptions.list())
    time.sleep(3 * WAIT)
    print(f"After Redis lost everything, the rebuild sent {len(receiver.requests) - requests} requests.")
    return arrived == Counter(pairs) and len(receiver.requests) == requests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--notifications", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=10)
    given, coin = parser.parse_args(), random.Random(2)
    with (
        Kafka() as kafka,
        Redis() as store,
        TemporaryDirectory() as folder,
        Receiver(lambda: (coin.choice((204, 500)), {})) as receiver,
        System(kafka.address, store.url, "drill", Path(folder)) as system,
    ):
        return not drill(system, receiver, given.notifications, given.kills)


if __name__ == "__main__":
    sys.exit(main())
