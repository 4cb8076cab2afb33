"""The group finder, kept in step with Redis as a shard is (see `shard.py` for the order of commits).

Joins and leaves wait in an outbox, which is emptied once they are on the topic and before the next batch.
So nothing of them piles up in Redis, and no name in it outlives a `forget`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from asound_stream.errors import AsoundError
from asound_stream.groups.finder import GroupFinder, Progress
from asound_stream.groups.history import Description
from asound_stream.groups.results import Change
from asound_stream.groups.roster import Roster
from asound_stream.settings import Settings
from asound_stream.state import unpack
from asound_stream.store.database import Database
from asound_stream.store.head import Position
from asound_stream.store.journal import IdleCheckpoint, Message, pack_table
from asound_stream.store.mirror import Mirror, put
from asound_stream.store.reader import Reader

FORMAT = 1  # of these keys; raise it only for a change that older readers would misread

encode, decode = msgspec.json.encode, msgspec.json.decode


class Keys(NamedTuple):
    """docs/groups.md describes them."""

    head: str
    links: str
    attributes: str
    chart: str
    owners: str
    outbox: str


class Head(msgspec.Struct, frozen=True):
    position: Position
    settings: Settings
    progress: Progress
    rows: int
    format: int = FORMAT


class Commit(NamedTuple):
    head: bytes
    whole: bool  # whether `links` replaces the stored ones, or adds to them
    links: list[bytes]
    descriptions: dict[str, Description | None]
    roster: Roster | None  # if it has changed, and then `owners` replaces the stored ones
    owners: dict[str, int | None]
    changes: list[Change]


class GroupStore(Mirror):
    def __init__(self, database: Database, settings: Settings, count: int | None = None) -> None:
        """Load the finder. `settings` are those of the namespace before its journal's first record."""
        self.keys = keys = Keys(*(f"{database.namespace}:groups:{name}" for name in Keys._fields))
        with database.errors():
            read = database.client.pipeline().get(keys.head).lrange(keys.links, 0, -1)
            stored_head, links, attributes, chart = read.hgetall(keys.attributes).get(keys.chart).execute()
        super().__init__(database, keys.head, stored_head)
        head = self._decode_head(stored_head) if stored_head else Head(Position(), settings, Progress(), 0)
        self.reader = Reader(head.settings, head.position)
        self.finder = finder = GroupFinder(head.settings, groups=count)
        finder.progress, finder.roster = head.progress, decode(chart or b"{}", type=Roster)
        finder.history.load(
            unpack(links),
            {name.decode(): decode(each, type=Description) for name, each in attributes.items()},
        )
        if finder.history.stored != head.rows:
            raise AsoundError(
                f"{keys.head} counts {head.rows:,} rows of links, but Redis holds "
                f"{finder.history.stored:,}. {database.how_to_rebuild()}"
            )

    def apply(self, messages: Iterable[Message]) -> Commit:
        """In memory only."""
        finder, history, roster, changes = self.finder, self.finder.history, self.finder.roster, []
        for step in self.reader.steps(messages):
            if isinstance(step, IdleCheckpoint):
                changes += finder.checkpoint()
            else:
                changes += finder.retune(step) if isinstance(step, Settings) else finder.learn_events(step)
        rows, first = history.rows(), history.stored
        refitted = first is None or finder.roster is not roster
        commit = Commit(
            head=encode(Head(self.reader.position, finder.settings, replace(finder.progress), len(rows))),
            whole=first is None,
            links=[pack_table(pa.table(chunk)) for chunk in history.named(rows[first:])],
            descriptions={entity: history.descriptions.get(entity) for entity in history.redescribed},
            roster=finder.roster if refitted else None,
            owners=finder.owners(0 if refitted else first or 0),
            changes=changes,
        )
        history.stored, history.redescribed = len(rows), set()
        return commit

    def commit(self, commit: Commit) -> None:
        keys = self.keys
        with self.transaction(commit.head) as transaction:
            if commit.whole:
                transaction.unlink(keys.links)
            for chunk in commit.links:
                transaction.rpush(keys.links, chunk)
            put(transaction, keys.attributes, commit.descriptions)
            if commit.roster:
                transaction.set(keys.chart, encode(commit.roster)).unlink(keys.owners)
            put(transaction, keys.owners, commit.owners)
            if commit.changes:
                transaction.rpush(keys.outbox, *map(encode, commit.changes))

    def outbox(self) -> list[Change]:
        with self.database.errors():
            return [
                decode(each, type=Change) for each in self.database.client.lrange(self.keys.outbox, 0, -1)
            ]

    def empty_outbox(self) -> None:
        """Fenced, or a worker that was replaced could drop what its successor has yet to publish."""
        with self.transaction() as transaction:
            transaction.unlink(self.keys.outbox)

    def _decode_head(self, stored: bytes) -> Head:
        if (found := decode(stored)["format"]) > FORMAT:
            raise AsoundError(
                f"{self.keys.head} has format {found}, and this version reads up to {FORMAT}; "
                "upgrade asound-stream"
            )
        return decode(stored, type=Head)


def load_finder(redis_url: str, namespace: str, count: int | None = None) -> GroupFinder:
    """A copy of a live system's links and groups, to query."""
    database = Database(redis_url, namespace)
    return GroupStore(database, database.layout().settings, count).finder
