"""The service's durable parts: the journal in Kafka, and the state in Redis."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asound_stream.detector import Detector


def load_detector(redis_url: str, namespace: str) -> "Detector":
    """A copy of a live system's state, to query."""
    from asound_stream.store.database import Database

    return Database(redis_url, namespace).load_detector()
