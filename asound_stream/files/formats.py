"""Opens one file, and tells its format by how it starts, since a pipe has no name to go by."""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch
from asound_stream.events.layout import Layout
from asound_stream.events.screening import Gate
from asound_stream.files.delimited import read_delimited
from asound_stream.files.json_lines import read_json_lines
from asound_stream.files.text import chunks, has_more, line_blocks, wrong_encoding

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
UNREADABLE = {
    b"PK\x03\x04": "a workbook or a zip archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_file(
    path: str | Path, layout: Layout, gate: Gate, advance: Callable[[int], None]
) -> Iterator[Batch]:
    name = name_of(path)
    try:
        with ExitStack() as stack:
            source = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            counted = Counted(source, advance)
            file = io.BufferedReader(counted)
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file
            start = stream.peek(8)
            for signature, what in UNREADABLE.items():
                if start.startswith(signature):
                    raise BadInput(f"{name}: this is {what}")
            if not start.startswith(PARQUET):
                blocks = line_blocks(name, chunks(stream, lambda: has_more(source)), layout.encoding)
                yield from _read_text(name, blocks, layout, gate)
                return

            from asound_stream.files.parquet import read_parquet  # slow to import

            if stream is file and source.seekable():
                yield from read_parquet(name, source, layout, gate, counted.skip_to_share)
            else:  # Parquet is read from its end
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, copy)
                yield from read_parquet(name, copy, layout, gate, lambda share: None)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BadInput(f"{name}: the gzip file is damaged or cut short: {error}") from None
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror or error}") from None


class Counted(io.RawIOBase):
    """Reports the bytes that are read from a file, before any unpacking."""

    def __init__(self, source: Any, advance: Callable[[int], None]) -> None:
        self.source, self.advance = source, advance
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self.source.read1(len(buffer))
        buffer[: len(piece)] = piece
        self._count_to(self.count + len(piece))
        return len(piece)

    def skip_to_share(self, share: float) -> None:
        self._count_to(max(self.count, round(share * self.source.seek(0, io.SEEK_END))))

    def _count_to(self, count: int) -> None:
        self.advance(count - self.count)
        self.count = count


def _read_text(name: str, blocks: Iterator[str], layout: Layout, gate: Gate) -> Iterator[Batch]:
    first_line = 1
    for block in blocks:
        block = block.lstrip("\ufeff")
        if start := block.lstrip():
            break
        first_line += block.count("\n")
    else:
        return
    if "\0" in start[:4]:  # how UTF-16 shows when it is read as anything else
        raise BadInput(f"{name}: {wrong_encoding(layout.encoding)}")
    if re.match(r"\[\s*(\{|\]|$)|\{ *\n", start):
        raise BadInput(f"{name}: JSON must have one event on each line, with no list around them; try jq -c")
    reader = read_json_lines if start.startswith("{") else read_delimited
    yield from reader(name, chain([block], blocks), first_line, layout, gate)
