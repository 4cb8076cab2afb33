"""Reads a JSON Lines file."""

from collections.abc import Iterable, Iterator
from typing import Any

from asound_stream.errors import BadInput, BadSetting
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.layout import Layout
from asound_stream.events.messages import decode_line
from asound_stream.events.records import Row, rows_of, table_of
from asound_stream.events.screening import Gate
from asound_stream.files.text import check_encoding, raw_bytes
from asound_stream.settings import Settings

Record = dict[str, Any]

ROLES = ("entity", "affiliation", "link", "time", "start", "end")


def read_json_lines(
    name: str, blocks: Iterable[str], first_line: int, layout: Layout, gate: Gate
) -> Iterator[Batch]:
    fields = {role: field for role in ROLES if (field := getattr(layout, role))}
    unseen = {*layout.features, *filter(None, [layout.end])}  # any one event may lack them, but not all
    number = first_line - 1
    for block in blocks:
        rows: list[Row] = []
        rejects: list[Reject] = []
        blank = 0
        for line in block[:-1].split("\n"):
            number += 1
            try:
                record = decode_line(check_encoding(line, layout.encoding))
                if type(record) is dict and len(record) == 1 and "settings" in record:
                    settings = _settings_of(record["settings"])
                    gate.scorer = gate.scorer or settings.known_scorer
                    gate.needs_time |= settings.needs_time
                    yield Batch(table_of(rows), rejects, blank, settings=settings)
                    rows, rejects, blank = [], [], 0
                    continue
                if (fields or layout.features) and isinstance(record, dict):
                    unseen.difference_update(record, _feature_fields(record))
                    record = _renamed(_with_features(record, layout.features), fields)
                if found := rows_of(record, gate.needs_time, layout):
                    gate.admit(found[0][0])
            except BadInput as error:
                if line.strip():
                    rejects.append(Reject(f"{name} line {number}", str(error), raw_bytes(line), len(rows)))
                continue
            rows += found
            blank += not found
        yield Batch(table_of(rows), rejects, blank)
    if unseen:
        raise BadInput(f"{name}: no event has a field named {' or '.join(map(repr, sorted(unseen)))}")


def _settings_of(given: Any) -> Settings:
    """An exported journal has a line for each change of the service's settings."""
    if not isinstance(given, dict):
        raise BadInput("settings must be an object")
    try:
        return Settings.parse(**given)
    except BadSetting as error:
        raise BadInput(str(error)) from None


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
