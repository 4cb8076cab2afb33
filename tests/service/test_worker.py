"""The service as its users see it: commands, topics and endpoints."""

import base64
import json
import signal
import socket

import pytest

from asound_stream.events import to_json_lines
from asound_stream.worlds import social
from tests.servers import Redis
from tests.service.system import json_lines, only_real

LINES = to_json_lines(social(6000, seed=1, tied=0.1)[0])
CHECKPOINT = b'{"checkpoint": true}'
WINDOW = ("--window", "60s")
# Kafka's least, which is also how long the mock takes to rebalance.
QUICK_FAILOVER = "import asound_agents.transport as transport; transport.SESSION_TIMEOUT = 6"
IDLE_FOR_A_YEAR = (
    "from aiokafka.consumer.subscription_state import SubscriptionState as state\n"
    "assert state.fetcher_idle_time\n"
    "state.fetcher_idle_time = 365 * 86_400"
)


@pytest.fixture
def log(tmp_path):
    def write(lines, name="log"):
        path = tmp_path / f"{name}.jsonl"
        path.write_bytes(b"\n".join(lines))
        return path

    return write


def by_id(alerts):
    assert alerts
    return {alert["id"]: alert for alert in alerts}


def test_a_log_gives_the_alerts_of_its_replay_across_a_crash_and_an_idle_checkpoint(system, log):
    expected = system.replay(log(LINES), *WINDOW)
    system.run("send", log(LINES[:3000]))
    worker = system.start_worker(
        *WINDOW, prelude=f"{QUICK_FAILOVER}\nimport asound_agents.scoring as s; s.IDLE = 1e9"
    )
    system.wait_for_events(3000)
    worker.kill()

    system.run("send", log(LINES[3000:]))
    ingest = system.start_worker(*WINDOW, "--role", "ingest", prelude=QUICK_FAILOVER)
    system.wait_until(lambda: ingest.get("/readyz")[0] == 200 and system.ingested())
    worker = system.start_worker(
        *WINDOW, "--role", "score", prelude="import asound_agents.scoring as s; s.IDLE = 2"
    )
    system.wait_until(lambda: system.head()["progress"]["checkpointed"] == 6000)
    system.wait_until(lambda: len(system.published_alerts()) >= len(expected))

    assert system.published_alerts() == by_id(expected)
    assert system.rows("alerts") == expected
    someone = expected[0]["a"]
    assert system.rows("alerts", "--of", someone) == [
        each for each in expected if someone in (each["a"], each["b"])
    ]
    (status,) = system.rows("status")
    assert (status["applied"] + status["repeated"], status["rejected"]) == (6000, 0)
    assert status["firing"] == sum(1 if alert["state"] == "firing" else -1 for alert in expected)
    assert system.rows("pairs") == system.rows_from_file("pairs", log(LINES), *WINDOW)
    assert f"all {len(expected)} alerts" in system.run("audit").stdout

    metrics = worker.metrics()
    outcomes = [metrics[f'asound_events_total{{outcome="{each}"}}'] for each in ("applied", "repeated")]
    assert sum(outcomes) == 3000  # so it carried on from Redis
    assert metrics['asound_state{of="stints"}'] == status["stints"]
    assert metrics["asound_alert_latency_seconds_count"] > 0
    assert worker.get("/healthz")[0] == worker.get("/readyz")[0] == 200
    worker.process.terminate()
    assert worker.process.wait() == 0
    assert json_lines(worker.log.read_text())[-1]["message"] == "stopped"


def test_shards_share_the_alerts_reject_bad_records_and_rebuild_when_redis_loses_its_data(system, log):
    expected = system.replay(log([*LINES, CHECKPOINT]), *WINDOW)
    timeless, blank = b'{"entity": "a", "affiliation": "x"}', b'{"entity": "a", "affiliation": ""}'
    mixed = b"\n".join([LINES[0], timeless, blank, LINES[1]])
    system.publish([b"\xff{", None, mixed, *LINES[2:], CHECKPOINT])
    system.start_worker(*WINDOW, "--shard", "0/2")
    system.start_worker(*WINDOW, "--shard", "1/2", "--role", "score")
    system.wait_for_events(6005, shards=2)

    assert system.rows("alerts") == expected
    assert 0 < system.head(0)["alerts"] < len(expected)
    rejects = {(each["offset"], each["line"]): each for each in map(json.loads, system.read_topic("rejects"))}
    raw = {place: base64.b64decode(reject["base64"]) for place, reject in rejects.items()}
    assert raw == {(0, 1): b"\xff{", (1, 1): b"", (2, 2): timeless, (2, 3): blank}
    assert "tombstone" in rejects[1, 1]["reason"]
    assert "time is missing" in rejects[2, 2]["reason"]

    system.lose_state()
    system.wait_for_events(6005, shards=2)
    assert system.rows("alerts") == expected
    assert system.rows("status")[0]["rejected"] == 4

    refusal = system.run("worker", "--window", "5m", "--shard", "0/2", exit_code=1).stderr
    assert "built with window 1m, and this worker has 5m. To rebuild from the journal" in refusal


@only_real
def test_a_standby_takes_over_from_a_frozen_worker_which_then_changes_nothing(system, log):
    system.create_topic("events", partitions=4)
    first = system.start_worker(*WINDOW)
    system.publish(LINES[:2000])
    system.wait_for_events(2000)
    standby = system.start_worker(*WINDOW, prelude=IDLE_FOR_A_YEAR)
    system.wait_until(lambda: standby.get("/readyz")[0] == 200)
    assert standby.metrics()["asound_scoring"] == 0

    first.process.send_signal(signal.SIGSTOP)
    for partition in range(4):
        system.publish(LINES[2000 + partition : 4000 : 4], partition)
    system.wait_for_events(4000)
    first.process.send_signal(signal.SIGCONT)
    for partition in range(4):
        system.publish(LINES[4000 + partition :: 4], partition)
    system.wait_for_events(6000)

    assert system.accounted_for() == 6000
    system.run("audit")


@only_real
def test_new_settings_and_an_erasure_take_effect_in_place_and_can_be_audited(system, log):
    worker = system.start_worker(*WINDOW)
    system.publish([*LINES[:4000], CHECKPOINT])
    system.wait_for_events(4001)
    before = system.rows("alerts")
    pair = before[-1]["a"], before[-1]["b"]
    worker.process.terminate()
    worker.process.wait()

    system.start_worker(*WINDOW, "--threshold", "0.999", "--ignore-entity", before[0]["a"])
    system.wait_until(lambda: system.head()["settings"]["threshold"] == 0.999)
    system.publish([*LINES[4000:], json.dumps({"forget": pair[0]}), CHECKPOINT])
    system.wait_for_events(6003)

    after = system.rows("alerts")
    assert pair[0] not in {alert[side] for alert in after for side in "ab"}
    assert any(alert["state"] == "resolved" and alert["sequence"] == 4001 for alert in after)
    assert f"all {len(after)} alerts" in system.run("audit").stdout
    assert f"all {len(before)} alerts" in system.run("audit", "--at-sequence", 4000).stdout
    assert "all 0 alerts" in system.run("audit", "--at-time", "2001-01-01").stdout
    then = system.rows_from_file("explain", log([*LINES[:4000], CHECKPOINT]), *WINDOW, "--pair", *pair)
    assert system.rows("audit", "--at-sequence", 4000, "--explain", *pair) == then
    assert system.rows("audit", "--try", "window=60s") == []
    assert {row["change"] for row in system.rows("audit", "--try", "threshold=0.6")} == {"added", "removed"}
    system.run("audit", "--export", system.folder / "export.jsonl")
    assert by_id(system.replay(system.folder / "export.jsonl")).keys() == by_id(after).keys()

    system.redis.hdel(f"{system.namespace}:0:alerts", after[1]["id"])
    assert after[1]["id"] in system.run("audit", exit_code=1).stderr
    system.run("audit", "--try", "colour=red", exit_code=3)


@only_real
def test_a_journal_that_expires_is_refused_unless_accepted_and_its_loss_is_reported(system):
    system.create_topic("journal")
    assert "Set retention.ms=-1 on the topic" in system.run("worker", exit_code=1).stderr
    worker = system.start_worker("--allow-journal-expiry")
    system.publish(LINES[:10])
    system.wait_for_events(10)

    system.trim("journal", 1)
    assert "journal offsets 0 to 0 are missing" in system.run("audit", exit_code=1).stderr
    system.lose_state()
    assert worker.process.wait() == 1
    assert worker.said("goes on from journal offset 0, but the journal holds [1, ")


@only_real
def test_events_that_expired_unread_stop_ingest_until_the_operator_accepts_the_loss(system):
    worker = system.start_worker()
    system.publish(LINES[:10])
    system.wait_until(lambda: system.accounted_for() == 10 and system.ingested())
    worker.process.terminate()
    worker.process.wait()
    system.publish(LINES[10:30])
    system.trim("events", 25)

    assert "messages 10 to 24 in partition 0" in system.run("worker", exit_code=1).stderr
    group = f"{system.namespace}.ingest"
    system.wait_until(lambda: system.admin.delete_consumer_groups([group])[group].exception() is None)
    system.start_worker()
    system.wait_for_events(15)
    assert system.rows("status")[0]["lost"] == 15


@only_real
def test_every_codec_is_read_and_aborted_transactions_are_left_out(system):
    system.create_topic("events")
    producer = type(system.producer)(system.client_options | {"transactional.id": system.namespace})
    producer.init_transactions()
    system.start_worker()
    for number, end in enumerate(
        [producer.commit_transaction, producer.abort_transaction, producer.commit_transaction]
    ):
        producer.begin_transaction()
        for line in LINES[10 * number : 10 * number + 10]:
            producer.produce(f"{system.namespace}.events", line)
        producer.flush()
        end()
    system.wait_until(lambda: system.head() and system.head()["position"]["sources"].get("0") == 33)
    assert system.accounted_for() == 20

    for codec in ("gzip", "snappy", "lz4", "zstd"):
        system.producer = type(producer)(system.client_options | {"compression.type": codec})
        system.publish([b"\n".join(LINES[:100])])
    system.wait_for_events(420)


@only_real
def test_a_redis_that_evicts_is_refused(system):
    with Redis("--maxmemory-policy", "allkeys-lru") as evicting:
        system.redis_url = evicting.url
        assert "set it to noeviction" in system.run("worker", exit_code=1).stderr


def test_commands_say_what_they_cannot_reach_or_find(system):
    assert f"holds no namespace '{system.namespace}'" in system.run("status", exit_code=1).stderr
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        system.kafka = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"Kafka at {system.kafka} is unavailable" in system.run("audit", exit_code=3).stderr
