"""Reads CSV and TSV. Arrow parses a block at a time; a block with a flaw is gone through row by row."""

import re
from collections.abc import Generator, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from msgspec.structs import replace

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch, Reject
from asound_stream.events.layout import Layout
from asound_stream.events.limits import LINE_TOO_LONG, LONGEST_LINE
from asound_stream.events.schema import EVENTS
from asound_stream.events.tables import Cells, Locate, check_table
from asound_stream.events.times import ROUNDED
from asound_stream.files.header import Header, find_header
from asound_stream.files.text import check_encoding, raw_bytes

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


def read_delimited(name: str, blocks: Iterator[str], layout: Layout, needs_time: bool) -> Iterator[Batch]:
    header, blocks = find_header(name, blocks, layout, needs_time)
    parser = BlockParser(name, header, layout, needs_time)
    number = header.line + 1
    for block in Grammar(header.separator).whole_rows(blocks):
        yield parser.parse(block, number)
        number += block.count("\n")


class Grammar:
    """Where rows end, which Arrow does not tell: a quoted cell may hold line breaks.

    Arrow lets a stray quote swallow the rows after it. Here it spoils only its own line.
    """

    def __init__(self, separator: str) -> None:
        between = re.escape(separator)
        # A cell is unquoted, or quoted whole, or (as in `"Weird Al" Yankovic`) quoted in part on one line.
        in_part = rf'"[^"\n]*+(?:""[^"\n]*+)*+"[^{between}\n]*+'
        cell = rf'(?>(?!")[^{between}\n]*+|{QUOTED} *?(?=[{between}\n])|{in_part})'
        self.row = re.compile(rf"{cell}(?:{between}{cell})*+\n")
        self.rows = re.compile(rf"(?:{self.row.pattern})*+")
        self.open_row = re.compile(rf'(?:{cell}{between})*+"[^"]*+(?:""[^"]*+)*+\Z')
        self.quoted_cell = re.compile(rf"(?<![^{between}]){QUOTED}")

    def whole_rows(self, blocks: Iterator[str]) -> Iterator[str]:
        """Blocks of well-quoted rows. A line with a stray quote comes alone."""
        rest = ""
        for block in blocks:
            rest = yield from self._cut(rest + block, may_continue=True)
        yield from self._cut(rest, may_continue=False)

    def _cut(self, text: str, may_continue: bool) -> Generator[str, None, str]:
        start = 0
        while start < len(text):
            rows = self.rows.match(text, start) if text.find('"', start) >= 0 else None
            end = rows.end() if rows else len(text)
            if end == start:
                if may_continue and len(text) - start <= LONGEST_LINE and self.open_row.match(text, start):
                    break
                end = text.index("\n", start) + 1
            yield text[start:end]
            start = end
        return text[start:]


class BlockParser:
    def __init__(self, name: str, header: Header, layout: Layout, needs_time: bool) -> None:
        self.name, self.header, self.layout, self.needs_time = name, header, layout, needs_time
        self.grammar = Grammar(header.separator)

    def parse(self, block: str, first_line: int) -> Batch:
        if '"' in block and not self.grammar.row.match(block):
            reason = LINE_TOO_LONG if len(block) > LONGEST_LINE else "a quote is opened and not closed"
            return Batch(EVENTS.empty_table(), [Reject(self._place(first_line), reason, raw_bytes(block))])
        if len(block) <= LONGEST_LINE and self.header.text not in block and "E+" not in block:
            try:
                cells = self._cells(check_encoding(block, self.layout.encoding))
            except (BadInput, pa.ArrowInvalid):
                return self._parse_with_care(block, first_line)
            batch = self._check(cells, lambda row: ("", b""))
            if not batch.rejects:
                return batch
        return self._parse_with_care(block, first_line)

    def _parse_with_care(self, block: str, line: int) -> Batch:
        sources, rows, flaws = [], [], {}
        for text in self.grammar.row.findall(block):
            if not self._is_filler(text):
                sources.append((self._place(line), raw_bytes(text)))
                try:
                    rows.append(self._sound_row(text))
                except BadInput as error:
                    flaws[self._place(line)] = str(error)
                    rows.append(self._empty_row)  # keeps its place, and is rejected for want of an entity
            line += text.count("\n")
        cells = self._cells(b"".join(rows))
        for role in cells.keys() - {"time", "type"}:
            rounded = pc.match_substring_regex(cells[role], f"^{ROUNDED.pattern}$")
            for row in pc.indices_nonzero(rounded).to_pylist():
                flaws[sources[row][0]] = (
                    f"{role} {cells[role][row]} was rounded by a spreadsheet; export the column as text"
                )
            cells["entity"] = pc.if_else(rounded.fill_null(False), None, cells["entity"])
        batch = self._check(cells, sources.__getitem__)
        rejects = [replace(each, reason=flaws.get(each.place, each.reason)) for each in batch.rejects]
        return batch._replace(rejects=rejects)

    def _is_filler(self, text: str) -> bool:
        """An empty row, or the header again where files were joined."""
        is_empty = not text.replace(self.header.separator, "").replace('""', "").strip()
        return is_empty or text.lstrip("\ufeff")[:-1] == self.header.text

    def _sound_row(self, text: str) -> bytes:
        if len(text) > LONGEST_LINE + 1:
            raise BadInput(LINE_TOO_LONG)
        row = check_encoding(text, self.layout.encoding)
        width = self.grammar.quoted_cell.sub("", text).count(self.header.separator) + 1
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
                column_types=used, include_columns=list(used), null_values=[""], strings_can_be_null=True
            ),
        )
        return {
            role: pc.utf8_trim_whitespace(table[names[at]].combine_chunks())
            for role, at in self.header.roles.items()
        }

    def _check(self, cells: Cells, locate: Locate) -> Batch:
        return check_table(cells, self.needs_time, self.layout.time_format, locate)

    def _place(self, line: int) -> str:
        return f"{self.name} line {line}"
