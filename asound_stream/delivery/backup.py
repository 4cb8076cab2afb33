"""The Redis half of keeping the records on a compacted topic: what to copy there, and how to come back.

Changes queue up in a Redis stream. Each page that is copied ends with its last place in that stream, and a
Redis that has not reached the topic's place has lost data.
"""

from collections.abc import Mapping
from typing import Any

from asound_stream.delivery.outbox import Outbox
from asound_stream.delivery.records import FORMAT, START, Place, Records, place_of, refuse_newer, spelled

PAGE = 1000
SAVED = f"{FORMAT}/saved/place"

Entry = tuple[str, bytes | None]  # a key on the topic, and its value or a tombstone


def adopt(records: Records, topic: Mapping[str, bytes]) -> None:
    """Bring Redis and the topic's latest values into line, whichever is behind."""
    for format in {key.partition("/")[0] for key in topic}:
        refuse_newer(format, "on the topic")
    records.saved = place_of(topic[SAVED]) if SAVED in topic else START

    def align(transaction: Any) -> None:
        if not records.are_current():
            _restore(records, transaction, topic)
        elif records.saved == START:  # the topic is new, or was made anew
            for table in records.tables:
                for id, record in table.all().items():
                    table.put(transaction, id, record)

    records.atomically(align, *records.tables)


def unsaved(records: Records) -> list[Entry]:
    """The next page of changes for the topic."""
    with records.database.errors():
        queued = _queued(records, records.saved, PAGE) if records.are_current() else {}
    return [*queued.values(), (SAVED, spelled(max(queued)).encode())] if queued else []


def mark_saved(records: Records, page: list[Entry]) -> None:
    place = place_of(page[-1][1] or b"")

    def mark(transaction: Any) -> None:
        if records.is_queued(place):  # or else Redis has gone back since the page was read
            transaction.set(records.key("saved"), spelled(place))
            transaction.xtrim(records.unsaved, minid=spelled((place[0], place[1] + 1)), approximate=False)

    records.atomically(mark)
    records.saved = place


def _restore(records: Records, transaction: Any, topic: Mapping[str, bytes]) -> None:
    """Replace the records with the topic's, and those that were written since the loss."""
    outbox, tables = Outbox(records), {table.name: table for table in records.tables}
    is_emptied = not records.client.exists(records.format)  # and then its clock may be another's
    newer = dict(_queued(records, START if is_emptied else records.saved).values())
    queues = [
        key for name in ("due", "log") for key in records.client.scan_iter(records.key(name, "*"), 10_000)
    ]
    transaction.delete(records.unsaved, *queues, *(table.key for table in records.tables))
    if records.saved != START:  # later places must be higher, whatever the clock says
        transaction.xadd(records.unsaved, {"": ""}, spelled(records.saved))
        transaction.xdel(records.unsaved, spelled(records.saved))
    for key, value in {**topic, **newer}.items():
        _, name, id = key.split("/")
        if key in newer:
            tables[name].queue(transaction, id, value or b"")
        if value and key != SAVED:
            transaction.hset(tables[name].key, id, value)
            if tables[name] is records.deliveries:
                outbox.index(transaction, records.deliveries.decode(value))
    transaction.mset({records.format: FORMAT, records.key("saved"): spelled(records.saved)})


def _queued(records: Records, after: Place, count: int | None = None) -> dict[Place, Entry]:
    entries = records.client.xrange(records.unsaved, f"({spelled(after)}", count=count)
    return {place_of(id): (fields[b"key"].decode(), fields[b"value"] or None) for id, fields in entries}
