"""Firing pairs as rings whose ids last while they grow, merge and shrink. No I/O and no clock."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from asound_stream.alerts import Alert, digest

Names = tuple[str, str]


class Tie(msgspec.Struct, frozen=True, gc=False):
    """A firing pair."""

    a: str
    b: str
    posterior: float  # the highest that was seen
    shared: int
    alert: str
    sequence: int  # at which it fired
    ring: str | None = None  # None while it is marked as known


class Ring(msgspec.Struct):
    id: str
    founded: int
    told: dict[str, str | None] = {}  # the subscriptions that know of it, and the last delivery to each


class Update(NamedTuple):
    sequence: int
    tie: Tie | None  # None when the pair has resolved

    @classmethod
    def of(cls, alert: Alert) -> "Update":
        tie = Tie(alert.a, alert.b, alert.posterior, alert.shared, alert.id, alert.sequence)
        return cls(alert.sequence, tie if alert.state == "firing" else None)


class Change(NamedTuple):
    ring: Ring
    before: list[Tie]  # none for a new ring
    after: list[Tie]  # none for one that has resolved
    merged: list[str]
    sequence: int  # of the latest update to it; 0 if only marks changed it


def entities_of(ties: Iterable[Tie]) -> set[str]:
    return {name for tie in ties for name in (tie.a, tie.b)}


def gather(updates: dict[Names, Update], alert: Alert) -> bool:
    """Add the alert, unless it would undo one before it: a ring that came and went is news too."""
    if (alert.a, alert.b) in updates:
        return False
    updates[alert.a, alert.b] = Update.of(alert)
    return True


class Rings:
    """A merged ring keeps the oldest id. When one splits, the largest part keeps it."""

    def __init__(self, ties: Iterable[Tie] = (), rings: Iterable[Ring] = ()) -> None:
        self.ties = {(tie.a, tie.b): tie for tie in ties}
        self.rings = {ring.id: ring for ring in rings}
        self._known = {pair for pair, tie in self.ties.items() if tie.ring is None}
        self._members: dict[str, list[Tie]] = defaultdict(list)
        self._ring_of: dict[str, str] = {}
        self._enrol(self.ties.values())

    def apply(self, updates: Mapping[Names, Update], known: set[Names]) -> tuple[list[Change], set[Names]]:
        """The rings that were touched, and the pairs whose ties changed. Known pairs join no ring."""
        changed = updates.keys() | ((known ^ self._known) & self.ties.keys())
        self._known = known
        before = self._disband({name for pair in changed for name in pair})
        for pair, update in updates.items():
            if update.tie:
                self.ties[pair] = update.tie
            else:
                self.ties.pop(pair, None)
        for pair in changed & known & self.ties.keys():
            self.ties[pair] = replace(self.ties[pair], ring=None)
        pairs = changed | {(tie.a, tie.b) for ties in before.values() for tie in ties}
        parts = list(components([self.ties[pair] for pair in sorted(pairs - known) if pair in self.ties]))
        latest: dict[str, int] = defaultdict(int)
        for pair in updates.keys() - known:
            for name in pair:
                latest[name] = max(latest[name], updates[pair].sequence)

        changes = []
        for ring, ties, merged in self._successors(before, parts):
            changed |= {(tie.a, tie.b) for tie in ties if tie.ring != ring.id}
            after, earlier = [replace(tie, ring=ring.id) for tie in ties], before.get(ring.id, [])
            self._enrol(after)
            sequence = max(latest[name] for name in entities_of(after + earlier))
            changes.append(Change(ring, earlier, after, merged, sequence))
        return changes, changed

    def _successors(
        self, before: dict[str, list[Tie]], parts: list[list[Tie]]
    ) -> Iterator[tuple[Ring, list[Tie], list[str]]]:
        """Each ring, its ties from now on, and the ids that it absorbs."""
        part_of = {name: number for number, ties in enumerate(parts) for name in entities_of(ties)}
        forebears: list[list[Ring]] = [[] for _ in parts]
        for ring in sorted((self.rings.pop(id) for id in before), key=lambda ring: (ring.founded, ring.id)):
            names = sorted(entities_of(before[ring.id]) & part_of.keys())
            if names:
                forebears[Counter(part_of[name] for name in names).most_common(1)[0][0]].append(ring)
            else:
                yield ring, [], []
        for ties, rings in zip(parts, forebears, strict=True):
            ring, *absorbed = rings or [new_ring(ties)]
            for each in absorbed:
                ring.told = each.told | ring.told
            self.rings[ring.id] = ring
            yield ring, ties, [each.id for each in absorbed]

    def _disband(self, names: set[str]) -> dict[str, list[Tie]]:
        ids = {self._ring_of[name] for name in names & self._ring_of.keys()}
        disbanded = {id: self._members.pop(id) for id in ids}
        for ties in disbanded.values():
            for name in entities_of(ties):
                del self._ring_of[name]
        return disbanded

    def _enrol(self, ties: Iterable[Tie]) -> None:
        for tie in ties:
            if tie.ring:
                self.ties[tie.a, tie.b] = tie
                self._members[tie.ring].append(tie)
                self._ring_of[tie.a] = self._ring_of[tie.b] = tie.ring


def new_ring(ties: list[Tie]) -> Ring:
    first = min(ties, key=lambda tie: (tie.sequence, tie.a, tie.b))
    # Its present ring goes in too: a part that splits off may take the pair that founded the whole.
    return Ring(digest(first.alert, first.ring)[:16], first.sequence)


def components(ties: list[Tie]) -> Iterator[list[Tie]]:
    incident = defaultdict(list)
    for tie in ties:
        incident[tie.a].append(tie)
        incident[tie.b].append(tie)
    for start in list(incident):
        part, frontier = [], [start]
        while frontier:
            name = frontier.pop()
            for tie in incident.pop(name, ()):
                if (other := tie.b if tie.a == name else tie.a) in incident:
                    part.append(tie)
                    frontier.append(other)
        if part:
            yield part
