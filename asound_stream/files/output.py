"""Writes results to standard output as a table, CSV or JSON Lines."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from numbers import Real
from types import SimpleNamespace
from typing import Any, TextIO

import msgspec

CHUNK = 1_000  # rows held at a time
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")  # such as a Telegram chat's id, which no spreadsheet runs

Rows = Iterable[Mapping[str, Any]]


def write(rows: Rows, columns: Sequence[str], format: str) -> None:
    Output(columns, format).write(rows)


class Output:
    """Each `write` is flushed. The first writes the header, even if it has no rows."""

    def __init__(self, columns: Sequence[str], format: str, stream: TextIO | None = None) -> None:
        self.columns = list(columns)
        self.stream = stream or sys.stdout
        if isinstance(self.stream, io.TextIOWrapper):  # data is UTF-8 whatever the locale
            self.stream.reconfigure(
                encoding=None if format == "table" else "utf-8", errors="backslashreplace"
            )
        self.render = {"table": self._table, "csv": self._csv, "jsonl": self._json_lines}[format]
        self.started = False
        self.widths = [len(column) for column in columns]

    def write(self, rows: Rows) -> None:
        cells = ([row.get(column) for column in self.columns] for row in rows)
        while (chunk := list(islice(cells, CHUNK))) or not self.started:
            self.stream.write(self.render(chunk))
            self.started = True
        self.stream.flush()

    def _json_lines(self, rows: list[list[Any]]) -> str:
        return _json.encode_lines([dict(zip(self.columns, row, strict=True)) for row in rows]).decode()

    def _csv(self, rows: list[list[Any]]) -> str:
        lines: list[str] = []
        # With "\r\n" as its line end the writer quotes a cell that holds either character.
        writer = csv.writer(SimpleNamespace(write=lines.append))
        if not self.started:
            writer.writerow(self.columns)
        writer.writerows(map(_csv_cell, row) for row in rows)
        return "".join(line[:-2] + "\n" for line in lines)

    def _table(self, rows: list[list[Any]]) -> str:
        """Columns only ever widen, so that rows written later line up. Nothing is cut to fit."""
        from rich.cells import cell_len

        shown = [[_table_cell(value) for value in row] for row in rows]
        for at, width in enumerate(self.widths):
            self.widths[at] = max([width, *(cell_len(row[at]) for row in shown)])
        numeric = [any(isinstance(row[at], Real) for row in rows) for at in range(len(self.columns))]
        if not self.started:
            shown = [self.columns, ["-" * width for width in self.widths], *shown]
        lines = []
        for row in shown:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, self.widths, strict=True)]
            padded = zip(row, gaps, numeric, strict=True)
            lines.append("  ".join(gap + cell if right else cell + gap for cell, gap, right in padded))
        return "".join(line.rstrip() + "\n" for line in lines)


def printable(text: str) -> str:
    """Text that is safe on a terminal: control and invisible characters are spelled out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise NotImplementedError(f"cannot write a {type(value).__name__}")
    return value.tolist()


_json = msgspec.json.Encoder(enc_hook=_from_numpy)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) and not PLAIN_NUMBER.fullmatch(value) else value
    if value is None or isinstance(value, int | float | Real):
        return value
    if isinstance(value, datetime):
        return msgspec.to_builtins(value)
    return _json.encode(value).decode()


def _table_cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, float):
        return f"{value:.3e}" if 0 < abs(value) < 0.001 else f"{value:.4f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_table_cell, value))
    if isinstance(value, msgspec.Struct):
        return _table_cell(msgspec.structs.astuple(value)[0])  # its first field names it
    return printable(str(value))
