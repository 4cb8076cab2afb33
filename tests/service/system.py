"""Drives the service from outside, as its users do. The benchmarks use it too."""

import json
import subprocess
import sys
import time
import urllib.error
import urllib.request

import confluent_kafka
import pytest
import redis
from confluent_kafka.admin import AdminClient, NewTopic

from tests.servers import free_port

only_real = pytest.mark.parametrize("system", ["real"], indirect=True)


def eventually(condition, seconds=240):
    """The condition's first true value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.05)
    return value


def asound(*arguments, prelude=""):
    program = f"{prelude}\nfrom asound_stream.cli import main\nmain(prog_name='asound')"
    return [sys.executable, "-c", program, *map(str, arguments)]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Worker:
    def __init__(self, command, log):
        self.port = free_port()
        self.command, self.log = [*command, "--metrics", str(self.port)], log
        self.start()

    def start(self):
        with self.log.open("a") as output:
            self.process = subprocess.Popen(self.command, stderr=output)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def said(self, text):
        return self.log.read_text().count(text)

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=5) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metrics(self):
        lines = [line.rpartition(" ") for line in self.get("/metrics")[1].splitlines() if line[0] != "#"]
        return {name: float(value) for name, _, value in lines}


class System:
    def __init__(self, kafka, redis_url, namespace, folder):
        self.kafka, self.redis_url, self.namespace, self.folder = kafka, redis_url, namespace, folder
        self.client_options = {"bootstrap.servers": kafka, "log_level": 0}
        self.redis = redis.Redis.from_url(redis_url)
        self.admin = AdminClient(self.client_options)
        self.producer = confluent_kafka.Producer(self.client_options | {"enable.idempotence": True})
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for worker in self.workers:
            worker.kill()

    def arguments(self, command):
        kafka = ["--kafka", self.kafka] if command in ("worker", "send", "audit") else []
        store = ["--redis", self.redis_url] if command != "send" else []
        return [command, *kafka, *store, "--namespace", self.namespace]

    def run(self, command, *arguments, exit_code=0):
        done = subprocess.run(asound(*self.arguments(command), *arguments), capture_output=True, text=True)
        assert done.returncode == exit_code, done.stderr
        return done

    def rows(self, command, *arguments):
        return json_lines(self.run(command, *arguments).stdout)

    def replay(self, *arguments):
        return self.rows_from_file("replay", *arguments)

    def rows_from_file(self, *arguments):
        command = asound(*arguments, "--namespace", self.namespace)
        return json_lines(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)

    def start_worker(self, *arguments, prelude=""):
        command = asound(*self.arguments("worker"), *arguments, prelude=prelude)
        self.workers.append(Worker(command, self.folder / f"worker-{len(self.workers)}.log"))
        return self.workers[-1]

    def head(self, shard=0):
        try:
            return json.loads(self.redis.get(f"{self.namespace}:{shard}:head") or "null")
        except redis.BusyLoadingError:
            return None

    def wait_until(self, condition, seconds=240):
        """Fail at once if a worker does."""

        def check():
            for worker in self.workers:
                assert worker.process.poll() in (None, 0, -9), worker.log.read_text()[-3000:]
            return condition()

        return eventually(check, seconds)

    def accounted_for(self, shard=0):
        if head := self.head(shard):
            return head["progress"]["applied"] + head["progress"]["repeated"] + head["position"]["rejected"]
        return 0

    def wait_for_events(self, count, shards=1, seconds=240):
        self.wait_until(lambda: all(self.accounted_for(shard) >= count for shard in range(shards)), seconds)

    def ingested(self):
        """Whether all of the first partition of the events topic is in the journal."""
        consumer = confluent_kafka.Consumer(self.client_options | {"group.id": f"{self.namespace}.ingest"})
        (place,) = consumer.committed([confluent_kafka.TopicPartition(f"{self.namespace}.events", 0)], 60)
        end = consumer.get_watermark_offsets(place, 60)[1]
        consumer.close()
        return place.offset == end

    def lose_state(self):
        self.redis.delete(*self.redis.keys(f"{self.namespace}:*"))

    def create_topic(self, name, partitions=1, **config):
        topic = NewTopic(f"{self.namespace}.{name}", partitions, 1, config=config)
        self.admin.create_topics([topic])[topic.topic].result()

    def trim(self, name, offset):
        place = confluent_kafka.TopicPartition(f"{self.namespace}.{name}", 0, offset)
        for deleted in self.admin.delete_records([place]).values():
            deleted.result()

    def publish(self, values, partition=0, name="events"):
        topic = f"{self.namespace}.{name}"
        for count, value in enumerate(values, 1):
            self.producer.produce(topic, value, partition=partition)
            if count % 50_000 == 0:  # its queue holds twice that
                self.producer.flush(120)
        assert self.producer.flush(120) == 0

    def read_topic(self, name):
        """The values that the topic holds now."""
        topic = f"{self.namespace}.{name}"
        options = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = confluent_kafka.Consumer(self.client_options | options | {"fetch.wait.max.ms": 10})
        unread = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
        consumer.assign([confluent_kafka.TopicPartition(topic, each, 0) for each in unread])
        values = []
        while unread:
            message = consumer.poll(60)
            if not message.error():
                values.append(message.value())
            elif message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
            else:
                raise confluent_kafka.KafkaException(message.error())
        consumer.close()
        return values

    def published_alerts(self):
        return {alert["id"]: alert for alert in map(json.loads, self.read_topic("alerts"))}
