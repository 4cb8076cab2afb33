"""The group finder: events in, joins and leaves out. It does no I/O and reads no clock."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
import numpy as np
import pyarrow as pa

from asound_stream.alerts import alert_id, moment_of
from asound_stream.errors import BadInput, BadSetting
from asound_stream.events import Kind, from_frame, from_record
from asound_stream.events.commands import split_at_commands
from asound_stream.groups.aliases import Aliases
from asound_stream.groups.evidence import Evidence
from asound_stream.groups.grouping import Grouping
from asound_stream.groups.history import History
from asound_stream.groups.model import Assumptions
from asound_stream.groups.results import Alias, Change, Membership, Reasoning
from asound_stream.groups.roster import Roster
from asound_stream.groups.search import MOST_GROUPS
from asound_stream.index.names import from_arrow, to_arrow
from asound_stream.index.pruning import ignored
from asound_stream.index.stints import NO_TIME
from asound_stream.settings import Settings

FIRST_REFIT = 256  # rows of links and attributes
JOINS_AT, LEAVES_BELOW = 0.95, 0.5  # apart, so that memberships do not flap


class Progress(msgspec.Struct):
    sequence: int = 0  # as the pair detector counts it
    time: int = NO_TIME  # of the last link that had one
    applied: int = 0
    repeated: int = 0  # counted at checkpoints
    ignored: int = 0  # a part of `applied`
    blank: int = 0  # rows with nothing in them, which `learn_one` and `learn_many` skipped
    fresh: int = 0  # changes to the history since the last checkpoint
    due: int = FIRST_REFIT  # how many bring on the next


class GroupFinder:
    """Finds overlapping groups and aliases in links.

    Joins and leaves depend on the ordered events and the settings, and on nothing else. Queries change
    nothing. Use it from one thread at a time.

    `groups` is their number, if it is known. With `follow=False` nothing is fitted until a query asks,
    which is quicker, and nothing is announced. Other keywords are settings, such as `retention="30d"`.
    """

    def __init__(
        self, settings: Settings | None = None, *, groups: int | None = None, follow: bool = True,
        innocent_links: bool = True, innocent_members: bool = True, **given: Any,
    ) -> None:  # fmt: skip
        if settings is not None and given:
            raise BadSetting("give either a Settings or keywords, not both")
        if groups is not None and not (isinstance(groups, int | np.integer) and 1 <= groups <= MOST_GROUPS):
            raise BadSetting(f"groups is a whole number from 1 to {MOST_GROUPS:,}; got {groups!r}")
        self.settings = settings or Settings.parse(**given)
        self.history, self.roster, self.progress = History(), Roster(), Progress()
        self._count, self._follows = groups, follow
        self._assumptions = Assumptions(innocent_links, innocent_members)
        self._grouping: Grouping | None = None
        self._aliases: Aliases | None = None

    def learn_one(self, event: Mapping[str, Any]) -> list[Change]:
        events = from_record(event, self.settings)
        self.progress.blank += not len(events)
        return self.learn_events(events)

    def learn_many(self, frame: Any) -> list[Change]:
        """Learn from a pandas, Polars or Arrow table, or a list of events. One bad row, and none is."""
        batch = from_frame(frame, self.settings)
        self.progress.blank += batch.blank
        return self.learn_events(batch.events)

    def learn_attributes(self, frame: Any) -> list[Change]:
        """Learn from a table with an `entity` column. Every other column is an attribute."""
        rows = frame.to_dict("records") if hasattr(frame, "iloc") else pa.table(frame).to_pylist()
        return self.learn_many([{"entity": row.pop("entity", None), "attributes": row} for row in rows])

    def learn_events(self, events: pa.Table) -> list[Change]:
        """Learn from checked events. Those that are for the pair detector are counted and passed over."""
        changes: list[Change] = []
        for run, command in split_at_commands(events.combine_chunks()):
            while len(run):
                run = run[self._learn_until_due(run.to_batches()[0]) :]
                changes += [] if self.until_checkpoint else self.checkpoint()
            if command is not None:
                self.progress.applied += 1
                changes += self.checkpoint() if command.forgets is None else self._forget(command.forgets)
        return changes

    def finish(self, events: pa.Table) -> list[Change]:
        return self.learn_events(events) + self.checkpoint()

    def checkpoint(self) -> list[Change]:
        """Apply retention, refine the chart, and announce who has joined or left."""
        progress = self.progress
        if not progress.fresh:
            return []
        repeats = self.history.prune(self.settings)
        progress.applied -= repeats
        progress.repeated += repeats
        progress.fresh, progress.due = 0, max(FIRST_REFIT, len(self.history.rows()) // 4)
        self._grouping = self._aliases = None
        return self._announce(self._fitted()) if self._follows else []

    def retune(self, settings: Settings) -> list[Change]:
        """Change the ignore lists or the retention."""
        self.settings = settings
        if not self.progress.sequence:
            return []
        self.progress.sequence += 1
        self._touch()
        return self.checkpoint()

    def grouping(self) -> Grouping:
        """The groups as of now, which answer queries about members, probabilities and moves."""
        evidence = self._fitted().evidence
        if self._count and self._count > evidence.entity_count > 0:
            raise BadInput(
                f"{self._count:,} groups are more than the {evidence.entity_count:,} entities in links"
            )
        return self._fitted()

    def groups(self, *entities: str, group: int | None = None) -> list[Membership]:
        return self.grouping().memberships(*entities, group=group)

    def owners(self, since_row: int = 0) -> dict[str, int | None]:
        """The announced group that owns each link, or None for an innocent one. No refit is needed."""
        links = np.unique(self.history.rows()["affiliation"][since_row:])
        return self.roster.owners(self.history, links) if len(links) else {}

    def aliases(
        self, top: int = 20, *, of: str | None = None, ranking: Literal["company", "group-size"] = "company"
    ) -> list[Alias]:
        if top < 1:
            raise BadInput(f"top is 1 or more; got {top}")
        if ranking == "company":
            return self._matched().by_company(top, of)
        if ranking != "group-size":
            raise BadInput(f"the ranking is company or group-size; got {ranking!r}")
        groups: dict[int, list[str]] = {}
        for each in self.groups():
            if each.probability >= 0.5:
                groups.setdefault(each.group, []).append(each.entity)
        return self._matched().by_group_size(groups.values(), top, of)

    def explain_alias(self, a: str, b: str) -> Reasoning:
        return self._matched().explain(a, b)

    @property
    def until_checkpoint(self) -> int:
        return max(self.progress.due - self.progress.fresh, 0)

    def _learn_until_due(self, events: pa.RecordBatch) -> int:
        """Returns how many of the events were taken."""
        progress, kinds = self.progress, from_arrow(events["kind"], np.uint8)
        skipped = ignored(events, self.settings)
        is_usable = np.isin(kinds, (Kind.LINK, Kind.ATTRIBUTES)) & ~skipped
        used = np.flatnonzero(is_usable)[: self.until_checkpoint]
        count = int(used[-1]) + 1 if len(used) == self.until_checkpoint else len(events)
        links, described = (
            events.take(to_arrow(used[kinds[used] == kind])) for kind in (Kind.LINK, Kind.ATTRIBUTES)
        )
        if len(links):
            self.history.add(links)
            progress.time = next(iter(links["time"].drop_null()[-1:].to_pylist()), progress.time)
        for row in described.to_pylist():
            self.history.describe(row["entity"], row["attributes"], row["time"])
        progress.sequence += count
        progress.applied += count
        progress.ignored += int(skipped[:count].sum())
        if len(used):
            self._touch(len(used))
        return count

    def _forget(self, entity: str) -> list[Change]:
        self.progress.sequence += 1
        self._touch()
        self.history.forget(entity)
        changes = [
            self._change("left", id, entity, 0.0)
            for id, members in self.roster.members.items()
            if entity in members
        ]
        if changes or any(entity in members for members in self.roster.chart.values()):
            self.roster = self.roster.without(entity)
        return changes + ([] if self.until_checkpoint else self.checkpoint())

    def _touch(self, count: int = 1) -> None:
        self.progress.fresh += count
        self._grouping = self._aliases = None

    def _fitted(self) -> Grouping:
        if self._grouping is None:
            seed = len(self.history.rows())
            self._grouping = Grouping(
                Evidence(self.history), self.roster, self._count, self._assumptions, seed
            )
        return self._grouping

    def _matched(self) -> Aliases:
        if self._aliases is None:
            self._aliases = Aliases(self._grouping.evidence if self._grouping else Evidence(self.history))
        return self._aliases

    def _announce(self, grouping: Grouping) -> list[Change]:
        before = self.roster.members
        now = {(each.group, each.entity): each.probability for each in grouping.memberships()}
        members: dict[int, dict[str, float]] = {id: {} for id in sorted(grouping.chart)}
        for (id, entity), probability in now.items():
            if probability >= (LEAVES_BELOW if entity in before.get(id, ()) else JOINS_AT):
                members[id][entity] = probability
        last_id = max([self.roster.last_id, *members])
        self.roster = Roster(grouping.chart, members, grouping.rates, grouping.evidence.entity_count, last_id)
        return [
            *(self._change("left", *each, now.get(each, 0.0)) for each in _lacking(before, members)),
            *(self._change("joined", *each, now[each]) for each in _lacking(members, before)),
        ]

    def _change(
        self, state: Literal["joined", "left"], group: int, entity: str, probability: float
    ) -> Change:
        sequence = self.progress.sequence
        id = alert_id(self.settings.namespace, state, sequence, str(group), entity)
        return Change(id, state, group, entity, probability, sequence, moment_of(self.progress.time))


def _lacking(
    ours: dict[int, dict[str, float]], theirs: dict[int, dict[str, float]]
) -> Iterator[tuple[int, str]]:
    return (
        (id, entity) for id in sorted(ours) for entity in sorted(ours[id].keys() - theirs.get(id, {}).keys())
    )
