"""A copy of a live system's detector that keeps up with Redis, for queries."""

import threading

from asound_stream.alerts import Pair
from asound_stream.detector import Detector
from asound_stream.store.database import Database, decode_head
from asound_stream.store.head import Head, Layout


class Follower:
    """Takes the stints of shard 0, which are everyone's, and the firing pairs of every shard.

    Whoever queries `detector` holds `lock`. One thread calls `catch_up`.
    """

    def __init__(self, database: Database) -> None:
        self.database, self.lock = database, threading.Lock()
        self._layout = database.layout()
        self.detector = Detector(self._layout.settings)
        self._heads: list[Head | None] = []
        self._chunks, self._last_chunk = 0, b""

    def catch_up(self) -> None:
        layout, heads = self.database.layout(), self.database.heads()
        if heads == self._heads:
            return
        if layout != self._layout or not self._append(layout.shards):
            self._reload(layout)
        self._layout, self._heads = layout, heads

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

    def _reload(self, layout: Layout) -> None:
        """Queries go to the old copy meanwhile."""
        head, chunks, pairs = self._read(layout.shards, 0)
        if head:
            detector = Detector.restore(head.settings, head.progress, (), ())
            detector.follow(head.settings, head.progress, chunks, pairs)
        else:
            detector = Detector(layout.settings)
        with self.lock:
            self.detector = detector
        self._chunks, self._last_chunk = len(chunks), chunks[-1] if chunks else b""

    def _read(self, shards: int, first_chunk: int) -> tuple[Head | None, list[bytes], list[Pair]]:
        head, chunks, pairs = self.database.read_state(0, range(shards), first_chunk)
        return decode_head(head), chunks, pairs
