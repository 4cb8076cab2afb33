"""The quoting rules of CSV."""

import re
from collections.abc import Generator, Iterator

import numpy as np

from asound_stream.events.limits import LONGEST_LINE
from asound_stream.files.text import byte_codes

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Grammar:
    """Where rows end, which Arrow does not tell: a quoted cell may hold line breaks.

    Arrow lets a stray quote swallow the rows after it. Here it spoils only its own line.
    """

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.edges = f'{separator}\n"'.encode()
        between = re.escape(separator)
        # A cell is unquoted, or quoted whole, or (as in `"Weird Al" Yankovic`) quoted in part on one line.
        in_part = rf'"[^"\n]*+(?:""[^"\n]*+)*+"[^{between}\n]*+'
        cell = rf'(?>(?!")[^{between}\n]*+|{QUOTED} *?(?=[{between}\n])|{in_part})'
        self.row = re.compile(rf"{cell}(?:{between}{cell})*+\n")
        self.rows = re.compile(rf"(?:{self.row.pattern})*+")
        self.open_row = re.compile(rf'(?:{cell}{between})*+"[^"]*+(?:""[^"]*+)*+\Z')
        self.quoted_cell = re.compile(rf"(?<![^{between}]){QUOTED}")

    def width(self, row: str) -> int:
        return self.quoted_cell.sub("", row).count(self.separator) + 1

    def whole_rows(self, blocks: Iterator[str]) -> Iterator[str]:
        """Blocks of well-quoted rows. A line with a stray quote comes alone."""
        rest = ""
        for block in blocks:
            rest = yield from self._cut(rest + block, may_continue=True)
        yield from self._cut(rest, may_continue=False)

    def _is_strictly_quoted(self, text: str) -> bool:
        """Whether each quote opens a cell, closes one or is doubled. Far quicker than matching `rows`."""
        if '"' not in text:
            return True
        codes = byte_codes(text)
        quotes = np.flatnonzero(codes == ord('"'))
        before, after = codes[quotes[::2] - 1], codes[quotes[1::2] + 1]  # -1 finds the last line's end
        return len(quotes) % 2 == 0 and not np.append(before, after).tobytes().translate(None, self.edges)

    def _cut(self, text: str, may_continue: bool) -> Generator[str, None, str]:
        if text and self._is_strictly_quoted(text):
            yield text
            return ""
        start = 0
        while start < len(text):
            rows = self.rows.match(text, start)
            end = rows.end() if rows else start
            if end == start:
                if may_continue and len(text) - start <= LONGEST_LINE and self.open_row.match(text, start):
                    break
                end = text.index("\n", start) + 1
            yield text[start:end]
            start = end
        return text[start:]
