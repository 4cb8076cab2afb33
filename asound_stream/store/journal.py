"""The records on the journal topic, whose order is the order of events."""

import hashlib
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
import pyarrow as pa

from asound_stream.errors import AsoundError
from asound_stream.settings import MODEL_VERSION, Settings

MAGIC = b"\x00asound"
REJECTS = pa.schema([("offset", pa.int64()), ("reason", pa.string())])
FORMAT = 1  # the byte after MAGIC; raise it only for a change that older readers would misread


class BrokenJournal(AsoundError):
    """Records that should be in the journal are not."""


class Message(NamedTuple):
    """A Kafka message."""

    offset: int
    value: bytes | None
    timestamp: int = 0  # milliseconds since 1970


class Record(msgspec.Struct, kw_only=True):
    written: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))


class EventBatch(Record, tag="events"):
    """What the messages at offsets [start, end) of one partition of the events topic held."""

    partition: int
    start: int
    end: int
    events: bytes  # a packed table: the columns of EVENTS, and the `offset` of each row's message
    rejects: bytes  # a packed table of REJECTS
    oldest: int  # the earliest timestamp among the messages
    afresh: bool = False  # ingest had no position, so `start` need not follow on from the batch before


class SettingsChange(Record, tag="settings"):
    settings: Settings
    model: int = MODEL_VERSION


class IdleCheckpoint(Record, tag="checkpoint"):
    """Unlike a checkpoint event, it is not counted as applied."""


AnyRecord = EventBatch | SettingsChange | IdleCheckpoint


def encode(record: AnyRecord) -> bytes:
    return MAGIC + bytes([FORMAT]) + msgspec.msgpack.encode(record)


def decode(message: Message) -> AnyRecord | None:
    """None for a message that is no record, so that a stray producer cannot block the journal for good."""
    value = message.value or b""
    if not value.startswith(MAGIC) or value == MAGIC:
        return None
    if (version := value[len(MAGIC)]) > FORMAT:
        raise AsoundError(
            f"journal offset {message.offset} has format {version}, and this version reads up to "
            f"{FORMAT}; upgrade asound-stream"
        )
    try:
        return msgspec.msgpack.decode(value[len(MAGIC) + 1 :], type=AnyRecord)
    except msgspec.DecodeError as error:
        raise BrokenJournal(f"journal offset {message.offset} is damaged: {error}") from None


def extend_chain(head: str, message: Message) -> str:
    """The head of a hash chain stands for every message so far, and for their order."""
    return hashlib.sha256(f"{head}:{message.offset}:".encode() + (message.value or b"")).hexdigest()


def pack_table(table: pa.Table) -> bytes:
    if not len(table):
        return b""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue().to_pybytes()


def unpack_table(packed: bytes, schema: pa.Schema, first_offset: int) -> pa.Table:
    """The rows from `first_offset` on. Columns that were left out, or added since, read as null."""
    if not packed:
        return schema.empty_table()
    table = pa.ipc.open_stream(packed, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    table = table.slice(table["offset"].to_numpy().searchsorted(first_offset))
    held = set(table.column_names)
    columns = [
        table[field.name] if field.name in held else pa.nulls(len(table), field.type) for field in schema
    ]
    return pa.table(columns, schema=schema)
