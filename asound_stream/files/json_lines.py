"""Reads a JSON Lines file."""

from collections.abc import Iterable, Iterator
from typing import Any

from asound_stream.errors import BadInput, BadSetting
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.layout import USUAL, Layout
from asound_stream.events.messages import decode_line, plain_events
from asound_stream.events.records import Row, rows_of, table_of
from asound_stream.events.screening import Gate
from asound_stream.files.text import check_encoding, count_lines, raw_bytes
from asound_stream.settings import Settings

Record = dict[str, Any]

ROLES = ("entity", "affiliation", "link", "time", "start", "end")


def read_json_lines(
    name: str, blocks: Iterable[str], first_line: int, layout: Layout, gate: Gate
) -> Iterator[Batch]:
    parser = LineParser(name, layout, gate)
    # Bytes that another encoding refused could pass for UTF-8.
    is_usual = not (parser.renames or layout.time_format) and layout.encoding == USUAL.encoding
    for block in blocks:
        if is_usual and (events := plain_events(raw_bytes(block).split(b"\n"), gate)):
            yield Batch(events, [])
        else:
            yield from parser.parse(block[:-1].split("\n"), first_line)
        first_line += count_lines(block)
    if parser.unseen:
        missing = " or ".join(map(repr, sorted(parser.unseen)))
        raise BadInput(f"{name}: no event has a field named {missing}")


class LineParser:
    def __init__(self, name: str, layout: Layout, gate: Gate) -> None:
        self.name, self.layout, self.gate = name, layout, gate
        self.fields = {role: field for role in ROLES if (field := getattr(layout, role))}
        self.renames = bool(self.fields or layout.features)
        self.unseen = {*layout.features, *filter(None, [layout.end])}  # an event may lack them, but not all

    def parse(self, lines: list[str], first_line: int) -> Iterator[Batch]:
        """A settings line ends a batch."""
        rows: list[Row] = []
        rejects: list[Reject] = []
        blank = 0
        for number, line in enumerate(lines, first_line):
            try:
                record = decode_line(check_encoding(line, self.layout.encoding))
                if type(record) is dict and len(record) == 1 and "settings" in record:
                    settings = self._adopt(record["settings"])
                    yield Batch(table_of(rows), rejects, blank, settings=settings)
                    rows, rejects, blank = [], [], 0
                else:
                    rows += (found := self._rows(record))
                    blank += not found
            except BadInput as error:
                if line.strip():
                    place = f"{self.name} line {number}"
                    rejects.append(Reject(place, str(error), raw_bytes(line), len(rows)))
        yield Batch(table_of(rows), rejects, blank)

    def _rows(self, record: Any) -> list[Row]:
        if self.renames and isinstance(record, dict):
            self.unseen.difference_update(record, _feature_fields(record))
            record = _renamed(_with_features(record, self.layout.features), self.fields)
        if rows := rows_of(record, self.gate.needs_time, self.layout):
            self.gate.admit(rows[0][0])
        return rows

    def _adopt(self, given: Any) -> Settings:
        """An exported journal has a line for each change of the service's settings."""
        if not isinstance(given, dict):
            raise BadInput("settings must be an object")
        try:
            settings = Settings.parse(**given)
        except BadSetting as error:
            raise BadInput(str(error)) from None
        self.gate.scorer = self.gate.scorer or settings.known_scorer
        self.gate.needs_time |= settings.needs_time
        return settings


def _feature_fields(record: Record) -> Record:
    return record["features"] if isinstance(record.get("features"), dict) else record


def _with_features(record: Record, names: tuple[str, ...]) -> Record:
    if not names or record.keys() & {"forget", "checkpoint", "attributes", "link"}:
        return record
    values = _feature_fields(record)
    others = {field: value for field, value in record.items() if field != "affiliation"}
    return others | {"features": {name: values.get(name) for name in names}}


def _renamed(record: Record, fields: dict[str, str]) -> Record:
    """As in a table, a chosen field displaces those that would compete with it."""
    displaced = {*fields, *fields.values()}
    if fields.keys() & {"affiliation", "link"}:
        displaced |= {"affiliation", "link"}
    if "time" in fields:
        displaced |= {"start", "end"}
    renamed = {field: value for field, value in record.items() if field not in displaced}
    renamed |= {role: record[field] for role, field in fields.items() if field in record}
    if "entity" in fields and "link" in renamed:
        members = renamed.get("entity")
        renamed["entities"] = members if isinstance(members, list) else None
    if "time" in fields and fields["time"] not in record and not record.keys() & {"forget", "checkpoint"}:
        raise BadInput(f"no field is named {fields['time']!r}, which --time gives")
    if "start" in fields and "affiliation" in renamed and fields["start"] not in record:
        raise BadInput(f"no field is named {fields['start']!r}, which --start gives")
    return renamed
