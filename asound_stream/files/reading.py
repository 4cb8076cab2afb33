"""Reads files and pipes, one after another, as one stream of checked events."""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events import Batch, Kind
from asound_stream.events.layout import Layout
from asound_stream.files.delimited import read_delimited
from asound_stream.files.json_lines import read_json_lines
from asound_stream.files.text import chunks, has_more, line_blocks
from asound_stream.settings import Settings

Progress = Callable[[int, int | None], None]

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
UNREADABLE = {
    b"PK\x03\x04": "a workbook or a zip archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


def read(
    paths: Sequence[str | Path],
    settings: Settings,
    layout: Layout,
    *,
    skip_bad_rows: bool = False,
    progress: Progress | None = None,
) -> Iterator[Batch]:
    """The events of CSV, TSV, Parquet and JSON Lines files, gzipped or not; "-" is standard input.

    A bad row raises BadInput once the rows before it have been yielded, unless `skip_bad_rows`.
    `progress` hears the bytes read so far, and the total unless there is a pipe among the files.
    """
    sizes = [_size(path) for path in paths]
    total = None if None in sizes else sum(filter(None, sizes))
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    for path in paths:
        for batch in _read_file(path, layout, settings.needs_time or layout.narrows_time, advance):
            if batch.rejects and not skip_bad_rows:
                first = batch.rejects[0]
                if first.after:
                    yield Batch(_narrow(batch.events.slice(0, first.after), layout), [])
                raise BadInput(str(first))
            events = _narrow(batch.events, layout)
            if events.num_rows or batch.rejects or batch.blank:
                yield batch._replace(events=events)


def _size(path: str | Path) -> int | None:
    """Also finds a misspelt name before any file is read."""
    if str(path) == "-":
        return None
    try:
        size = Path(path).stat().st_size
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return size if Path(path).is_file() else None


def _read_file(
    path: str | Path, layout: Layout, needs_time: bool, advance: Callable[[int], None]
) -> Iterator[Batch]:
    name = "standard input" if str(path) == "-" else str(path)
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
                yield from _read_text(name, blocks, layout, needs_time)
                return

            from asound_stream.files.parquet import read_parquet  # slow to import

            if stream is file and source.seekable():
                yield from read_parquet(name, source, layout, needs_time, counted.skip_to_share)
            else:  # Parquet is read from its end
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, copy)
                yield from read_parquet(name, copy, layout, needs_time, lambda share: None)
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


def _read_text(name: str, blocks: Iterator[str], layout: Layout, needs_time: bool) -> Iterator[Batch]:
    """The first character tells JSON from a table, since a pipe has no file name to go by."""
    empty_lines = 0
    for block in blocks:
        if start := block.lstrip("\ufeff").lstrip():
            break
        empty_lines += block.count("\n")
    else:
        return
    if re.match(r"\[\s*(\{|\]|$)|\{ *\n", start):
        raise BadInput(
            f"{name}: JSON must have one event on each line, with no list around them; see `jq -c`"
        )
    reader = read_json_lines if start.startswith("{") else read_delimited
    yield from reader(name, chain(["\n" * empty_lines + block], blocks), layout, needs_time)


def _narrow(events: pa.Table, layout: Layout) -> pa.Table:
    """Keep the events between `since` and `until`. An erasure holds whenever it was asked for."""
    for bound, compare in ((layout.since, pc.greater_equal), (layout.until, pc.less)):
        if bound is not None:
            inside = compare(events["time"], bound).fill_null(True)
            events = events.filter(pc.or_(inside, pc.equal(events["kind"], int(Kind.FORGET))))
    return events
