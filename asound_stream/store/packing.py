"""Checks messages from the events topic, and packs them into journal records."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from asound_stream.events import Reject, from_messages, screen
from asound_stream.settings import Settings
from asound_stream.store import journal
from asound_stream.store.broker import LARGEST_MESSAGE
from asound_stream.store.journal import EventBatch, Message

TEXT_SHOWN = 1000  # characters
BYTES_KEPT = LARGEST_MESSAGE // 2  # which leaves room for base64
TOO_LARGE = f"the message's events pack into more than {LARGEST_MESSAGE:,} bytes; send smaller messages"


class Source(NamedTuple):
    """Offsets [start, end) of one partition."""

    topic: str
    partition: int
    start: int
    end: int
    afresh: bool = False


class Packed(NamedTuple):
    record: bytes
    rejects: list[tuple[str, bytes]]  # keys and values for the rejects topic
    scorer: str | None = None  # the one that its events were screened for


def pack(
    source: Source, messages: Sequence[Message], settings: Settings, scorer: str | None = None
) -> list[Packed]:
    """Records that cover the source's range in order, each of whole messages and small enough for Kafka."""
    events, rejects = _check(messages, settings, scorer)
    scorer = screen(events, settings.known_scorer or scorer).scorer
    packed = _packed(source, messages, events, rejects)._replace(scorer=scorer)
    if len(packed.record) <= LARGEST_MESSAGE:
        return [packed]
    if len(messages) == 1:
        whole = Reject("", TOO_LARGE, messages[0].value or b"", message=0, line=1)
        return [_packed(source, messages, events[:0], [whole])]
    half = len(messages) // 2
    first = source._replace(end=messages[half].offset)
    second = source._replace(start=first.end, afresh=False)
    return pack(first, messages[:half], settings, scorer) + pack(second, messages[half:], settings, scorer)


def _check(
    messages: Sequence[Message], settings: Settings, scorer: str | None
) -> tuple[pa.Table, list[Reject]]:
    batch = from_messages([message.value for message in messages], settings, scorer)
    offsets = np.array([message.offset for message in messages], np.int64).repeat(batch.sizes or 0)
    rejects = sorted([*batch.rejects, *batch.blanks], key=lambda reject: (reject.message, reject.line))
    return batch.events.append_column("offset", pa.array(offsets)), rejects


def _packed(source: Source, messages: Sequence[Message], events: pa.Table, rejects: list[Reject]) -> Packed:
    offsets = [messages[reject.message or 0].offset for reject in rejects]
    reasons = pa.table([offsets, [reject.reason for reject in rejects]], schema=journal.REJECTS)
    filled = [name for name in events.column_names if events[name].null_count < len(events)]
    record = EventBatch(
        partition=source.partition,
        start=source.start,
        end=source.end,
        afresh=source.afresh,
        events=journal.pack_table(events.select(filled)),
        rejects=journal.pack_table(reasons),
        oldest=min((message.timestamp for message in messages), default=0),
    )
    notices = [_notice(source, offset, reject) for offset, reject in zip(offsets, rejects, strict=True)]
    return Packed(journal.encode(record), notices)


def _notice(source: Source, offset: int, reject: Reject) -> tuple[str, bytes]:
    """The key is the same each time that a reject is published."""
    notice = {
        "topic": source.topic,
        "partition": source.partition,
        "offset": offset,
        "line": reject.line,
        "reason": reject.reason,
        "text": reject.raw[: 4 * TEXT_SHOWN].decode(errors="replace")[:TEXT_SHOWN],
        "size": len(reject.raw),
        "base64": b64encode(reject.raw[:BYTES_KEPT]).decode(),
    }
    return f"{source.partition}:{offset}:{reject.line}", msgspec.json.encode(notice)
