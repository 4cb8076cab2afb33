"""What Prometheus is told. docs/operations.md lists it."""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram

from asound_agents.waiting import waiting_for
from asound_stream.alerts import Alert
from asound_stream.store.head import Head

OUTCOMES = ("applied", "repeated", "rejected", "lost")
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

MESSAGES = Counter("asound_messages", "Messages taken from the events topic into the journal")
EVENTS = Counter("asound_events", "Events that this shard has committed", ["outcome"])
ALERTS = Counter("asound_alerts", "Alerts that this shard has stored", ["state"])
RELOADS = Counter("asound_reloads", "Times that the state in Redis was not the one in memory")
DRIFTS = Counter("asound_drifts", "Lasting changes in the variety of ids", ["column"])
DELIVERIES = Counter("asound_deliveries", "Attempts to deliver a notification", ["outcome"])
OUTBOX = Gauge("asound_outbox", "Deliveries that are pending")
VARIETY = Gauge("asound_variety", "Share of distinct ids in the last 1,000 events", ["column"])
LAG = Gauge("asound_lag", "Messages waiting in this worker's partitions", ["topic"])
UP = Gauge("asound_dependency_up", "0 while the worker waits for it", ["dependency"])
STATE = Gauge("asound_state", "What this shard holds in memory", ["of"])
ACTIVE = Gauge("asound_scoring", "1 on the worker that holds the shard, 0 on a standby")
SHARDS = Gauge("asound_shards", "How many shards there are, as a scoring worker was told")
SCORE_SECONDS = Histogram("asound_score_seconds", "Time to score a fetch", buckets=SECONDS)
COMMIT_SECONDS = Histogram("asound_commit_seconds", "Time to commit a fetch to Redis", buckets=SECONDS)
ALERT_LATENCY = Histogram(
    "asound_alert_latency_seconds",
    "From the earliest message that was scored with an alert until the alerts topic had it",
    buckets=SECONDS,
)

# A series that first appears above zero shows no increase.
for counter, labels in (
    (EVENTS, OUTCOMES),
    (DRIFTS, ("entity", "affiliation")),
    (DELIVERIES, ("delivered", "retrying", "failed")),
):
    for label in labels:
        counter.labels(label)
UP.labels("Kafka").set_function(lambda: not waiting_for["Kafka"])
UP.labels("Redis").set_function(lambda: not waiting_for["Redis"])


def show_state(head: Head | None) -> None:
    ACTIVE.set(head is not None)
    for size in ("stints", "entities", "firing"):
        STATE.labels(size).set(getattr(head, size) if head else 0)


def count_commit(before: Head, after: Head, alerts: Iterable[Alert]) -> None:
    show_state(after)
    for outcome in OUTCOMES:
        EVENTS.labels(outcome).inc(after.counts()[outcome] - before.counts()[outcome])
    for alert in alerts:
        ALERTS.labels(alert.state).inc()
