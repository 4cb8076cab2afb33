"""What the service's benchmarks share: real servers of their own, and a way to load them."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from asound_stream.events import to_json_lines
from tests.servers import HOME, Kafka, Redis
from tests.service.system import System

CHECKPOINT = b'{"checkpoint": true}'
WINDOW = ("--window", "60s")
PACKED = 1000  # events in a message


@contextmanager
def service(partitions=1):
    """After a failure, the workers' logs stay under .servers/."""
    with Kafka() as kafka, Redis() as redis:
        logs = Path(tempfile.mkdtemp(prefix="workers.", dir=HOME))
        with System(kafka.address, redis.url, "asound", logs) as system:
            system.create_topic("events", partitions)
            yield system, kafka, redis
    shutil.rmtree(logs)


def packed(events):
    for start in range(0, len(events), 100 * PACKED):
        lines = to_json_lines(events.slice(start, 100 * PACKED))
        yield from (b"\n".join(lines[at : at + PACKED]) for at in range(0, len(lines), PACKED))


def send(system, events):
    system.publish(packed(events))


def megabytes(worker):
    return worker.metrics()["process_resident_memory_bytes"] / 1e6
