"""Real Apache Kafka and Redis on loopback, for tests, benchmarks and trying the service out.

    python -m tests.servers              run both until Ctrl-C
    python -m tests.servers make test    run a command with TEST_KAFKA and TEST_REDIS set

Needs redis-server, Java 17 and Maven, which fetches Kafka on first use. Files go under .servers/.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import redis

HOME = Path(__file__).parent.parent / ".servers"
KAFKA_VERSION = "4.1.2"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>servers</artifactId><version>0</version>
  <dependencies><dependency>
    <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
  </dependency></dependencies>
</project>"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    return shutil.which(name) or sys.exit(f"{name} is not installed; see tests/servers.py")


def kafka_classpath():
    libraries = HOME / f"kafka-{KAFKA_VERSION}"
    if not libraries.exists():
        with tempfile.TemporaryDirectory(dir=HOME) as folder:
            Path(folder, "pom.xml").write_text(POM)
            fetch = [program("mvn"), "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(fetch, cwd=folder, check=True)
            Path(folder, "jars").rename(libraries)
    return f"{libraries}/*"


class Server:
    """A process that keeps its port and its folder through restarts."""

    def __init__(self):
        HOME.mkdir(exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{type(self).__name__.lower()}.", dir=HOME))
        self.port = free_port()

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        self.stop()
        raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()[-3000:]}")

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Server):
    def __init__(self, *options):
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self.command = [
            *(program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction", *options),
        ]


class Kafka(Server):
    def __init__(self, properties=None, guarded_port=None):
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        controller = f"127.0.0.1:{free_port()}"
        guarded = f",GUARDED://127.0.0.1:{guarded_port}" if guarded_port else ""
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "CLIENT",
            "listeners": f"CLIENT://{self.address},CONTROLLER://{controller}{guarded}",
            "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT,GUARDED:SASL_SSL",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**22,
        } | (properties or {})
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = [program("java"), "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-cp", kafka_classpath()]
        storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "A" * 21 + "g", "--config", file]
        subprocess.run([*java, *storage], check=True, capture_output=True)
        self.command = [*java, "kafka.Kafka", file]


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Kafka() as kafka, Redis() as store:
        if command:
            addresses = {"TEST_KAFKA": kafka.address, "TEST_REDIS": store.url}
            return subprocess.call(command, env=os.environ | addresses)
        print(f"--kafka {kafka.address} --redis {store.url}", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
