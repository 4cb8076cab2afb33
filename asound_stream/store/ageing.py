"""Which of a shard's alerts have outlived the retention. The journal can still give them again."""

import msgspec

KEPT = 1000  # a shard's newest alerts stay however old they are, so that a quiet system keeps its history
MARKS = 16  # in one retention period


class Ageing(msgspec.Struct, frozen=True):
    """It goes by the stream's clock, since an alert's own time may be that of a misdated event."""

    marks: tuple[tuple[int, int], ...] = ()  # a reading of the clock, and how many alerts there were by then
    expired: int = 0  # the alerts up to this number leave Redis once they are relayed

    def advanced(self, clock: int, alerts: int, retention: int) -> "Ageing":
        marks = [mark for mark in self.marks if mark[0] <= clock]  # a backfill turns the clock back
        if not marks or clock > marks[-1][0] + retention // MARKS:
            marks.append((clock, alerts))
        old = [mark for mark in marks if mark[0] < clock - retention]
        expired = min(old[-1][1], alerts - KEPT) if old else 0
        return Ageing(tuple(marks[max(len(old) - 1, 0) :]), max(expired, self.expired))
