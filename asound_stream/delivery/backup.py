"""The Redis half of keeping the records on a compacted topic: what to copy there, and how to come back."""

from collections.abc import Mapping
from typing import Any

from asound_stream.delivery.outbox import Outbox
from asound_stream.delivery.records import FORMAT, Records, refuse_newer

PAGE = 1000

Entry = tuple[str, bytes | None]  # a key on the topic, and its value or a tombstone


def unsaved(records: Records) -> dict[bytes, Entry]:
    """The oldest changes that the topic may lack, by their place in the queue."""
    with records.database.errors():
        entries = records.client.xrange(records.unsaved, count=PAGE)
    return {place: (fields[b"key"].decode(), fields[b"value"] or None) for place, fields in entries}


def mark_saved(records: Records, places: list[bytes]) -> None:
    with records.database.errors():
        records.client.xdel(records.unsaved, *places)


def restore(records: Records, saved: Mapping[str, bytes]) -> None:
    """Put the topic's records back. Those written since the loss are newer, and stay."""
    outbox = Outbox(records)

    def restore(transaction: Any) -> None:
        if records.are_restored():
            return
        for key, value in saved.items():
            format, table, id = key.split("/")
            refuse_newer(format, "on the topic")
            transaction.hsetnx(records.key(table), id, value)
            if table == records.deliveries.name:
                outbox.index(transaction, records.deliveries.decode(value))
        transaction.set(records.format, FORMAT)

    records.atomically(restore)
