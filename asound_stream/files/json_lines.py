"""Reads a JSON Lines file."""

from collections.abc import Iterable, Iterator
from typing import Any

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.layout import Layout
from asound_stream.events.messages import decode_line
from asound_stream.events.records import Row, rows_of, table_of
from asound_stream.files.text import check_encoding, raw_bytes


def read_json_lines(
    name: str, blocks: Iterable[str], first_line: int, layout: Layout, needs_time: bool
) -> Iterator[Batch]:
    fields = {
        role: field for role in ("entity", "affiliation", "link", "time") if (field := getattr(layout, role))
    }
    number = first_line - 1
    for block in blocks:
        rows: list[Row] = []
        rejects = []
        blank = 0
        for line in block[:-1].split("\n"):
            number += 1
            try:
                record = decode_line(check_encoding(line, layout.encoding))
                found = rows_of(
                    _renamed(record, fields) if fields else record, needs_time, layout.time_format
                )
            except BadInput as error:
                if line.strip():
                    rejects.append(Reject(f"{name} line {number}", str(error), raw_bytes(line), len(rows)))
                continue
            rows += found
            blank += not found
        yield Batch(table_of(rows), rejects, blank)


def _renamed(record: Any, fields: dict[str, str]) -> Any:
    """As in a table, a chosen field displaces those that would compete with it."""
    if not isinstance(record, dict):
        return record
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
    return renamed
