"""Reads CSV and TSV. Arrow parses a block at a time; a block with a flaw is gone through row by row."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from msgspec.structs import replace

from asound_stream.errors import BadInput
from asound_stream.events import features
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.cells import Faults, has_no_spaces
from asound_stream.events.layout import Layout
from asound_stream.events.limits import LINE_TOO_LONG, LONGEST_LINE
from asound_stream.events.schema import EVENTS
from asound_stream.events.screening import Gate
from asound_stream.events.tables import Cells, Locate, check_table
from asound_stream.events.times import ROUNDED
from asound_stream.files.grammar import Grammar
from asound_stream.files.header import Header, find_header
from asound_stream.files.text import check_encoding, count_lines, raw_bytes

UNIT = r"-+|\([^()\n]*\)|\[[^\[\]\n]*\]"
ROW_OF_UNITS = "this looks like a row of units or dashes under the header; take it out"


def read_delimited(
    name: str, blocks: Iterator[str], first_line: int, layout: Layout, gate: Gate
) -> Iterator[Batch]:
    header, blocks = find_header(name, blocks, first_line, layout, gate.needs_time)
    parser = BlockParser(name, header, layout, gate)
    number = header.line + 1
    for block in parser.grammar.whole_rows(blocks):
        yield parser.parse(block, number)
        number += count_lines(block)


class BlockParser:
    def __init__(self, name: str, header: Header, layout: Layout, gate: Gate) -> None:
        self.name, self.header, self.gate = name, header, gate
        self.layout = replace(layout, separator=header.separator)
        self.grammar = Grammar(header.separator)
        self.units = re.compile(rf'(?:{UNIT}|[ "{re.escape(header.separator)}])++\n')

    def parse(self, block: str, first_line: int) -> Batch:
        if '"' in block and not self.grammar.row.match(block):
            reason = LINE_TOO_LONG if len(block) > LONGEST_LINE else "a quote is opened and not closed"
            return Batch(EVENTS.empty_table(), [Reject(self._place(first_line), reason, raw_bytes(block))])
        is_plain = self.header.text not in block and not self._starts_with_units(block, first_line)
        if len(block) <= LONGEST_LINE and is_plain:
            try:
                cells = self._cells(check_encoding(block, self.layout.encoding))
            except (BadInput, pa.ArrowInvalid):
                return self._parse_with_care(block, first_line)
            batch = self._check(cells, lambda row: ("", b""))
            may_be_rounded = "+" in block and "E+" in block  # one character is found far sooner
            if not batch.rejects and not (may_be_rounded and _rounded_ids(cells)):
                return batch
        return self._parse_with_care(block, first_line)

    def _parse_with_care(self, block: str, line: int) -> Batch:
        sources, rows, flaws = [], [], {}
        for text in self.grammar.row.findall(block):
            if not self._is_filler(text):
                sources.append((self._place(line), raw_bytes(text)))
                try:
                    rows.append(self._sound_row(text, line))
                except BadInput as error:
                    flaws[self._place(line)] = str(error)
                    rows.append(self._empty_row)  # keeps its place, and is rejected for want of an entity
            line += text.count("\n")
        cells = self._cells(b"".join(rows))
        if rounded := _rounded_ids(cells):
            flaws |= {sources[row][0]: reason for row, reason in rounded.items()}
            is_rounded = pa.array([row in rounded for row in range(len(rows))])
            cells["entity"] = pc.if_else(is_rounded, None, cells["entity"])
        batch = self._check(cells, sources.__getitem__)
        rejects = [replace(each, reason=flaws.get(each.place, each.reason)) for each in batch.rejects]
        return batch._replace(rejects=rejects)

    def _is_filler(self, text: str) -> bool:
        """An empty row, or the header again where files were joined."""
        is_empty = not text.replace(self.header.separator, "").replace('""', "").strip()
        return is_empty or text.lstrip("\ufeff")[:-1] == self.header.text

    def _starts_with_units(self, text: str, line: int) -> bool:
        return line == self.header.line + 1 and bool(self.units.match(text))

    def _sound_row(self, text: str, line: int) -> bytes:
        if self._starts_with_units(text, line):
            raise BadInput(ROW_OF_UNITS)
        if len(text) > LONGEST_LINE + 1:
            raise BadInput(LINE_TOO_LONG)
        row = check_encoding(text, self.layout.encoding)
        width = self.grammar.width(text)
        if width != self.header.width:
            raise BadInput(f"the header has {self.header.width} columns, but this row has {width}")
        return row

    @property
    def _empty_row(self) -> bytes:
        return (self.header.separator * (self.header.width - 1) + "\n").encode()

    def _cells(self, rows: bytes) -> Cells:
        names = [str(at) for at in range(self.header.width)]
        used = {names[at]: pa.large_string() for at in self.header.roles.values()}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(b"\n" + rows),  # Arrow refuses an empty file, and drops a leading U+FEFF
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(rows) + 2),
            pyarrow.csv.ParseOptions(delimiter=self.header.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=used,
                include_columns=list(used),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,  # we encoded it
            ),
        )
        return {role: _unpadded(table[names[at]]) for role, at in self.header.roles.items()}

    def _check(self, cells: Cells, locate: Locate) -> Batch:
        return check_table(cells, self.gate, self.layout, locate)

    def _place(self, line: int) -> str:
        return f"{self.name} line {line}"


def _unpadded(column: pa.ChunkedArray) -> pa.Array:
    cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if has_no_spaces(cells):
        return cells
    return pc.utf8_trim_whitespace(pc.ascii_rtrim(cells, "\0"))  # fixed-width exports pad with NUL


def _rounded_ids(cells: Cells) -> Faults:
    """A spreadsheet saves a long number as 1.23457E+17, which would merge different ids."""
    faults = {}
    for role in sorted(cells.keys() - {"time", "type", "start", "end"}):
        if role.startswith(features.ROLE):
            continue
        is_rounded = pc.match_substring_regex(cells[role], f"^{ROUNDED.pattern}$")
        for row in pc.indices_nonzero(is_rounded).to_pylist():
            faults[row] = f"{role} {cells[role][row]} was rounded by a spreadsheet; export the column as text"
    return faults
