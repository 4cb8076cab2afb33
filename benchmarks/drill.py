"""Send events through seeded random faults, and check that nothing is lost or doubled.

    python -m benchmarks.drill [--events 1000000] [--faults 32] [--seed 1] [--without-fencing]

Four workers run two shards, each with a standby, and all of them ingest from four partitions.
"""

import json
import random
import shutil
import signal
import time
from collections import Counter, deque

import click

from asound_stream.detector import Detector
from asound_stream.events import to_json_lines
from asound_stream.store.database import Database
from asound_stream.worlds import social
from benchmarks.service import CHECKPOINT, WINDOW, service

SHARDS, PARTITIONS = 2, 4
UNFENCED = "from asound_stream.store.shard import Shard; Shard._fence = lambda shard, transaction: None"


class Drill:
    def __init__(self, servers, lines, faults, rng, prelude):
        self.system, self.kafka, self.redis = servers
        self.rng = rng
        self.unsent, self.sent = deque(lines), 0
        self.portion = len(lines) // (3 * faults + 1)
        self.backup = self.redis.folder / "backup"
        self.data = self.redis.folder / "appendonlydir"
        self.workers = [
            self.system.start_worker(*WINDOW, "--shard", f"{index % SHARDS}/{SHARDS}", prelude=prelude)
            for index in range(2 * SHARDS)
        ]

    def flow(self, seconds):
        """Spread a portion of the lines over about this long. Each fault calls it three times."""
        for _ in range(10):
            self.send(self.portion // 10)
            time.sleep(seconds / 10)

    def send(self, count):
        while count:
            lines = [self.unsent.popleft() for _ in range(min(count, self.rng.choice([1, 1, 10, 200])))]
            self.system.producer.produce(
                "asound.events", b"\n".join(lines), partition=self.rng.randrange(PARTITIONS)
            )
            count -= len(lines)
            self.sent += len(lines)

    def outage(self, begin, end):
        self.flow(self.rng.uniform(0.2, 1.5))
        begin()
        self.flow(self.rng.uniform(1, 6))
        end()
        self.flow(self.rng.uniform(1, 4))

    def catch_up(self):
        self.system.wait_for_events(self.sent, SHARDS)

    def scorer(self, shard):
        """The worker that holds a shard, once the other one stands by."""

        def settled():
            pair = self.workers[shard::SHARDS]
            active = [each for each in pair if each.metrics().get("asound_scoring")]
            return all(each.get("/readyz")[0] == 200 for each in pair) and len(active) == 1 and active[0]

        return self.system.wait_until(settled)

    def crash(self):
        worker = self.scorer(self.rng.randrange(SHARDS))
        self.outage(worker.kill, worker.start)

    def rebalance(self):
        self.scorer(shard := self.rng.randrange(SHARDS))
        worker = self.rng.choice(self.workers[shard::SHARDS])
        self.outage(worker.process.terminate, lambda: (worker.process.wait(), worker.start()))

    def freeze(self):
        """Stall Redis first, so that the worker is caught with events in hand."""
        self.catch_up()
        worker = self.scorer(self.rng.randrange(SHARDS))
        self.redis.process.send_signal(signal.SIGSTOP)
        self.flow(2)
        worker.process.send_signal(signal.SIGSTOP)
        self.redis.process.send_signal(signal.SIGCONT)
        self.flow(2)
        self.catch_up()  # which takes its standby
        worker.process.send_signal(signal.SIGCONT)
        time.sleep(3)
        self.flow(1)

    def redis_restart(self):
        self.outage(self.redis.stop, self.redis.start)

    def redis_restart_with_no_data(self):
        self.audit()  # the rebuild would mend any damage so far
        self.outage(self.redis.stop, lambda: (shutil.rmtree(self.data), self.redis.start()))

    def redis_restart_with_old_data(self):
        self.audit()
        self.redis.stop()
        shutil.copytree(self.data, self.backup)
        self.redis.start()
        self.flow(1)
        self.catch_up()
        self.redis.stop()
        self.flow(2)
        shutil.rmtree(self.data)
        self.backup.rename(self.data)
        self.redis.start()
        self.flow(2)

    def redis_full(self):
        self.catch_up()
        limit = self.redis.client.config_set
        self.outage(lambda: limit("maxmemory", 1), lambda: limit("maxmemory", 0))

    def broker_restart(self):
        how = self.rng.choice([signal.SIGKILL, signal.SIGTERM])
        self.outage(lambda: self.kafka.stop(how), self.kafka.start)

    FAULTS = (
        crash,
        rebalance,
        freeze,
        redis_restart,
        redis_restart_with_no_data,
        redis_restart_with_old_data,
        redis_full,
        broker_restart,
    )

    def audit(self):
        self.catch_up()
        self.system.run("audit")

    def finish(self, events, bad):
        self.send(len(self.unsent))
        self.catch_up()
        self.system.publish([CHECKPOINT])
        self.sent += 1
        self.audit()
        database = Database(self.redis.url, "asound")
        self.system.wait_until(lambda: database.status()["unrelayed"] == 0)

        status = database.status()
        assert [self.system.accounted_for(shard) for shard in range(SHARDS)] == [self.sent] * SHARDS
        rejects = map(json.loads, self.system.read_topic("rejects"))
        assert status["rejected"] == len({each["text"] for each in rejects}) == bad
        stored = [alert["id"] for alert in self.system.rows("alerts")]
        assert stored and len(stored) == len(set(stored))
        assert self.system.published_alerts().keys() == set(stored)
        # Stints do not depend on the order of events, so this check owes nothing to the journal.
        direct = Detector(window="60s")
        direct.learn_events(events)
        assert database.load_detector().stint_count == status["stints"] == direct.stint_count
        copies = len(self.system.read_topic("alerts")) - len(stored)
        print(f"{self.sent:,} sent; {status}; {copies:,} alerts were delivered again")


@click.command(help=__doc__)
@click.option("--events", "size", default=1_000_000)
@click.option("--faults", default=32)
@click.option("--seed", default=1)
@click.option("--without-fencing", is_flag=True, help="Let any worker commit. The drill should then fail.")
def main(size, faults, seed, without_fencing):
    rng, bad = random.Random(seed), size // 1000
    events = social(size - bad - 1, seed)[0]
    lines = to_json_lines(events)
    for number in range(bad):
        lines.insert(rng.randrange(len(lines)), b'{"bad": %d' % number)
    plan = [Drill.FAULTS[number % len(Drill.FAULTS)] for number in range(faults)]
    rng.shuffle(plan)

    started = time.monotonic()
    with service(PARTITIONS) as servers:
        drill = Drill(servers, lines, faults, rng, UNFENCED if without_fencing else "")
        drill.flow(1)
        drill.catch_up()
        for fault in plan:
            print(f"{time.monotonic() - started:4.0f} s, {drill.sent:9,} sent: {fault.__name__}", flush=True)
            fault(drill)
        drill.finish(events, bad)
        said = Counter()
        for worker in drill.workers:
            said.update(
                {text: worker.said(text) for text in ("waiting for Kafka", "waiting for Redis", "fenced")}
            )
    print(f"Passed {faults} faults in {time.monotonic() - started:.0f} s. The workers logged {dict(said)}.")


if __name__ == "__main__":
    main()
