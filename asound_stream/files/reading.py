"""Reads files and pipes, one after another, as one stream of checked events."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from asound_stream.errors import BadInput
from asound_stream.events import Batch, Kind
from asound_stream.events.layout import Layout
from asound_stream.events.screening import Gate
from asound_stream.files.first_times import doubt_first_times
from asound_stream.files.formats import name_of, read_file
from asound_stream.settings import Settings

Progress = Callable[[int, int | None], None]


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
    gate = Gate(settings.known_scorer, settings.needs_time or layout.narrows_time)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    for path in paths:
        batches = read_file(path, layout, gate, advance)
        if not layout.time_format:
            batches = doubt_first_times(name_of(path), batches, settings.needs_time)
        for batch in batches:
            if settings.scorer is None and gate.scorer:  # refuse a setting that the default has no use for
                settings = replace(settings, scorer=gate.scorer)
            if batch.rejects and not skip_bad_rows:
                first = batch.rejects[0]
                if first.after:
                    yield Batch(_narrow(batch.events.slice(0, first.after), layout), [])
                raise BadInput(str(first))
            events = _narrow(batch.events, layout)
            if events.num_rows or batch.rejects or batch.blank or batch.settings:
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


def _narrow(events: pa.Table, layout: Layout) -> pa.Table:
    """Keep the events between `since` and `until`. An erasure holds whenever it was asked for."""
    for bound, compare in ((layout.since, pc.greater_equal), (layout.until, pc.less)):
        if bound is not None:
            inside = compare(events["time"], bound).fill_null(True)
            events = events.filter(pc.or_(inside, pc.equal(events["kind"], int(Kind.FORGET))))
    return events
