"""Reading the journal so that each event counts once, however often it was written."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from asound_stream.errors import AsoundError
from asound_stream.events import EVENTS, Kind, screen
from asound_stream.settings import MODEL_VERSION, Settings
from asound_stream.store import journal
from asound_stream.store.head import TUNABLE, Position
from asound_stream.store.journal import BrokenJournal, EventBatch, IdleCheckpoint, Message, SettingsChange

log = logging.getLogger(__name__)

LARGEST_STEP = 2**27  # bytes; a few megabytes of journal can unpack to gigabytes

Step: TypeAlias = pa.Table | Settings | IdleCheckpoint


class Reader:
    """Turns journal messages into steps for a detector. Scorers and audits both go through it.

    The journal changes only the tunable settings that are not `pinned`. The rest stay as given, so that
    state can be rebuilt under another scorer or window.
    """

    def __init__(self, settings: Settings, position: Position, pinned: Iterable[str] = ()) -> None:
        self.settings = settings
        self.position = replace(position, sources=dict(position.sources))
        self.tunable = set(TUNABLE) - set(pinned)
        self.oldest: int | None = None  # the earliest timestamp of the events read
        self.model = MODEL_VERSION  # of the last worker that announced its settings

    def steps(self, messages: Iterable[Message]) -> Iterator[Step]:
        """Events that follow one another come as one table, which a detector takes much faster."""
        run: list[pa.Table] = []
        size = 0
        for step in map(self._read, messages):
            if isinstance(step, pa.Table):
                run.append(step)
                size += step.nbytes
            is_other = isinstance(step, Settings | IdleCheckpoint)
            if run and (is_other or size >= LARGEST_STEP):
                yield pa.concat_tables(run)
                run, size = [], 0
            if is_other:
                yield step
        if run:
            yield pa.concat_tables(run)

    def _read(self, message: Message) -> Step | None:
        position = self.position
        if message.offset < position.offset:
            return None
        if message.offset > position.offset:
            raise BrokenJournal(f"journal offsets {position.offset} to {message.offset - 1} are missing")
        position.offset += 1
        position.chain = journal.extend_chain(position.chain, message)
        match record := journal.decode(message):
            case EventBatch():
                return self._unseen_events(record, message.offset)
            case SettingsChange():
                self.model = record.model
                tuned = {name: getattr(record.settings, name) for name in self.tunable}
                before, self.settings = self.settings, replace(self.settings, **tuned)
                return None if self.settings == before else self.settings
            case None:
                log.warning("skipped a message that is no journal record", extra={"offset": message.offset})
        return record

    def _unseen_events(self, batch: EventBatch, offset: int) -> pa.Table | None:
        position = self.position
        expected = position.sources.get(batch.partition, batch.start if batch.afresh else 0)
        if batch.end <= expected:
            return None
        if batch.start > expected:
            missing = f"messages {expected} to {batch.start - 1} of events partition {batch.partition}"
            if not batch.afresh:
                raise BrokenJournal(f"the journal lacks {missing}, which belong before its offset {offset}")
            log.error(f"{missing} expired before they were read")
            position.lost += batch.start - expected
        position.sources[batch.partition] = batch.end
        position.rejected += len(journal.unpack_table(batch.rejects, journal.REJECTS, expected))
        self.oldest = min(self.oldest or batch.oldest, batch.oldest)
        events = journal.unpack_table(batch.events, EVENTS, expected)
        if not np.isin(events["kind"].to_numpy(), list(Kind)).all():
            raise AsoundError(f"journal offset {offset} holds a newer kind of event; upgrade asound-stream")
        return self._usable(self._timed(events, offset) if self.settings.needs_time else events, offset)

    def _usable(self, events: pa.Table, offset: int) -> pa.Table:
        """Ingest screens events too, but only the journal's order can say which came first."""
        screening = screen(events, self.settings.known_scorer or self.position.scorer)
        self.position.scorer = screening.scorer
        if not (rejected := len(screening.unusable)):
            return events
        reason = screening.reason(screening.unusable[0])
        log.warning(f"rejected events: {reason}", extra={"offset": offset, "events": rejected})
        self.position.rejected += rejected
        return events.take(np.delete(np.arange(len(events)), screening.unusable))

    def _timed(self, events: pa.Table, offset: int) -> pa.Table:
        """Ingest rejects events with no time too, but it may have run under other settings."""
        if not events["time"].null_count:
            return events
        timeless = np.isin(events["kind"].to_numpy(), (Kind.CHECKPOINT, Kind.FORGET, Kind.ATTRIBUTES))
        timed = events.filter(timeless | events["time"].is_valid().to_numpy())
        if rejected := len(events) - len(timed):
            log.warning("rejected events that have no time", extra={"offset": offset, "events": rejected})
            self.position.rejected += rejected
        return timed
