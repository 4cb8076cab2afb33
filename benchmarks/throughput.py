"""How many events a second does the service take, and how soon are its alerts out?

    python -m benchmarks.throughput [--scale 1.0]

Kafka, Redis, the producer and one worker in every role share this machine. Events are encoded beforehand.
A rate runs from the first message that the producer is given, with the worker ready and idle, until Redis
has counted the last event and every alert is on the topic.
"""

import json
import subprocess
import sys
import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import click
import confluent_kafka
import numpy as np

from asound_stream.events import to_json_lines
from asound_stream.settings import Settings
from asound_stream.state import checkpoint_gap
from asound_stream.store.database import Database
from asound_stream.worlds import social
from benchmarks.service import CHECKPOINT, PACKED, WINDOW, packed, send, service
from benchmarks.speed import saved
from tests.service.system import System

SEED = 100
RATE = 10_000  # events a second, while latency is measured
PROMPT = 0.25  # seconds
PLAIN_AGENT = """
import faust, sys
kafka, topic, last, folder = sys.argv[1:]
app = faust.App("plain", broker=f"kafka://{kafka}", web_enabled=False, datadir=folder)

@app.agent(app.topic(topic, value_serializer="json"))
async def decode(events):
    async for count, event in events.enumerate():
        if count in (0, int(last)):
            print(count, file=sys.__stdout__, flush=True)

faust.Worker(app, quiet=True, loglevel="error").execute_from_commandline()
"""


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


@contextmanager
def namespace(servers, name):
    with System(servers.kafka, servers.redis_url, name, servers.folder) as system:
        system.create_topic("events")
        yield system


def start_worker(system):
    """Returns once a first message has come all the way through."""
    system.start_worker(*WINDOW)
    system.publish([CHECKPOINT])
    settle(system, 1)


def settle(system, count):
    """Wait until that many events are counted, and their alerts are on the topic."""
    database = Database(system.redis_url, system.namespace)
    system.wait_until(lambda: system.accounted_for() >= count and not database.status()["unrelayed"], 3600)


def plain_agent_rate(servers, lines):
    with namespace(servers, "plain") as system:
        arguments = system.kafka, "plain.events", str(len(lines)), system.folder / "plain"
        agent = subprocess.Popen([sys.executable, "-c", PLAIN_AGENT, *arguments], stdout=subprocess.PIPE)
        try:
            system.publish([CHECKPOINT])
            assert agent.stdout.readline()
            began = time.perf_counter()
            system.publish(lines)
            assert agent.stdout.readline()
            return len(lines) / (time.perf_counter() - began)
        finally:
            agent.kill()
            agent.wait()


def rate(system, messages, count):
    """Of a new worker, given messages that hold `count` events."""
    start_worker(system)
    began = time.perf_counter()
    system.publish(messages)
    settle(system, 1 + count)
    return count / (time.perf_counter() - began)


def rates(servers, size):
    events = social(size, SEED)[0]
    lines = to_json_lines(events)
    plain = plain_agent_rate(servers, lines[: size // 5])
    row(f"A plain Faust agent that only decodes, {size // 5:,} messages", f"{plain:,.0f} events a second")
    with namespace(servers, "single") as system:
        single = rate(system, lines, size)
    row(
        f"The service, {size:,} events, one to a message",
        f"{single:,.0f} events a second, {single / plain:.1f} times the plain agent",
    )
    with namespace(servers, "packed") as system:
        quickest = rate(system, list(packed(events)), size)
    row(f"The service, {size:,} events, {PACKED:,} to a message", f"{quickest:,.0f} events a second")


def commands(servers, size):
    def timed(command, *arguments):
        began = time.perf_counter()
        system.run(command, *arguments)
        row(f"`asound {command}`, {size:,} events", f"{time.perf_counter() - began:.1f} s")

    with namespace(servers, f"commands-{size}") as system:
        timed("send", *saved(system.folder, social, size))
        worker = system.start_worker(*WINDOW)
        settle(system, size)
        worker.kill()
        timed("audit")


def stream(system, lines):
    """Send a line to a message, at RATE. Returns the moment at which each was due."""
    due, sent = time.monotonic() + np.arange(len(lines)) / RATE, 0
    while sent < len(lines):
        ready = due.searchsorted(time.monotonic())
        for line in lines[sent:ready]:
            system.producer.produce(f"{system.namespace}.events", line, partition=0)
        sent = ready
        system.producer.poll(0)  # or its reports fill its queue
        time.sleep(0.002)
    return due


@contextmanager
def listening(system):
    """Gives a dict that fills with the sequence of each new alert and when a consumer first had it."""
    options = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
    consumer, heard, done = confluent_kafka.Consumer(system.client_options | options), {}, False
    place = confluent_kafka.TopicPartition(f"{system.namespace}.alerts", 0)
    place.offset = consumer.get_watermark_offsets(place, 60)[1]
    consumer.assign([place])

    def listen():
        while (message := consumer.poll(1)) or not done:
            if message:
                alert = json.loads(message.value())
                heard.setdefault(alert["id"], (alert["sequence"], time.monotonic()))

    with ThreadPoolExecutor() as threads:
        listener = threads.submit(listen)
        try:
            yield heard
        finally:
            done = True
    listener.result()
    consumer.close()


def waits(system, events):
    """Stream the next events. For each alert: its sequence, and the seconds since that event was due."""
    before, counted = system.head(), system.accounted_for()
    with listening(system) as heard:
        due = stream(system, to_json_lines(events))
        settle(system, counted + len(events))
    assert len(heard) == system.head()["alerts"] - before["alerts"]
    sequences, arrivals = np.array([*heard.values()]).reshape(-1, 2).T
    return sequences, arrivals - due[sequences.astype(int) - before["progress"]["sequence"] - 1]


def latency(servers, stints, seconds):
    """A whole cycle from one checkpoint to the next takes minutes, so only its two ends are streamed.

    The last `seconds` before a checkpoint that falls due by itself stand for the whole cycle, and their
    alerts are weighted up to its length. Those of the checkpoint count once, as do the late ones among
    those of the `seconds` after it, which waited for it.
    """
    span = seconds * RATE
    loaded = stints + stints // 50  # some events are repeats
    events = social(2 * (loaded + span), SEED)[0]  # by the end of a log, nearly every ring has fired
    # A checkpoint at this point makes the next fall due just after the stints are loaded.
    forced = bisect_left(range(loaded), loaded + span, key=lambda at: at + checkpoint_gap(at, Settings()))
    with namespace(servers, "large") as system:
        messages = [*packed(events[:forced]), CHECKPOINT, *packed(events[forced:stints])]
        quickest = rate(system, messages, max(forced, stints) + 1)
        del messages
        row(f"The service, {stints:,} events, {PACKED:,} to a message", f"{quickest:,.0f} events a second")
        progress = system.head()["progress"]
        checkpoint, cycle = progress["due"], progress["due"] - progress["checkpointed"]
        first = max(checkpoint - span, progress["sequence"])
        send(system, events[progress["sequence"] : first])
        settle(system, first + 2)
        held = system.head()["stints"]
        sequences, waited = waits(system, events[first : checkpoint + span])

    steady, late = sequences < checkpoint, waited > PROMPT
    weights = np.where(steady, cycle / (checkpoint - first), (sequences == checkpoint) | late)
    label = f"At {RATE:,} events a second with {held:,} stints"
    row(f"{label}, between checkpoints", described(waited[steady], weights[steady]))
    row(f"{label}, over a cycle of {cycle / RATE:.0f} s with its checkpoint", described(waited, weights))
    unswept = sequences != checkpoint
    row(
        "The same without the alerts that the checkpoint itself raised",
        described(waited[unswept], weights[unswept]),
    )
    backlog = sequences[late & ~steady].max(initial=checkpoint) - checkpoint
    swept = (sequences == checkpoint).sum()
    row(
        "That checkpoint",
        f"raised {swept:,} alerts, {swept / weights.sum():.0%} of the cycle's; "
        f"the longest wait was {waited.max():.1f} s, "
        f"and the last late alert was {backlog / RATE:.1f} s into the {seconds} s after it",
    )


def described(waited, weights):
    median, tail = np.quantile(waited, [0.5, 0.99], weights=weights, method="inverted_cdf") * 1000
    return (
        f"{np.average(waited <= PROMPT, weights=weights):.1%} of alerts within {PROMPT * 1000:.0f} ms; "
        f"median {median:,.0f} ms, 99th percentile {tail:,.0f} ms ({np.count_nonzero(weights):,} timed)"
    )


def main(scale: float = 1.0):
    print("| Measure | Figure |\n|---|---|")
    with service() as (servers, _, _):
        rates(servers, round(1_000_000 * scale))
        for size in (1_000, round(1_000_000 * scale)):
            commands(servers, size)
        latency(servers, round(10_000_000 * scale), seconds=max(2, round(40 * scale)))


if __name__ == "__main__":
    click.command(help=__doc__)(click.option("--scale", default=1.0)(main))()
