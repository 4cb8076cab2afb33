"""Finds the header of a CSV or TSV file, which may stand below a title."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from asound_stream.errors import BadInput
from asound_stream.events.columns import MissingColumn, Roles, find_roles
from asound_stream.events.layout import Layout
from asound_stream.events.limits import LINE_TOO_LONG, LONGEST_LINE
from asound_stream.files.text import check_encoding

LONGEST_TITLE = 30  # lines that are not empty
SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int
    text: str
    separator: str
    width: int
    roles: Roles


def find_header(
    name: str, blocks: Iterator[str], first_line: int, layout: Layout, needs_time: bool
) -> tuple[Header, Iterator[str]]:
    """The first line that names the columns we need, and the blocks that follow it."""
    number = first_line - 1
    misses: list[tuple[int, str]] = []
    for block in blocks:
        lines = io.StringIO(block)
        while len(misses) <= LONGEST_TITLE and (line := lines.readline()):
            line = line[:-1]
            number += 1
            if not line.strip():
                continue
            if line.startswith('{"'):
                raise BadInput(
                    f"{name} line {number}: JSON Lines can have no other text above its first event"
                )
            try:
                separator, names = _split(line, layout)
                roles = find_roles(names, layout, needs_time)
            except MissingColumn as error:
                run_together = len(names) == 1 or not set(SEPARATORS).isdisjoint("".join(names))
                hint = ". If the columns were not told apart, give --separator" if run_together else ""
                misses.append((sum(map(bool, names)), f"{name} line {number}: {error}{hint}"))
            except (BadInput, csv.Error) as error:
                raise BadInput(_likeliest(misses, 2) or f"{name} line {number}: {error}") from None
            else:
                return Header(number, line, separator, len(names), roles), chain([lines.read()], blocks)
        if len(misses) > LONGEST_TITLE:
            break
    raise MissingColumn(_likeliest(misses, 0) or f"{name}: there is no header")


def _likeliest(misses: list[tuple[int, str]], least_width: int) -> str | None:
    """The complaint about the first of the widest lines: a title has fewer cells than a header."""
    width, complaint = max(misses, key=lambda miss: miss[0], default=(0, None))
    return complaint if width >= least_width else None


def _split(line: str, layout: Layout) -> tuple[str, list[str]]:
    check_encoding(line, layout.encoding)
    if len(line) > LONGEST_LINE:
        raise BadInput(LINE_TOO_LONG)
    try:
        separator = layout.separator or csv.Sniffer().sniff(line[:1000], SEPARATORS).delimiter
    except csv.Error:
        separator = ","
    return separator, next(csv.reader([line], delimiter=separator))
