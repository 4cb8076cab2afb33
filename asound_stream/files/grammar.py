"""The quoting rules of CSV."""

import re
from collections.abc import Generator, Iterator

from asound_stream.events.limits import LONGEST_LINE

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Grammar:
    """Where rows end, which Arrow does not tell: a quoted cell may hold line breaks.

    Arrow lets a stray quote swallow the rows after it. Here it spoils only its own line.
    """

    def __init__(self, separator: str) -> None:
        self.separator = separator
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
