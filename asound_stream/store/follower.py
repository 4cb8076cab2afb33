"""A copy of a live system's detector that keeps up with Redis, for queries."""

import threading

from asound_stream.alerts import Pair
from asound_stream.detector import Detector
from asound_stream.store.database import Database, decode_head
from asound_stream.store.head import Head


class Follower:
    """Takes the stints of shard 0, which are everyone's, and the firing pairs of every shard.

    Whoever queries `detector` holds `lock`. One thread calls `catch_up`.
    """

    def __init__(self, database: Database) -> None:
        self.database, self.lock = database, threading.Lock()
        self.detector = Detector(database.layout().settings)
        self._heads: list[Head | None] = []
        self._chunks, self._last_chunk = 0, b""

    def catch_up(self) -> None:
        heads = self.database.heads()
        if heads == self._heads:
            return
        if not self._append(len(heads)):
            self._reload(len(heads))
        self._heads = heads

    def _append(self, shards: int) -> bool:
        """False if the stored stints were rewritten, which moves or changes the last chunk that was read."""
        if not self._chunks:
            return False
        head, chunks, pairs = self._read(shards, self._chunks - 1)
        if not head or chunks[:1] != [self._last_chunk]:
            return False
        with self.lock:
            self.detector.follow(head.settings, head.progress, chunks[1:], pairs)
        self._chunks, self._last_chunk = self._chunks - 1 + len(chunks), chunks[-1]
        return self.detector.stint_count == head.stints

    def _reload(self, shards: int) -> None:
        """Queries go to the old copy meanwhile."""
        head, chunks, pairs = self._read(shards, 0)
        if head:
            detector = Detector.restore(head.settings, head.progress, (), ())
            detector.follow(head.settings, head.progress, chunks, pairs)
        else:
            detector = Detector(self.database.layout().settings)
        with self.lock:
            self.detector = detector
        self._chunks, self._last_chunk = len(chunks), chunks[-1] if chunks else b""

    def _read(self, shards: int, first_chunk: int) -> tuple[Head | None, list[bytes], list[Pair]]:
        head, chunks, pairs = self.database.read_state(0, range(shards), first_chunk)
        return decode_head(head), chunks, pairs
