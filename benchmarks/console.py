"""How quickly does `asound serve --redis` answer, with a large population loaded?

    python -m benchmarks.console [--events 10100000]

Requests go one at a time over HTTP, about the pairs that are firing and about entities drawn by activity,
first with the stream idle and then while a scorer commits new events. Needs redis-server.
"""

import http.client
import random
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

import click
import numpy as np

from asound_stream.settings import Settings
from asound_stream.store.database import Database
from asound_stream.store.journal import IdleCheckpoint
from asound_stream.store.shard import Shard
from asound_stream.worlds import social
from tests.servers import Redis, free_port

BATCH, RATE, SPARE = 500_000, 1_000, 200_000  # events: in a commit, in a second, and kept back to stream
ROUNDS = 300


@click.command(help=__doc__)
@click.option("--events", "size", default=10_100_000)
def main(size):
    events, port = social(size + SPARE, seed=1)[0], free_port()
    with Redis() as redis:
        shard = Shard(Database(redis.url, "asound"), Settings.parse(window="60s"), (0, 1))
        for first in range(0, size, BATCH):
            shard.commit(shard.apply([events[first : min(first + BATCH, size)]]))
        shard.commit(shard.apply([IdleCheckpoint()]))
        detector, firing = shard.detector, shard.detector.firing_pairs()
        print(f"{detector.stint_count:,} stints, {detector.entity_count:,} entities, {len(firing):,} firing")

        started = time.monotonic()
        command = [
            Path(sys.executable).with_name("asound"),
            "serve",
            "--redis",
            redis.url,
            "--listen",
            str(port),
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
            try:
                print(
                    f"{server.stderr.readline().decode().strip()} After {time.monotonic() - started:.0f} s."
                )
                rng, active = random.Random(1), events["entity"][:size]
                measure("idle", port, rng, firing, active)
                done = threading.Event()
                writer = threading.Thread(target=stream, args=(shard, events[size:], done))
                writer.start()
                measure(f"{RATE:,} events/s", port, rng, firing, active)
                done.set()
                writer.join()
            finally:
                server.terminate()


def stream(shard, events, done):
    for first in range(0, len(events), RATE):
        started = time.monotonic()
        shard.commit(shard.apply([events[first : first + RATE]]))
        if done.wait(started + 1 - time.monotonic()):
            return print(f"{first + RATE:,} events were streamed")
    sys.exit("the spare events ran out")


def measure(phase, port, rng, firing, active):
    connection, timings = http.client.HTTPConnection("127.0.0.1", port), {}
    for _ in range(ROUNDS):
        pair, entity = rng.choice(firing), active[rng.randrange(len(active))].as_py()
        requests = {
            "pair": {"a": pair.a, "b": pair.b},
            "entity": {"name": entity},
            "pairs": {"of": entity},
            "entities": {"search": entity[-5:]},
            "ring": {"of": pair.a},
            "rings": {},
        }
        for path, parameters in requests.items():
            started = time.perf_counter()
            connection.request("GET", f"/api/{path}?{urlencode(parameters)}")
            response = connection.getresponse()
            body = response.read()
            timings.setdefault(path, []).append(1000 * (time.perf_counter() - started))
            assert response.status == 200, body
    for path, each in timings.items():
        median, slow, slowest = np.percentile(each, [50, 95, 100])
        print(
            f"{phase}: {path}: median {median:.0f} ms, 95% {slow:.0f} ms, slowest {slowest:.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
