"""A journal in memory, written as ingest writes it."""

from asound_stream.events import to_json_lines
from asound_stream.settings import Settings
from asound_stream.store import journal
from asound_stream.store.journal import Message
from asound_stream.store.packing import Source, pack
from asound_stream.store.shard import Shard
from asound_stream.worlds import social

EVENTS = social(4000, seed=2, tied=0.1)[0]
LINES = to_json_lines(EVENTS)
SETTINGS = Settings.parse(window="60s")


class Journal(list):
    def __init__(self, settings=SETTINGS):
        self.settings, self.sent = settings, 0
        self.write(journal.SettingsChange(settings))

    def write(self, record):
        self.append(Message(len(self), record if isinstance(record, bytes) else journal.encode(record)))
        return self

    def ingest(self, values, start=None, partition=0, afresh=False):
        start = self.sent if start is None else start
        self.sent = start + len(values)
        messages = [Message(offset, value, 1) for offset, value in enumerate(values, start)]
        for packed in pack(Source("events", partition, start, self.sent, afresh), messages, self.settings):
            self.write(packed.record)
        return self

    async def read_journal(self, end):
        for start in range(0, end, 2):
            yield self[start : min(start + 2, end)]


def in_batches(settings=SETTINGS):
    written = Journal(settings)
    for start in range(0, len(LINES), 700):
        written.ingest(LINES[start : start + 700])
    return written.write(journal.IdleCheckpoint())


def score(database, messages, shard=(0, 1), settings=SETTINGS):
    """Load a shard, and commit the messages that it has not read."""
    loaded = Shard(database, settings, shard)
    loaded.commit(loaded.apply(loaded.reader.steps(messages)))
    return loaded
